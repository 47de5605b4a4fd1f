"""What reports say of MPI jobs, mostly on results written as text."""

import json
import sqlite3
from contextlib import closing

import pytest
from harness import Result
from jobs import ALL, FROM_ROOT, IS_LONG, IS_OPEN, IS_ROOT, MS, PART_IS_OPEN, RECEIVE, Job
from mpi import MPIS, build, launch
from traces import Trace

approx = pytest.approx


def write(attune, job, picked=None):
    return Result(attune, job.write(attune.new_result_path(), picked))


def amounts(result, grouping, metric, *options):
    rows = result.rows("hotspots", "-group-by", grouping, "-column", metric, *options)
    return {next(iter(row.values())): float(row[metric]) for row in rows if float(row[metric])}


def uneven(size=3, **options):
    """Rank 0 falls behind in `compute`, but what it runs while the others wait is `finish`."""
    job = Job(size, **options)
    for _ in range(10):
        job.work("main:3 compute:30", 40, *[10] * (size - 1)).work("main:4 finish:40", 30).meet()
    return job


@pytest.mark.parametrize("skews_ms", [None, {1: 5000, 2: -70}], ids=["one host", "wrong clocks"])
def test_waiting_is_charged_to_the_code_that_took_longer(attune, skews_ms):
    job = write(attune, uneven(skews_ms=skews_ms))
    assert amounts(job, "rank", "MPI Time") == approx({"0": 0.01, "1": 0.31, "2": 0.31})
    assert amounts(job, "rank", "MPI Imbalance") == approx({"1": 0.3, "2": 0.3})
    assert amounts(job, "rank", "MPI Delay Caused") == approx({"0": 0.6})
    assert amounts(job, "function", "MPI Delay Caused") == approx({"compute": 0.6})
    summary = job.summary()
    assert "Rank 0 is late" in summary["MPI Verdict"]
    assert "100% of the delay is time that compute took longer on rank 0" in summary["MPI Verdict"]
    assert float(summary["Elapsed Time"]) == approx(0.71)  # so the hosts were moved together
    assert float(summary["Load Balance(%)"]) == approx(100 * 50 / 70, abs=0.1)


def test_all_ranks_of_a_host_are_moved_with_its_clock(attune):
    job = write(attune, uneven(8, skews_ms={rank: -70 for rank in range(4, 8)}))
    assert float(job.summary()["Elapsed Time"]) == approx(0.71)
    assert amounts(job, "rank", "MPI Imbalance") == approx({str(r): 0.3 for r in range(1, 8)})


def test_calls_by_function_site_and_time(attune):
    job = write(attune, uneven().meet("main:11 save:50", 20, "MPI_Barrier", size=0))
    rows = job.rows("hotspots", "-group-by", "mpi-function", "-filter", "rank=1")
    assert [list(row.values()) for row in rows] == [
        ["MPI_Allreduce", "0.310000", "0.300000", "10", "80"],
        ["MPI_Barrier", "0.020000", "0.0", "1", "0"],
    ]
    assert list(rows[0]) == ["MPI Function", "MPI Time", "MPI Imbalance", "Call Count", "Bytes"]
    assert {"MPI Time", "MPI Imbalance", "Call Count", "Bytes"} < set(
        job.rows("hotspots", "-group-by", "host")[0]
    )
    assert amounts(job, "function", "MPI Time") == approx({"main": 0.63, "save": 0.06})
    assert amounts(job, "rank", "MPI Imbalance", "-time-filter", "0:0.05") == approx(
        {"1": 0.01, "2": 0.01}
    )
    tree = job.rows("top-down", "-column", "MPI Time:Total")
    assert [row["Function Stack"].strip() for row in tree] == ["Total", "main", "save"]
    other = write(attune, uneven())
    compared = job.rows("hotspots", "-group-by", "mpi-function", "-r", other.path)
    assert "MPI_Barrier" in [row["MPI Function"] for row in compared]
    folded = attune.run("export", "folded", "-r", job.path, "-metric", "MPI Imbalance").stdout
    assert folded.split() == ["main", "600000"]


