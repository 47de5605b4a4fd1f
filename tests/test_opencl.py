"""`collect gpu-offload` on PoCL, against what the program measures and sees of itself."""

import os
import shutil
import sqlite3
from collections import Counter
from pathlib import Path

import pytest
from conftest import open_directory
from harness import WORKLOADS, need, run
from summaries import summary_item, tasks, verdict


@pytest.fixture(scope="module")
def offload():
    """The program, with a cache of kernels that is warm and that any user can write."""
    need("gcc")
    if not Path("/etc/OpenCL/vendors/pocl.icd").exists():
        pytest.skip("needs PoCL")
    folder = open_directory()
    run("gcc", "-O2", "-g", WORKLOADS / "offload.c", "-ldl", "-o", folder / "offload")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POCL_CACHE_DIR", str(folder / "cache"))
        run(folder / "offload", "tiny", 1)
        run("chmod", "-R", "a+rwX", folder)
        yield folder / "offload"
    shutil.rmtree(folder)


def collect(attune, *target, **options):
    return attune.collect(*target, analysis="gpu-offload", **options)


def export(result):
    result.attune.run("export", "sqlite", "-r", result.path, "-o", f"{result.path}.db")
    return sqlite3.connect(f"{result.path}.db").execute


@pytest.mark.parametrize(
    "who, mode, start",
    [
        ("user_attune", "kernels", "GPU-bound"),
        ("timer_attune", "host", "CPU-bound"),
        ("attune", "transfers", "Transfer-bound"),
    ],
)
def test_counts_times_and_verdicts(request, offload, who, mode, start):
    result = collect(request.getfixturevalue(who), offload, mode, 8)
    rows = tasks(result, "-filter", "function-stack=solve")
    burn, upload, truth = rows["burn"], rows["[Host to Device]"], result.truth
    assert int(burn["Instance Count"]) == 8
    assert int(upload["Transfer Size"]) == (48 << 25 if mode == "transfers" else 8 << 12)
    measured = [burn["Total Time"], burn["Queue Time"], upload["Total Time"]]
    assert list(map(float, measured)) == pytest.approx(
        [truth["kernels"], truth["queued"], truth["transfers"]], rel=0.02, abs=2e-6
    )
    assert verdict(result).startswith(start)
    assert {"kernels": "burn", "host": "prepare", "transfers": "upload"}[mode] in verdict(result)


def test_the_program_sees_no_difference_and_every_transfer_is_sized(attune, offload):
    theirs = attune.build(
        "workloads/opencl_layer.c", flags=["-shared", "-fPIC"], output="theirs.so"
    )
    environment = {**os.environ, "OPENCL_LAYERS": str(theirs)}
    alone = run(offload, "all", env=environment)
    result = collect(attune, offload, "all", options=["-no-summary"], env=environment)
    assert result.done.stdout == alone.stdout
    assert "the user's layer saw properties 0" in alone.stdout and "/theirs.so" in alone.stdout
    assert {name: int(row["Transfer Size"]) for name, row in tasks(result).items()} == {
        "burn": 0,
        "[Fill]": 500,
        "[Host to Device]": 1200,
        "[Device to Host]": 2000,
        "[Device to Device]": 3000,
        "[Map: Device to Host]": 4000,
        "[Unmap: Host to Device]": 4000,
        "[Image: Host to Device]": 3200,
        "[SVM: Host to Device]": 5000,
        "[SVM: Device to Host]": 6000,
    }
    # Only if the device's clock is converted does a blocking read lie within its call.
    span = "SELECT time_ns - duration_ns, time_ns FROM operations WHERE callee = ? AND count = 1"
    query = export(result)
    begin, end = query(span, ["[SVM: Device to Host]"]).fetchone()
    call_begin, call_end = query(span, ["clEnqueueSVMMemcpy (blocking)"]).fetchone()
    assert call_begin <= begin <= end <= call_end


def test_forked_workers_that_leave_at_once_lose_nothing(attune, offload):
    result = collect(attune, offload, "fork")
    rows = result.rows("hotspots", "-group-by", "process,computing-task")
    assert sorted(int(row["Instance Count"]) for row in rows) == [30, 70]
    assert "lacks" not in result.done.stderr


def test_exit_does_not_wait_for_work_in_flight(attune, offload):
    result = collect(attune, offload, "flight", check=False)
    assert result.done.returncode == 3 and "lacks 1 of the OpenCL commands" in result.done.stderr
    assert tasks(result)["burn"]["Instance Count"] == "2"


def test_packed_launches_keep_their_count_and_busy_time(attune, offload):
    environment = {**os.environ, "POCL_MAX_PTHREAD_COUNT": "2"}
    result = collect(attune, offload, "mixed", 22000, env=environment)
    rows, query = tasks(result), export(result)
    assert [int(rows[name]["Instance Count"]) for name in ("burn", "idle")] == [22000, 44000]
    assert query("SELECT count(*) FROM intervals").fetchone()[0] < 62000
    # Those of one queue in order do not overlap.
    busy = summary_item(result, "GPU Busy Time", "-filter", "computing-task=burn")["value"]
    assert busy == pytest.approx(float(rows["burn"]["Total Time"]), rel=0.05)
    total = sum(float(row["Total Time"]) for row in rows.values())
    assert busy <= summary_item(result, "GPU Busy Time")["value"] <= total * 1.01
    # The driver's threads sleep on a condition, which is a mere futex where no hook sees it.
    waits = Counter()
    for row in result.rows("hotspots", "-group-by", "thread,sync-object"):
        waits[row["Sync Object"].split()[0]] += int(row["Wait Count"]) * (row["TID"] != row["PID"])
    assert waits["Futex"] > waits["Condition"]


def test_locks_need_not_be_hooked(attune, offload):
    query = export(collect(attune, offload, "tiny", 1, options=["-knob", "hook-waits=false"]))
    assert not query("SELECT * FROM modules WHERE name = 'libattune-locks.so'").fetchall()


def test_a_loader_without_layers_is_named(attune):
    source = attune.directory / "old.c"
    source.write_text("int clFinish(void) { return 0; }")
    loader = attune.build(source, flags=["-shared", "-fPIC"], output="libOpenCL.so.1")
    result = collect(attune, "env", f"LD_PRELOAD={loader}", "sleep", 0.05)
    assert "as that loader has no layers" in result.done.stderr
    assert verdict(result).startswith("No GPU work was recorded")
