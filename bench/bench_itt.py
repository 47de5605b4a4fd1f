"""The cost of ITT tasks, and what the collector takes from a fine-grained OpenMP loop."""

import csv
import io
import shutil
from statistics import median

from rig import ROOT, Failure, Figure, Rig

STUB = ROOT / "build-extras" / "itt"
TASKS = 2_000_000
REGIONS = 500_000
RUNS = 5


def nanoseconds(output: str, key: str = "ns") -> float:
    return float(output.split(f"truth {key}")[1].split()[0])


def build(rig: Rig) -> None:
    for source in ("annotated.c", "regions.c"):
        shutil.copy(ROOT / "tests" / "programs" / "itt" / source, rig.directory)
    if not STUB.exists():
        raise Failure("this needs Intel's ITT stub, which ./dev extras installs")
    shutil.copytree(STUB / "include", rig.directory / "include")
    shutil.copy(STUB / "lib" / "libittnotify.a", rig.directory)
    rig.run(
        "cc", "-O2", "-Iinclude", "-pthread", "annotated.c", "libittnotify.a", "-ldl", "-o", "tasks"
    )
    rig.run("clang", "-O2", "-g", "-fopenmp", "regions.c", "-o", "regions")


def measure_tasks(rig: Rig) -> list[Figure]:
    costs, kept, lost = [], [], []
    for _ in range(rig.repeats or RUNS):
        costs.append(nanoseconds(rig.run(*rig.attune_collect(), "./tasks", "flood", str(TASKS))))
        report = ["report", "hotspots", "-r", "result", "-group-by", "task", "-format", "csv"]
        rows = csv.DictReader(io.StringIO(rig.run(rig.attune, *report)), delimiter="\t")
        kept.append(sum(int(row["Task Count"] or 0) for row in rows))
        lost.append(int(rig.summary()["Lost Samples"]))
    return [
        Figure("a task's begin and end", median(costs), " ns", at_most=100),
        Figure("tasks recorded, at worst", 100 * min(kept) / TASKS, "%", at_least=100),
        Figure("samples lost meanwhile, at worst", max(lost), at_most=0),
    ]


def measure_regions(rig: Rig) -> Figure:
    def region_ns(*options: str) -> float:
        target = ["env", "OMP_NUM_THREADS=2", "./regions", str(REGIONS), "1.5"]
        return nanoseconds(rig.run(*rig.attune_collect(*options), *target), "decile_ns")

    pairs = [(region_ns(), region_ns("-no-agent")) for _ in range(rig.repeats or RUNS)]
    ours, without = (median(times) for times in zip(*pairs))
    detail = f"{ours:.0f} ns, {without:.0f} ns with -no-agent"
    ratio = median(our / other for our, other in pairs)
    return Figure("an OpenMP region's time", ratio, "x", at_most=1.1, detail=detail)


def measure(rig: Rig) -> list[Figure]:
    if not STUB.exists():
        print("  skipped: it needs Intel's ITT stub, which ./dev extras installs")
        return []
    build(rig)
    return [*measure_tasks(rig), measure_regions(rig)]