def test_a_balanced_job_is_not_blamed(attune):
    job = Job(2)
    for _ in range(5):
        job.work("main:3 compute:30", 50, 51).meet()
    assert "MPI is not what takes the time" in write(attune, job).summary()["MPI Verdict"]
    job.meet("main:12", 500, "MPI_Alltoall", size=1 << 20)
    verdict = write(attune, job).summary()["MPI Verdict"]
    assert "own cost" in verdict and "MPI_Alltoall in main (app.c:12)" in verdict
    assert " is late" not in verdict


def test_the_late_rank_changes(attune):
    job = Job(4)
    for step in range(8):
        job.work("main:3 compute:30", *(40 if rank == step % 4 else 10 for rank in range(4))).meet()
    verdict = write(attune, job).summary()["MPI Verdict"]
    assert "changes from call to call: none caused more than 25%" in verdict
    assert "compute took longer on the late rank" in verdict


def test_a_rank_that_sleeps_has_no_code_to_blame(attune):
    job = Job(2)
    for _ in range(3):
        job.work("main:3 compute:30", 10).ranks[1].time_ns += 30 * MS
        job.meet()
    result = write(attune, job)
    assert amounts(result, "function", "MPI Delay Caused") == approx({"[Unsampled]": 0.09})
    verdict = result.summary()["MPI Verdict"]
    assert "Rank 1 is late" in verdict and "not seen to run" in verdict and "compute" not in verdict


def test_uneven_work_is_named_among_ranks_that_lack_cpus(attune):
    job = Job(2)
    for step in range(6):
        job.work("main:3 compute:30", 40, 10).ranks[step % 2].time_ns += 500 * MS
        job.meet()
    verdict = write(attune, job).summary()["MPI Verdict"]
    assert "changes from call to call" in verdict and "compute took longer on rank 0" in verdict


def test_ranks_that_were_not_profiled(attune):
    assert "Judged by the profiled ranks alone: Rank 0" in (
        write(attune, uneven(), [0, 1]).summary()["MPI Verdict"]
    )
    job = Job(3)
    job.work("main:3 compute:30", 100, 10, 40).meet()
    for picked in [1, 2], [1]:
        result = write(attune, job, picked)
        verdict = result.summary()["MPI Verdict"]
        assert f"Only {len(picked)} of 3 ranks" in verdict and "is not known" in verdict
        assert " is late" not in verdict
    assert result.rows("hotspots", "-group-by", "mpi-function")[0]["MPI Imbalance"] == ""


def test_late_senders_pass_their_delay_on(attune):
    job = Job(3).meet().work("main:3 produce:30", 100, 0, 0).send(0, 1).send(1, 2)
    result = write(attune, job)
    assert amounts(result, "rank", "MPI Imbalance") == approx({"1": 0.1, "2": 0.101})
    assert "Rank 0 is late" in result.summary()["MPI Verdict"]
    assert "produce" in result.summary()["MPI Verdict"]


def test_one_call_that_awaits_two_senders_waits_once(attune):
    job = Job(3).work("main:3 produce:30", 0, 20, 50)
    for source in 1, 2:
        job.call(source, "MPI_Send", "main:20", 60 * MS, pattern=4, peer=0, sequence=5)
    job.call(0, "MPI_Waitall", "main:22", 60 * MS, pattern=RECEIVE, peer=1, sequence=5)
    job.ranks[0].lines.append(job.ranks[0].lines[-1].replace("peer=1", "peer=2"))
    assert amounts(write(attune, job), "rank", "MPI Delay Caused") == approx({"2": 0.05})


def test_a_broadcast_waits_for_its_root_alone(attune):
    def broadcast(**options):
        job = Job(3, **options).work("main:3 read:30", 30, 10, 80)
        for rank, end_ms in enumerate([31, 31, 81]):
            part = {"pattern": FROM_ROOT, "part_flags": IS_LONG | IS_ROOT * (rank == 0)}
            job.collective(rank, "MPI_Bcast", "main:5", end_ms * MS, sequence=1, **part)
        return write(attune, job)

    assert amounts(broadcast(), "rank", "MPI Delay Caused") == approx({"0": 0.02})
    assert "nothing ties the clocks" in broadcast(skews_ms={1: 15}).report("summary")


