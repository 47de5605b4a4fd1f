"""Memory, size and totals of waits, under a flood of wake-ups and with thousands of threads."""

import csv
import io
import shutil

from rig import ROOT, Figure, Rig

ROUNDS = 500_000
THREADS = 3000
TIMES_OFF_CPU = ("Wait Time", "Preemption Wait Time", "Other Off-CPU Time")


class Recording:
    def __init__(self, rig: Rig, *target: str) -> None:
        shutil.rmtree(rig.directory / "result", ignore_errors=True)
        # The target's last act is to read the peak of its parent, which has not yet finalized.
        script = '"$@"; grep VmHWM /proc/$PPID/status'
        collect = [rig.attune, "collect", "threading", "-r", "result", "--"]
        output = rig.run(*collect, "sh", "-c", script, "sh", "./waiting", *target)
        lines = [line.split() for line in output.splitlines()]
        self.truth = {words[1]: float(words[2]) for words in lines if words[:1] == ["truth"]}
        self.peak_mb = next(int(words[1]) / 1000 for words in lines if words[:1] == ["VmHWM:"])
        self.size_mb = rig.size_bytes("result") / 1e6
        self.elapsed_s = float(rig.summary()["Elapsed Time"])
        columns = ",".join(("TID", "Process", "CPU Time", "Wait Count", *TIMES_OFF_CPU))
        report = ["report", "hotspots", "-r", "result", "-group-by", "thread", "-format", "csv"]
        text = rig.run(rig.attune, *report, "-column", columns)
        rows = csv.DictReader(io.StringIO(text), delimiter="\t")
        self.threads = {int(row["TID"]): row for row in rows if row["Process"] == "waiting"}


def error_percent(measured: float, truth: float) -> float:
    return 100 * abs(measured / truth - 1)


def measure_ping_pong(rig: Rig) -> list[Figure]:
    run = Recording(rig, "ping-pong", str(ROUNDS))
    row = run.threads[int(run.truth["answer_tid"])]
    rate = f"at {2 * ROUNDS / run.elapsed_s:.0f} wake-ups a second"
    cpu_error = error_percent(float(row["CPU Time"]), run.truth["answer_cpu"])
    count_error = error_percent(float(row["Wait Count"]), run.truth["answer_blocks"])
    return [
        Figure("ping-pong: the collector's memory", run.peak_mb, " MB", at_most=100, detail=rate),
        Figure("ping-pong: the result's size", run.size_mb, " MB", at_most=5),
        Figure("ping-pong: error of CPU time", cpu_error, "%", at_most=2),
        Figure("ping-pong: error of Wait Count", count_error, "%", at_most=1),
    ]


def measure_crowd(rig: Rig) -> list[Figure]:
    run = Recording(rig, "crowd", str(THREADS))
    del run.threads[int(run.truth["main_tid"])]
    off_cpu_s = sum(float(row[name] or 0) for row in run.threads.values() for name in TIMES_OFF_CPU)
    error = error_percent(off_cpu_s, run.truth["off_cpu"])
    return [
        Figure("3,000 threads: the collector's memory", run.peak_mb, " MB", at_most=200),
        Figure("3,000 threads: the result's size", run.size_mb, " MB", at_most=5),
        Figure("3,000 threads: error of time off CPU", error, "%", at_most=1),
    ]


def measure(rig: Rig) -> list[Figure]:
    shutil.copy(ROOT / "tests" / "programs" / "waiting.c", rig.directory)
    rig.run("cc", "-O2", "-g", "-pthread", "-I.", "waiting.c", "-o", "waiting")
    return [*measure_ping_pong(rig), *measure_crowd(rig)]
