"""Reports, verdicts and exports of GPU work, on results that are written as text."""

import sqlite3

import pytest
from summaries import summary_item, summary_table, verdict
from traces import BUILD, WAIT, Trace

SOLVE, LOAD = "main:1 solve:10", "main:2 load:20"


def overlapping():
    """A second, in which Card is busy from 100 to 700 ms, and Other from 600 to 800."""
    trace = Trace().gpu_operation("clBuildProgram", BUILD, 0, 100, "main:3")
    trace.gpu_command("[Host to Device]", 100, 300, LOAD, bytes=400 << 20)
    trace.gpu_command("step", 200, 600, SOLVE, queue=2, queued_ns=50_000_000)
    trace.gpu_command("step", 500, 700, "main:4 refine:30", queue=3)
    trace.gpu_command("sum", 600, 800, SOLVE, gpu="Other")
    trace.gpu_operation("clFinish", WAIT, 100, 850, SOLVE)
    trace.spend(150, "main:5 print:40", samples=3)
    return trace


def test_overlap_counts_once_and_the_parts_add_up(attune):
    result = overlapping().write(attune)
    totals = [summary_item(result, f"GPU {state} Time") for state in ("Busy", "Idle")]
    parts = {"In Kernels": 0.6, "In Transfers Alone": 0.1, "Start-up and Builds": 0.1}
    parts |= {"Driver Latency": 0.05, "Waiting for the Program": 0.15}
    assert {part["name"]: part["value"] for total in totals for part in total["items"]} == parts
    assert float(result.summary()["GPU Busy Time"]) == 0.7  # a number in CSV too
    gpus = {row["GPU"]: row["GPU Busy Time"] for row in summary_table(result, "GPUs")}
    assert gpus == pytest.approx({"Card": 0.6, "Other": 0.2})
    assert summary_table(result, "Top Transfers")[0]["Bandwidth"] == 2000 << 20
    assert verdict(result).startswith("GPU-bound") and "step, launched by solve" in verdict(result)
    assert verdict(result, "-time-filter", "0.1:0.25").startswith("Transfer-bound")
    late = verdict(result, "-time-filter", "0.75:1")
    assert late.startswith("CPU-bound") and "longest in print, for 0.150s" in late


def test_groupings_and_filters(attune):
    result = overlapping().write(attune)

    def times(group_by, *options, metric="Total Time"):
        rows = result.rows("hotspots", "-group-by", group_by, *options)
        return {next(iter(row.values())): float(row[metric]) for row in rows if float(row[metric])}

    assert times("computing-task") == {"step": 0.6, "sum": 0.2, "[Host to Device]": 0.2}
    assert times("computing-task", metric="Queue Time") == {"step": 0.05}
    assert times("function", "-filter", "computing-task=step") == {"solve": 0.4, "refine": 0.2}
    assert times("computing-task", "-filter", "gpu=Other") == {"sum": 0.2}
    assert times("gpu", "-time-filter", "0.65:1") == {"Other": 0.15, "Card": 0.05}
    assert times("gpu-call", metric="GPU Call Time") == {"clFinish": 0.75, "clBuildProgram": 0.1}
    assert summary_item(result, "GPU Busy Time", "-filter", "computing-task=step")["value"] == 0.5


def test_a_host_that_never_waits_sets_the_pace(attune):
    trace = Trace().spend(1000, "main:1 prepare:5", samples=10)
    for begin_ms in range(0, 1000, 100):
        trace.gpu_command("step", begin_ms, begin_ms + 60, SOLVE)
    assert "longest in prepare, for 0.400s" in verdict(trace.write(attune))


def test_the_threads_of_a_cpu_device_are_not_the_hosts(attune):
    trace = Trace().add("thread", id=2, process=1, tid=101, name="worker")
    trace.spend(300, "main:1 prepare:5 libpocl.so.2!flush")
    trace.spend(900, "libc!start libpocl.so.2!work", thread=2, time_ns=900_000_000)
    trace.gpu_operation("clFinish", WAIT, 0, 0.001, SOLVE).gpu_command("step", 0, 0.001, SOLVE)
    work = summary_table(trace.write(attune), "CPU Work While the GPU Was Idle")
    assert [row["Function"] for row in work] == ["prepare"]


def test_a_run_without_gpu_work_says_so(attune):
    result = Trace().has("analysis", "gpu-offload").spend(100, "main:1").write(attune)
    assert verdict(result).startswith("No GPU work was recorded")
    assert summary_table(result, "Top Hotspots")[0]["Function"] == "main"
    words = "report", "hotspots", "-r", result.path, "-group-by", "computing-task"
    assert "has no kernels or transfers" in attune.run(*words, check=False).stderr


def test_exports(attune):
    result = overlapping().write(attune)
    database, trace = attune.directory / "out.db", attune.directory / "out.pftrace"
    attune.run("export", "sqlite", "-r", result.path, "-o", database)
    query = sqlite3.connect(database).execute
    kernels = """SELECT callee, gpu, sum(duration_ns) / 1e9 FROM operations
                 JOIN gpu_queues ON gpu_queue_id = id WHERE kind = 'gpu_kernel' GROUP BY 1, 2"""
    assert query(kernels).fetchall() == [("step", "Card", 0.6), ("sum", "Other", 0.2)]
    assert query("SELECT count(*) FROM intervals WHERE gpu_queue_id").fetchone() == (4,)
    attune.run("export", "perfetto", "-r", result.path, "-o", trace)
    assert all(name in trace.read_bytes() for name in [b"GPU Queue 2 (Card)", b"clFinish"])
    trace.unlink()
    attune.run("export", "perfetto", "-r", result.path, "-o", trace, "-filter", "gpu=Other")
    assert b"(Other)" in trace.read_bytes() and b"(Card)" not in trace.read_bytes()