def test_sampled_short_calls_are_scaled(attune):
    job = Job(2).work("main:3 compute:30", 10.04, 10).meet(weight=16, part_flags=0)
    job.work("main:3 compute:30", 20, 10).meet(weight=16)
    assert amounts(write(attune, job), "rank", "MPI Imbalance") == approx({"1": 0.01064})


def test_a_rank_that_ended_inside_a_call(attune):
    job = Job(3).meet().work("main:3 compute:30", 500, 10, 10)
    for rank in 1, 2:
        part = {"pattern": ALL, "sequence": 2, "part_flags": PART_IS_OPEN}
        job.collective(rank, "MPI_Barrier", "main:7", 501 * MS, flags=IS_OPEN, **part)
    verdict = write(attune, job).summary()["MPI Verdict"]
    assert verdict.startswith("Ranks 1-2 never returned from MPI_Barrier in main (app.c:7).")
    assert "Rank 0 ended outside MPI" in verdict


def test_polling_is_spin_without_hooks(attune):
    trace = Trace().has("logical-cpus", "1").has("physical-cores", "1")
    inside = "main libmpi.so.40!PMPI_Allreduce libmpi.so.40!PMPI_Type_size"
    trace.spend(100, f"{inside} libucp.so.0!ucp_worker_progress")
    trace.spend(200, f"{inside} libopen-pal.so!opal_progress libc!sched_yield [Kernel]")
    trace.spend(50, f"{inside} my_operator libc!memcpy")
    trace.spend(40, "main libmpichfort.so!mpi_barrier_f08_ libmpich.so!func@0x10")
    trace.spend(60, "main mpi_waitall_ progress_test")
    trace.spend(10, "main libattune-mpi.so!MPI_Finalize libmpi.so.40!tail_called")
    trace.spend(20, "main libmpi.so.40!PMPI_Init libhwloc.so!discover plugin.so!probe")
    trace.spend(20, "main mpi_setup_grid_")
    result = trace.write(attune)
    spin = "CPU Time:Spin Time:MPI Busy Wait Time"
    assert amounts(result, "function", spin) == approx(
        {"PMPI_Allreduce": 0.3, "mpi_barrier_f08_": 0.04, "mpi_waitall_": 0.06}
    )
    assert amounts(result, "function", "CPU Time:Effective Time") == approx(
        {"memcpy": 0.05, "mpi_setup_grid_": 0.02}
    )
    assert amounts(result, "function", "CPU Time:Overhead Time") == approx(
        {"PMPI_Init": 0.02, "tail_called": 0.01}
    )
    assert "ucp_worker_progress" in result.times("function", "-call-stack-mode", "all")
    assert result.summary()["Effective Logical Core Utilization"].startswith("20.0%")


def test_traffic(attune):
    job = Job(2, skews_ms={1: 0}).work("main", 10).flow(0, 1, 3000, 2).flow(1, 0, 500)
    result = write(attune, job.work("main", 10).flow(0, 1, 1096).flow(1, 1023, 7))

    def flows(*options):
        rows = json.loads(result.report("traffic", "-format", "json", *options))["rows"]
        return [tuple(row.values()) for row in rows]

    assert flows() == [(0, 1, 4096, 3), (1, 0, 500, 1), (1, 1023, 7, 1)]
    assert flows("-filter", "rank=1", "-time-filter", "0:0.015") == [(1, 0, 500, 1)]
    assert flows("-group-by", "host")[0] == ("node", "node1", 4096, 3)
    lines = result.report("traffic").splitlines()
    assert len(lines) < 14
    assert lines[2].split() == ["0-127", "4.5", "KB", *"------", "7", "B"]


def test_the_summary_does_not_grow_with_ranks(attune):
    sizes = [len(write(attune, uneven(size)).report("summary").splitlines()) for size in (9, 24)]
    assert sizes[0] == sizes[1]


