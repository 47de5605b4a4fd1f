"""The other samplers (CPU timers, whole stacks, ptrace), each beside perf at its own rate."""

from statistics import median
from typing import Callable

from bench_clang import TARGET
from bench_overhead import RUN_S, compare, stolen_share
from rig import PERF_STACKS, Figure, Rig

REFUSED = "./no_perf_events"
ATTACH = ["sh", "-c", './stolen & exec "$@" $!', "sh"]
PAIRS = 5


def attached_share(rig: Rig) -> float:
    collect = rig.attune_collect()[:-1]  # without the `--`
    return float(rig.run(*ATTACH, REFUSED, *collect, "-target-pid").split()[-1])


def measure(rig: Rig) -> list[Figure]:
    rig.run("cc", "-O2", "-g", "-pthread", "stolen.c", "-o", "stolen")
    rig.run("cc", "-O2", "no_perf_events.c", "-o", REFUSED)
    samplers: dict[str, Callable[[], float]] = {
        "CPU timers": lambda: stolen_share(rig, [REFUSED, *rig.attune_collect()]),
        "whole stacks": lambda: stolen_share(rig, rig.attune_collect("-knob", "stack-size=0")),
        "ptrace": lambda: attached_share(rig),
    }
    figures = []
    for name, run in samplers.items():
        ours, perfs, rates = [], [], []
        for _ in range(rig.repeats or PAIRS):
            ours.append(run())
            rates.append(round(int(rig.summary()["Sample Count"]) / RUN_S))
            perfs.append(stolen_share(rig, rig.perf_record(rates[-1], *PERF_STACKS)))
        figures.append(compare(f"{name} at {median(rates):.0f} Hz, to perf", ours, perfs, None))
    rig.run(REFUSED, *rig.attune_collect(), *TARGET)
    complete = float(rig.summary()["Complete Stacks(%)"])
    return [*figures, Figure("clang's complete stacks, CPU timers", complete, "%", at_least=98)]
