"""How much a Python program slows down at 1 kHz, beside py-spy --native at the same rate."""

import shutil
from statistics import median
from typing import Sequence

from rig import ROOT, Failure, Figure, Rig

PYTHON = "/usr/bin/python3"
PY_SPY = ROOT / "build-extras" / "py-spy" / "bin" / "py-spy"
PROGRAM = ROOT / "bench" / "python_work.py"
ROUNDS = 15


def seconds(rig: Rig, recorder: Sequence[str]) -> float:
    """What the program's work took by its own clock, so without the profiler's start and end."""
    # py-spy can fail to reap a program that has ended, so its status says nothing.
    output = rig.run("sh", "-c", '"$@"; true', "sh", *recorder, PYTHON, PROGRAM.name)
    for line in output.splitlines():
        if line.startswith("seconds "):
            return float(line.split()[1])
    raise Failure(f"the program did not finish under {' '.join(recorder)}:\n{output}")


def measure(rig: Rig) -> list[Figure]:
    if not PY_SPY.exists():
        raise Failure("needs py-spy, which ./dev bench fetches with micromamba")
    shutil.copy(PROGRAM, rig.directory)
    spy = [str(shutil.copy(PY_SPY, rig.directory)), "record", "--native", "--rate", "1000"]
    ours = []
    for _ in range(rig.repeats or ROUNDS):
        plain = seconds(rig, [])
        ours.append(100 * (seconds(rig, rig.attune_collect("-no-summary")) / plain - 1))
    # Once, since where it falls behind that takes a minute.
    theirs = 100 * (seconds(rig, [*spy, "-f", "raw", "-o", "spy.txt", "--"]) / plain - 1)
    detail = f"{min(ours):.1f} to {max(ours):.1f}%, at {rig.summary()['Sampling Rate']}"
    return [
        Figure("Python's slow-down at 1 kHz", median(ours), "%", at_most=5, detail=detail),
        Figure("with py-spy --native", theirs, "%"),
        Figure("to py-spy's", median(ours) / theirs, at_most=0.5),
    ]