def test_calls_are_exported(attune):
    job, path = write(attune, uneven()), attune.directory / "job.db"
    attune.run("export", "sqlite", "-r", job.path, "-o", path)
    query = "SELECT kind, sum(duration_ns), sum(queued_ns) FROM operations GROUP BY kind"
    with closing(sqlite3.connect(path)) as database:
        assert sorted(database.execute(query)) == [
            ("mpi_call", 630 * MS, None),
            ("mpi_delay_caused", 0, 600 * MS),
            ("mpi_imbalance", 600 * MS, None),
        ]


def test_a_call_that_a_cut_trace_lacks_is_not_taken_for_work(attune):
    job = uneven(2)
    job.ranks[1].spend(3000, "main:9 libmpi.so!PMPI_Allreduce", samples=30)
    job.call(0, "MPI_Recv", "main:21", job.ranks[0].time_ns + MS, flags=IS_OPEN)
    result = Result(attune, job.write(attune.new_result_path(), cut=[1]))
    summary = result.summary()
    assert float(summary["Load Balance(%)"]) == approx(100 * 55 / 70, abs=0.1)
    assert "ended outside" not in summary["MPI Verdict"]
    assert "for 1 of the ranks" in " ".join(result.report("summary").lower().split())


@pytest.mark.parametrize("module, hint", [("libmpi.so!", "under Attune"), ("", "shared MPI")])
def test_calls_without_hooks_are_unavailable(attune, module, hint):
    result = Trace().spend(100, f"main {module}PMPI_Allreduce").write(attune)
    text = " ".join(result.report("summary").split())
    assert "MPI Time: unavailable" in text and hint in text


@pytest.mark.parametrize("polling_share", [1, 0.02])
def test_a_delay_is_passed_on_by_a_rank_that_waits_off_its_cpu_too(attune, polling_share):
    job = Job(3)
    job.polling_share = polling_share
    for _ in range(5):
        job.work("main:3 compute:30", 0, 0, 100).send(2, 1).send(1, 0)
    result = write(attune, job)
    assert "Rank 2 is late" in result.summary()["MPI Verdict"]
    assert amounts(result, "function", "MPI Delay Caused").get("[Unsampled]", 0) < 0.01


def test_speedscope_names_the_ranks(attune):
    text = attune.run("export", "speedscope", "-r", write(attune, uneven(2)).path).stdout
    assert [each["name"][-6:] for each in json.loads(text)["profiles"]] == ["rank 0", "rank 1"]


def test_the_call_count_of_a_rank_is_mpis_beside_io_too(user_attune):
    flags = "-DHEADER", "-J", user_attune.directory
    program = build(user_attune, "mpich", "programs/mpi/ranks.F90", *flags)
    job = launch(user_attune, "mpich", 2, program, analysis="io")
    rows = job.result.rows("hotspots", "-group-by", "rank", "-sort-desc", "Call Count")
    counts = {(int(row["Rank"]),): int(row["Call Count"]) for row in rows if row["Rank"].isdigit()}
    assert counts == job.sums("count", ("rank",))


@pytest.mark.parametrize("mpi", MPIS)
def test_a_real_job(user_attune, mpi):
    program = build(user_attune, mpi, "workloads/ranks.c")
    job = launch(user_attune, mpi, 2, program).result
    for rank in range(2):
        times = amounts(job, "mpi-function", "MPI Time", "-filter", f"rank={rank}")
        truth = job.truth[f"allreduce_{rank}"]
        assert times["MPI_Allreduce"] == approx(truth, rel=0.05, abs=0.002)
    assert "compute took longer on rank 0" in job.summary()["MPI Verdict"]
    caused = amounts(job, "rank", "MPI Delay Caused", "-filter", "function=compute")
    assert caused["0"] > 0.8 * sum(caused.values())
    spin = amounts(job, "function", "CPU Time:Spin Time:MPI Busy Wait Time")
    spin.pop("[Kernel]", None)
    in_call = sum(seconds for name, seconds in spin.items() if name.endswith("MPI_Allreduce"))
    assert in_call > 0.98 * sum(spin.values())
