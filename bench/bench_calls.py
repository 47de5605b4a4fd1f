"""What counting calls costs, and how well Attune's own account of that holds."""

import shutil
from statistics import median

from rig import ROOT, Figure, Rig

RUNS = 3


def cpu_seconds(rig: Rig, *options: str) -> float:
    rig.run(*rig.attune_collect(*options), "./counted", "flood")
    return float(rig.summary()["CPU Time"])


def measure_named(rig: Rig) -> list[Figure]:
    costs, ratios = [], []
    for _ in range(rig.repeats or RUNS):
        added = cpu_seconds(rig, "-knob", "count-calls=one")
        stated = float(rig.summary()["Time Added by Counting Calls"])
        added -= cpu_seconds(rig)
        costs.append(added / 100_000 * 1e6)
        ratios.append(stated / added)
    return [
        Figure("a counted call", median(costs), " us"),
        Figure("stated cost against the true one", median(ratios), "x", at_least=0.6, at_most=1.5),
    ]


def measure_estimates(rig: Rig) -> Figure:
    rig.run(*rig.attune_collect("-knob", "enable-call-counts=true"), "./paced")
    summary = rig.summary()
    share = float(summary["Time Added by Counting Calls"]) / float(summary["CPU Time"])
    return Figure("CPU time in the hits of estimates", 100 * share, "%", at_most=2)


def measure(rig: Rig) -> list[Figure]:
    shutil.copy(ROOT / "tests" / "workloads" / "truth.h", rig.directory)
    for name in ("counted", "paced"):
        shutil.copy(ROOT / "tests" / "programs" / "calls" / f"{name}.c", rig.directory)
        rig.run("cc", "-O2", "-g", "-pthread", f"{name}.c", "-ldl", "-o", name)
    return [*measure_named(rig), measure_estimates(rig)]
