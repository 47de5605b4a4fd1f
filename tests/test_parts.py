"""Results with a part for each rank, written as text."""

import fcntl
import shutil
import sqlite3

import pytest
from harness import Result, run
from traces import IN_BYTES_PER_S, MS, TRACE_TOOL, Trace

EPOCH = 1_700_000_000 * 10**9
# Of frames, and the same in all ranks. Others are added as they come.
ADDRESSES = dict.fromkeys(["old", "new", "jit!old_jit", "jit!new_jit"], 8)
approx = pytest.approx


def part(rank, host="node1", start_ms=0, size=2, skew_ms=0, analysis="hotspots", **properties):
    """A rank that starts so late, and whose reading of the time of day is off by `skew_ms`."""
    trace = Trace(addresses=ADDRESSES)
    usual = {"analysis": analysis, "job": "7", "job-size": size, "part": rank, "host": host}
    usual |= {"clock": host, "logical-cpus": 4, "physical-cores": 4}
    usual["cpu-cores"] = " ".join(f"{cpu}:0:{cpu}" for cpu in range(4))
    for key, value in {**usual, **properties}.items():
        trace.has(key.replace("_", "-"), str(value))
    uptime_ns = (len(host) + int(host[-1])) * 10**12
    utc_ns = EPOCH + (start_ms + skew_ms) * MS
    trace.add("clocks", monotonic_ns=uptime_ns + start_ms * MS, utc_ns=utc_ns)
    trace.rank = rank
    return trace.add("rank", process=1, rank=rank, size=size)


def end(trace, **fields):
    return trace.add("end", **{"time_ns": trace.time_ns, **fields})


def write_job_at(path, *traces):
    run(TRACE_TOOL, path, input='property key="job" value="7"')
    for trace in traces:
        run(TRACE_TOOL, path / f"rank.{trace.rank}", input="\n".join(trace.lines))
    return path


def write_job(attune, *traces):
    return Result(attune, write_job_at(attune.new_result_path(), *traces))


def two_hosts(attune):
    """The ranks meet their functions in different orders, and so number them differently."""
    first = part(0, "node2").spend(300, "main:3 solve:10", 3).spend(100, "main:4 libc!memcpy")
    second = part(1, "node10", start_ms=200)
    second.spend(50, "main:4 libc!memcpy").spend(450, "main:3 solve:10", 9)
    return write_job(attune, end(first), end(second))


def test_equal_code_becomes_one(attune):
    job = two_hosts(attune)
    for _ in "from the parts' symbols", "from the job's":
        assert job.stacks() == approx({("main", "solve"): 0.75, ("main", "memcpy"): 0.15})
        rows = job.rows("hotspots", "-call-stack-mode", "all")
        assert [row["Function"] for row in rows] == ["solve", "memcpy"]
        assert (job.path / "symbols").exists()
    assert job.times("source-line", "-filter", "function=solve") == approx({"app.c": 0.75})


def test_ranks_and_hosts_stay_apart(attune):
    job = two_hosts(attune)
    assert list(job.times("rank").items()) == [("0", 0.4), ("1", 0.5)]
    assert list(job.times("host").items()) == [("node2", 0.4), ("node10", 0.5)]
    assert job.times("process") == approx({"app (rank 0)": 0.4, "app (rank 1)": 0.5})
    for grouping in "process-id", "thread-id", "thread", "cpuid", "core", "package":
        rows = job.rows("hotspots", "-group-by", grouping)
        assert {row["Host"]: float(row["CPU Time"]) for row in rows} == {
            "node2": 0.4,
            "node10": 0.5,
        }
    for condition, seconds in ("rank=1", 0.5), ("host=node2", 0.4), ("process=app", 0.9):
        assert sum(job.times("module", "-filter", condition).values()) == approx(seconds)
    alone = Result(attune, job.path / "rank.1")
    assert alone.times("rank") == approx({"1": 0.5})
    assert "Never Started" not in alone.report("summary")
    for grouping, wanted in ("cpuid", [["0", "0.500s", "0.900s"]]), (
        "rank",
        [["0", "0s", "0.400s"], ["1", "0.500s", "0.500s"]],
    ):
        compared = job.report("hotspots", "-group-by", grouping, "-r", alone.path)
        assert [line.split()[:3] for line in compared.splitlines()[2:]] == wanted


def test_exports_tell_ranks_apart_and_name_no_host(attune):
    job = two_hosts(attune)
    attune.run("export", "sqlite", "-r", job.path, "-o", "job.db")
    rows = sqlite3.connect(attune.directory / "job.db").execute(
        "SELECT name, pid, rank, host FROM processes"
    )
    assert list(rows) == [("app (rank 0)", 100, 0, 1), ("app (rank 1)", 100, 1, 2)]
    assert b"node2" not in (attune.directory / "job.db").read_bytes()


def test_a_damaged_part_costs_only_itself(attune):
    job = two_hosts(attune)
    for name in "trace", "symbols":
        with open(job.path / "rank.0" / name, "r+b") as file:
            file.seek(-10, 2)
            file.write(b"damage")
    assert job.times("function", "-filter", "rank=1", "-call-stack-mode", "all") == approx(
        {"solve": 0.45, "memcpy": 0.05}
    )
    assert job.summary()["Ranks Damaged"] == "rank 0"


def test_the_platform_is_that_of_all_hosts(attune):
    summary = two_hosts(attune).summary()
    assert float(summary["Elapsed Time"]) == approx(0.7)
    assert summary["Computer Name"] == "node2, node10"
    assert [summary[f"{what} Count"] for what in ("Logical CPU", "Host", "Rank")] == ["8", "2", "2"]


