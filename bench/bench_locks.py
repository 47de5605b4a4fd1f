"""What the hooks of `collect threading` cost a free lock, and real threaded programs."""

import random
import shutil
from statistics import median

from rig import ROOT, Figure, Rig

RUNS = 5
TIMED = 'start=$(date +%s%N); "$@" >/dev/null; echo truth ns $(($(date +%s%N) - start))'


def nanoseconds(output: str) -> float:
    return float(output.split("truth ns")[1].split()[0])


def compare(rig: Rig, *target: str) -> list[tuple[float, float]]:
    """The target's own figure with Attune and without, in turns."""
    return [
        (
            nanoseconds(rig.run(*rig.attune_collect(analysis="threading"), *target)),
            nanoseconds(rig.run(*target)),
        )
        for _ in range(rig.repeats or RUNS)
    ]


def measure_pair(rig: Rig) -> Figure:
    shutil.copy(ROOT / "tests" / "programs" / "locks" / "traffic.c", rig.directory)
    rig.run("cc", "-O2", "-pthread", "traffic.c", "-o", "traffic")
    ours, plain = (median(ns) for ns in zip(*compare(rig, "./traffic", "pairs", "500000")))
    detail = f"{ours:.1f} ns, {plain:.1f} ns alone"
    return Figure("added to a free lock and unlock", ours - plain, " ns", at_most=15, detail=detail)


def measure_program(rig: Rig, *command: str) -> Figure:
    pairs = compare(rig, "sh", "-c", TIMED, "sh", *command, "lines")
    ours, plain = (median(ns) / 1e9 for ns in zip(*pairs))
    added = 100 * (median(our / other for our, other in pairs) - 1)
    detail = f"{ours:.2f} s, {plain:.2f} s alone"
    return Figure(f"time added to {' '.join(command[:2])}", added, "%", at_most=5, detail=detail)


def measure(rig: Rig) -> list[Figure]:
    numbers = random.Random(1)
    lines = (f"{numbers.getrandbits(40)}\n" for _ in range(1_500_000))
    (rig.directory / "lines").write_text("".join(lines))
    return [
        measure_pair(rig),
        measure_program(rig, "xz", "-T2", "-1", "-c"),
        measure_program(rig, "sort", "--parallel=2", "-n"),
    ]
