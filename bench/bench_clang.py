"""A real program: clang compiles C++, sampled at 1 kHz with stacks."""

from statistics import median

from rig import PERF_STACKS, Figure, Rig

TARGET = ["clang++", "-std=c++17", "-O2", "-c", "compile_me.cpp"]
PERF_REPORT = ["perf", "report", "-i", "perf.data", "--no-inline", "--stdio"]
PAIRS = 3


def measure(rig: Rig) -> list[Figure]:
    rig.run(*TARGET)  # so that neither tool pays for reading the compiler from disk
    runs = []
    for _ in range(rig.repeats or PAIRS):
        wait = rig.seconds_after_exit(rig.attune_collect(), TARGET)
        size = rig.size_bytes("result")
        perf_wait = rig.seconds_after_exit(rig.perf_record(1000, *PERF_STACKS), TARGET, PERF_REPORT)
        complete = float(rig.summary()["Complete Stacks(%)"])
        runs.append((complete, size / 1e6, rig.size_bytes("perf.data") / 1e6, wait, perf_wait))
    medians: list[float] = [median(column) for column in zip(*runs)]
    complete, size_mb, perf_size_mb, wait, perf_wait = medians
    return [
        Figure("complete stacks", complete, "%", at_least=98),
        Figure(
            "result size, to perf's",
            size_mb / perf_size_mb,
            "x",
            at_most=1 / 50,
            detail=f"{size_mb:.2f} MB, {perf_size_mb:.0f} MB",
        ),
        Figure(
            "exit to summary, to perf's",
            wait / perf_wait,
            "x",
            at_most=1 / 4,
            detail=f"{wait:.3f} s, {perf_wait:.3f} s",
        ),
    ]
