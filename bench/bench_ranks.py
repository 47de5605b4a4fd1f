"""A report on up to 1,024 generated ranks of 20,000 samples each, without a peer."""

import csv
import os
import shutil
import statistics
import subprocess
import time

from rig import BUILD, Failure, Figure, Rig

RUNS = 3
RANK_COUNTS = (128, 256, 512, 1024)
MOST_SECONDS, MOST_MB = 5, 1000
SECONDS_OF_RANK = 20  # of CPU time in its samples
MOST_GROWTH = 1.25  # of the CPU time for each rank, from the fewest ranks to the most


def report(rig: Rig, *words: str) -> tuple[float, float, float]:
    """Seconds, seconds of CPU and megabytes, for the first report on the job."""
    (rig.directory / "job" / "symbols").unlink(missing_ok=True)
    command = [*rig.prefix, rig.attune, "report", *words, "-r", "job", "-format", "csv"]
    start = time.monotonic()
    with open(rig.directory / "report.csv", "w") as output:
        process = subprocess.Popen(command, cwd=rig.directory, env=rig.environment, stdout=output)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise Failure(f"{' '.join(command)} failed")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def median_report(rig: Rig, *words: str) -> list[float]:
    runs = [report(rig, *words) for _ in range(rig.repeats or RUNS)]
    return [statistics.median(figures) for figures in zip(*runs)]


def check_total(rig: Rig, ranks: int) -> None:
    with open(rig.directory / "report.csv") as table:
        total = sum(float(row["CPU Time"]) for row in csv.DictReader(table, delimiter="\t"))
    if abs(total / (ranks * SECONDS_OF_RANK) - 1) > 1e-3:
        raise Failure(f"{ranks} ranks have {total} s of CPU time")


def figures_of(title: str, seconds: float, cpu_seconds: float, megabytes: float) -> list[Figure]:
    return [
        Figure(title, seconds, " s", at_most=MOST_SECONDS, detail=f"{cpu_seconds:.2f} s of CPU"),
        Figure("  peak memory", megabytes, " MB", at_most=MOST_MB),
    ]


def measure(rig: Rig) -> list[Figure]:
    maker = shutil.copy(BUILD / "rank_results", rig.directory)
    figures, costs = [], []
    for ranks in RANK_COUNTS:
        shutil.rmtree(rig.directory / "job", ignore_errors=True)
        rig.run(maker, "job", str(ranks))
        seconds, cpu_seconds, megabytes = median_report(rig, "hotspots")
        check_total(rig, ranks)
        figures += figures_of(f"hotspots of {ranks} ranks", seconds, cpu_seconds, megabytes)
        costs.append(cpu_seconds / ranks)
    growth = costs[-1] / costs[0]
    figures.append(Figure("CPU time a rank, most to fewest", growth, "x", at_most=MOST_GROWTH))
    figures += figures_of("by rank", *median_report(rig, "hotspots", "-group-by", "rank"))
    return figures + figures_of("summary", *median_report(rig, "summary"))
