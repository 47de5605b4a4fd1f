"""What sampling at 10 kHz costs a program under 24 KiB of stack, the collector and the disk."""

from statistics import median

from rig import PERF_STACKS, Figure, Rig

RATE_HZ = 10_000
RUN_S = 1.5  # for which stolen.c watches the clock
PAIRS = 9
OFTEN = ["-knob", f"sampling-interval={1000 / RATE_HZ}"]


def stolen_share(rig: Rig, recorder: list[str]) -> float:
    return float(rig.run(*recorder, "./stolen").split("stolen_share")[1].split()[0])


def collector_s(rig: Rig) -> float:
    """The CPU time of all its threads, which the target reads as it starts and as it ends."""
    read = "echo used $(cut -d' ' -f1 /proc/$PPID/task/*/schedstat)"
    output = rig.run(*rig.attune_collect(*OFTEN), "sh", "-c", f"{read}; ./stolen; {read}")
    lines = [line.split() for line in output.splitlines()]
    before, after = (sum(map(int, words[1:])) for words in lines if words[:1] == ["used"])
    return (after - before) / 1e9


def compare(title: str, ours: list[float], perfs: list[float], at_most: float | None) -> Figure:
    ratio = median(our / perf for our, perf in zip(ours, perfs))
    detail = f"{median(ours):.1%}, {median(perfs):.1%} of the run"
    return Figure(title, ratio, "x", at_most=at_most, detail=detail)


def measure(rig: Rig) -> list[Figure]:
    rig.run("cc", "-O2", "-g", "-pthread", "stolen.c", "-o", "stolen")
    ours, with_stacks, without_stacks, summaries = [], [], [], []
    for _ in range(rig.repeats or PAIRS):
        with_stacks.append(stolen_share(rig, rig.perf_record(RATE_HZ, *PERF_STACKS)))
        without_stacks.append(stolen_share(rig, rig.perf_record(RATE_HZ)))
        ours.append(stolen_share(rig, rig.attune_collect(*OFTEN)))
        summaries.append(rig.summary())
    used_s = collector_s(rig)
    count = int(rig.summary()["Sample Count"])
    complete = median(float(summary["Complete Stacks(%)"]) for summary in summaries)
    samples = median(float(summary["Sample Count"]) for summary in summaries)
    return [
        Figure("complete stacks", complete, "%", at_least=99),
        Figure("samples, of those expected", 100 * samples / (RATE_HZ * RUN_S), "%", at_least=95),
        compare("time taken, to perf's with stacks", ours, with_stacks, at_most=1.15),
        compare("time taken, to perf's without stacks", ours, without_stacks, at_most=1.2),
        Figure("the collector's CPU time, a sample", 1e6 * used_s / count, " µs", at_most=10),
        Figure("the trace, a sample", rig.size_bytes("result/trace") / count, " B", at_most=12),
    ]
