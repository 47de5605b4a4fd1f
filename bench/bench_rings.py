"""Draining the rings of 128 CPUs: those of a second of clang, recorded and replayed for each."""

import filecmp
import shutil
from collections import Counter

from rig import BUILD, Figure, Rig

CPUS = 128
THREADS = 8
SOURCE = "#include <map>\n#include <string>\nauto f(std::map<std::string, int> m) { return m; }\n"


def figures_of(output: str) -> dict[str, int]:
    lines = (line.split() for line in output.splitlines())
    return {words[0]: int(words[1]) for words in lines if len(words) == 2 and words[1].isdigit()}


def replay(cpus: int, threads: int) -> list[str]:
    return ["./rings_tool", "replay", "rings", f"trace-{cpus}-{threads}", str(cpus), str(threads)]


def profile_replay(rig: Rig, cpus: int) -> tuple[float, float]:
    """The collector's CPU time for each sample, in µs: all of it, and what one thread must do."""
    count = figures_of(rig.run(*rig.attune_collect("-q"), *replay(cpus, THREADS)))["samples"]
    used_us: Counter[str] = Counter()
    for line in rig.run(rig.attune, "export", "folded", "-r", "result").splitlines():
        stack, _, microseconds = line.rpartition(" ")
        part = "shared" if ";scout_ring" in stack else "serial" if ";collect_round" in stack else ""
        used_us[part] += int(microseconds)
    return (used_us["shared"] + used_us["serial"]) / count, used_us["serial"] / count


def measure(rig: Rig) -> list[Figure]:
    shutil.copy(BUILD / "tests" / "rings_tool", rig.directory)
    (rig.directory / "small.cpp").write_text(SOURCE)
    rig.run("./rings_tool", "record", "rings", "clang++", "-std=c++17", "-O2", "-c", "small.cpp")
    alone = figures_of(rig.run(*replay(CPUS, 1)))
    free = figures_of(rig.run(*replay(CPUS, 0)))
    all_us, serial_us = profile_replay(rig, CPUS)
    traces = [rig.directory / f"trace-{CPUS}-{threads}" for threads in (1, 0, THREADS)]
    differing = sum(not filecmp.cmp(traces[0], trace, shallow=False) for trace in traces[1:])
    alone_us = alone["collector_ns"] / alone["samples"] / 1000
    rate = f"{alone['samples']} samples, {alone['stacks']} stacks"
    return [
        Figure("traces that differ from one thread's", differing, at_most=0),
        Figure("CPU time a sample, on one thread", alone_us, " µs", detail=rate),
        Figure("threads that it took by itself", free["threads"]),
        Figure(f"CPU time a sample, on {THREADS} threads", all_us, " µs"),
        Figure("of that, serial", 100 * serial_us / all_us, "%", detail=f"{serial_us:.2f} µs"),
        Figure(f"serial load of {CPUS} CPUs at 1 kHz", serial_us * CPUS / 10, "%", at_most=50),
    ]