def test_ranks_of_one_host_share_its_clock_and_its_cpus(attune):
    first = part(0).spend(400, "main first", 4)
    second = part(1, start_ms=400, skew_ms=5000).spend(100, "main second")
    job = write_job(attune, end(first), end(second))
    summary = job.summary()
    assert (float(summary["Elapsed Time"]), summary["Logical CPU Count"]) == (0.5, "4")
    assert job.times("function", "-time-filter", "0.4:0.5") == approx({"second": 0.1})
    assert "Host" not in job.rows("hotspots", "-group-by", "cpuid")[0]


def test_other_builds_and_generated_code_stay_apart(attune):
    traces = []
    for rank, name in enumerate(["old", "new"]):
        trace = part(rank).spend(100 * (rank + 1), name).spend(10 * (rank + 1), f"jit!{name}_jit")
        text = "\n".join(trace.lines)
        text = text.replace('path="/nowhere/app"', f'path="/nowhere/app" build_id="{name}"')
        trace.lines = [text.replace('path="/nowhere/jit"', 'path="[JIT]" kind=3')]
        traces.append(end(trace))
    job = write_job(attune, *traces)
    wanted = {"old": 0.1, "new": 0.2, "old_jit": 0.01, "new_jit": 0.02}
    assert job.times() == approx(wanted)
    attune.run("finalize", "-r", job.path)
    shutil.rmtree(job.path / "rank.0")
    (job.path / "rank.1" / "symbols").unlink()
    for result in job, Result(attune, job.path / "rank.1"):
        assert result.times() == approx({"new": 0.2, "new_jit": 0.02})


def test_missing_ranks_are_listed_and_cost_only_themselves(attune):
    traces = [part(rank, size=16, job_ranks="0-11").spend(100, "main work") for rank in range(9)]
    for trace in traces[:3]:
        end(trace.add("notice", message="samples were lost"))
    for trace in traces[3:5]:
        end(trace, reason=1, status=9)
    traces[8].lines = [line.replace('value="7"', 'value="6"') for line in traces[8].lines[:5]]
    job = write_job(attune, *traces)
    (job.path / "rank.7" / "trace").write_bytes(b"")
    with open(job.path / "rank.6" / "trace") as trace:
        fcntl.flock(trace, fcntl.LOCK_EX)
        summary, text = job.summary(), " ".join(job.report("summary").split())
    assert {key: value for key, value in summary.items() if key.startswith("Ranks ")} == {
        "Ranks Not Picked": "ranks 12-15",
        "Ranks Never Started": "ranks 9-11",
        "Ranks Unreadable": "ranks 7-8",
        "Ranks Still Recording": "rank 6",
        "Ranks Cut Short": "rank 5",
        "Ranks Killed": "ranks 3-4",
    }
    assert text.count("samples were lost") == 1 and "anks 0-2: samples were lost" in text
    assert "anks 3-4: the target was killed by signal 9" in text
    assert job.times("rank") == approx({str(rank): 0.1 for rank in range(7)})


def test_each_rank_scales_its_own_counts(attune):
    traces = []
    for rank, coverage in enumerate([1, 0.25]):
        trace = part(rank).spend(100, "main")
        event = trace.event("instructions")
        trace.hit(event, 4e6 * coverage, "main work").count(event, 5e6 * coverage, 100, coverage)
        traces.append(end(trace))
    rows = write_job(attune, *traces).rows("hw-events", "-group-by", "rank")
    (column,) = (name for name in rows[0] if "instructions" in name)
    assert {row["Rank"]: float(row[column]) for row in rows} == {"0": 5e6, "1": 5e6}


def test_waits_heaps_and_files_go_by_their_ranks(attune):
    traces = []
    for rank in range(2):
        trace = part(rank, analysis="threading", waits="switches").spend(100, "main")
        trace.wait(100 * (rank + 1), "main take", on="lock", blocker="main hold")
        trace.allocate(1000 * (rank + 1), "main make").transfer(1, "main load", "/data", size=512)
        traces.append(end(trace.spend(10, "[Kernel]", thread=0, event=0, cpu=1 << 16)))
    job = write_job(attune, *traces)
    rows = job.rows("hotspots", "-group-by", "rank,sync-object")
    assert {row["Rank"]: float(row["Wait Time"]) for row in rows} == {"0": 0.1, "1": 0.2}
    assert float(job.summary()["CPU Time"]) == approx(0.22)
    (blocker,) = job.rows("hotspots", "-group-by", "blocker")
    assert (blocker["Blocker"], float(blocker["Wait Time"])) == ("hold", 0.3)
    (file,) = job.rows("hotspots", "-group-by", "file")
    assert "1024" in file.values()
    assert job.summary()["Total Thread Count"] == "2"


def test_the_job_is_paused_only_while_all_its_ranks_are(attune):
    first = part(0).spend(100, "main").add("pause", end_ns=500 * MS, length_ns=400 * MS)
    second = part(1).spend(300, "main").add("pause", end_ns=600 * MS, length_ns=300 * MS)
    job = write_job(attune, end(first, time_ns=600 * MS), end(second, time_ns=600 * MS))
    assert float(job.summary()["Paused Time"]) == approx(0.2)


def test_the_gauges_of_a_host_count_once(attune):
    traces = []
    for rank, host in enumerate(["node1", "node1", "node2"]):
        trace = part(rank, host, size=3, analysis="io", io="hooks")
        for _ in range(2):
            trace.gauge("Disks", "sda Read", 1000, IN_BYTES_PER_S)
            trace.gauge("Disks", "sda Queue Depth", 1, 3).spend(500, "main")
        traces.append(end(trace))
    lines = write_job(attune, *traces).report("summary").splitlines()
    (disk,) = (line.split() for line in lines if line.strip().startswith("sda"))
    assert disk[5:7] == ["2.0", "KB/s"], disk
