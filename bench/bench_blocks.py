"""What it costs a program to have its heap blocks named by `collect memory-access`."""

import shutil
from statistics import median

from bench_locks import nanoseconds
from rig import ROOT, Figure, Rig

RUNS = 3


def measure(rig: Rig) -> list[Figure]:
    for name in "nodes.c", "truth.h":
        shutil.copy(ROOT / "tests" / "workloads" / name, rig.directory)
    rig.run("cc", "-O2", "nodes.c", "-o", "nodes")
    pairs = [
        (
            nanoseconds(rig.run(*rig.attune_collect(analysis="memory-access"), "./nodes")),
            nanoseconds(rig.run("./nodes")),
        )
        for _ in range(rig.repeats or RUNS)
    ]
    ours, plain = (median(ns) for ns in zip(*pairs))
    detail = f"{ours:.0f} ns a node, {plain:.0f} ns alone"
    return [Figure("building a list of named nodes", ours / plain, "x", at_most=3, detail=detail)]
