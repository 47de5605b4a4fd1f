"""What following the heap adds to a run, until the result is there, against heaptrack."""

import resource
import time
from statistics import median

from rig import Figure, Rig

TARGETS = {
    "20 million small blocks": ["./memory", "heap"],
    "clang": ["clang++", "-std=c++17", "-O2", "-c", "compile_me.cpp"],
}
ROUNDS = 3


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_of(rig: Rig, command: list[str]) -> tuple[float, float]:
    """Elapsed, and on a CPU in all of its processes."""
    begin, cpu_begin = time.monotonic(), cpu_seconds()
    rig.run(*command)
    return time.monotonic() - begin, cpu_seconds() - cpu_begin


def measure(rig: Rig) -> list[Figure]:
    rig.run("gcc", "-O2", "-g", "-pthread", "memory.c", "-o", "memory")
    figures = []
    for title, target in TARGETS.items():
        rig.run(*target)  # so that neither tool pays for reading it from disk
        runs = [
            (
                seconds_of(rig, target),
                seconds_of(rig, [*rig.attune_collect(analysis="memory-consumption"), *target]),
                seconds_of(rig, ["heaptrack", "-o", "heaptrack", *target]),
            )
            for _ in range(rig.repeats or ROUNDS)
        ]
        for index, clock in enumerate(("time", "CPU time")):
            alone, attune, peer = (median(run[index] for run in tool) for tool in zip(*runs))
            figures.append(
                Figure(
                    f"{title}: added {clock}",
                    (attune - alone) / (peer - alone),
                    "x",
                    at_most=1 / 3,
                    detail=f"{attune - alone:.2f} s, {peer - alone:.2f} s, on {alone:.2f} s",
                )
            )
    return figures
