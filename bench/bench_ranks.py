"""A report on up to 1,024 generated ranks of 20,000 samples each, without a peer."""

import shutil

from rig import BUILD, Cost, Figure, Rig, median_cost

RUNS = 3
RANK_COUNTS = (128, 256, 512, 1024)
MOST_SECONDS, MOST_MB = 5, 1000
SECONDS_OF_RANK = 20  # of CPU time in its samples
MOST_GROWTH = 1.25  # of the CPU time for each rank, from the fewest ranks to the most


def first_report(rig: Rig, *words: str) -> Cost:
    costs = []
    for _ in range(rig.repeats or RUNS):
        (rig.directory / "job" / "symbols").unlink(missing_ok=True)
        costs.append(rig.report(*words, "-r", "job", "-format", "csv"))
    return median_cost(costs)


def measure(rig: Rig) -> list[Figure]:
    maker = shutil.copy(BUILD / "rank_results", rig.directory)
    figures, costs = [], []
    for ranks in RANK_COUNTS:
        shutil.rmtree(rig.directory / "job", ignore_errors=True)
        rig.run(maker, "job", str(ranks))
        cost = first_report(rig, "hotspots")
        rig.check_cpu_time(ranks * SECONDS_OF_RANK)
        figures += cost.figures(f"hotspots of {ranks} ranks", MOST_SECONDS, MOST_MB)
        costs.append(cost.cpu_seconds / ranks)
    growth = costs[-1] / costs[0]
    figures.append(Figure("CPU time a rank, most to fewest", growth, "x", at_most=MOST_GROWTH))
    for title, *words in (["by rank", "hotspots", "-group-by", "rank"], ["summary", "summary"]):
        figures += first_report(rig, *words).figures(title, MOST_SECONDS, MOST_MB)
    return figures
