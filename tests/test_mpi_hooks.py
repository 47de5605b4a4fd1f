"""The hooks of MPI, by the records that they leave, against what the programs say of themselves."""

from collections import Counter

import pytest
from harness import need
from jobs import IS_OPEN, RECEIVE, SEND
from mpi import MPIS, Job, build, launch

PART_IS_OPEN = 4


def check_allreduce(job, count, size):
    times, counts, sizes = (job.sums(field) for field in ("duration_ns", "count", "bytes"))
    for rank in range(2):
        key, truth = (rank, "MPI_Allreduce"), job.result.truth[f"allreduce_{rank}"]
        assert times[key] / 1e9 == pytest.approx(truth, rel=0.05, abs=0.002)
        assert (counts[key], sizes[key]) == (count, count * size)
    assert [len(parts) for parts in job.instances()] == [2] * count


@pytest.mark.parametrize("mpi, who", zip(MPIS, ["user_attune", "timer_attune"], strict=True))
def test_times_are_those_that_the_ranks_measure(request, mpi, who):
    attune = request.getfixturevalue(who)
    job = launch(attune, mpi, 2, build(attune, mpi, "workloads/ranks.c"))
    check_allreduce(job, 60, 4)
    assert {call["site"] for call in job.calls} == {"main"}
    latest = [max(parts, key=lambda p: p["end_ns"] - p["duration_ns"]) for parts in job.instances()]
    assert sum(part["rank"] == 0 for part in latest) > 30


@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
@pytest.mark.parametrize("mpi", MPIS)
def test_fortran_counts_once_and_at_its_own_line(user_attune, mpi, binding):
    flags = f"-D{binding}", "-J", user_attune.directory
    program = build(user_attune, mpi, "programs/mpi/ranks.F90", *flags)
    job = launch(user_attune, mpi, 2, program, variables={"LD_BIND_NOW": "1"})
    check_allreduce(job, 20, 12)
    assert job.sums("bytes")[0, "MPI_Send"] == job.sums("bytes")[1, "MPI_Recv"] == 8
    assert {call["site"] for call in job.calls} <= {"ranks", "MAIN__"}


@pytest.mark.parametrize("mpi", MPIS)
def test_counts_bytes_and_traffic_are_exact(user_attune, mpi):
    job = launch(user_attune, mpi, 3, build(user_attune, mpi, "programs/mpi/many.c"))
    counts, sizes, transfers, volumes = Counter(), Counter(), Counter(), Counter()
    for rank in range(3):
        for line in (user_attune.directory / f"truth.{rank}").read_text().splitlines():
            kind, *words, size = line.split()
            key = (rank, words[0]) if kind == "call" else tuple(map(int, words))
            (counts if kind == "call" else transfers)[key] += 1
            (sizes if kind == "call" else volumes)[key] += int(size)
    assert job.sums("count") == counts and job.sums("bytes") == +sizes
    by_pair = ("route", "from_rank", "to_rank"), job.traffic
    assert job.sums("count", *by_pair) == transfers and job.sums("bytes", *by_pair) == volumes
    assert len({parts[0]["communicator"] for parts in job.instances()}) == 8
    for parts in job.instances():
        assert len({part["rank"] for part in parts}) == len(parts) == parts[0]["size"]
        assert len({part["name"] for part in parts}) == 1


@pytest.mark.parametrize("mpi", MPIS)
def test_threads_a_fork_and_another_tool_in_an_mpi_that_dlopen_brings(user_attune, mpi):
    sources = "programs/mpi/awkward.c", "programs/mpi/tool.c"
    library = user_attune.build(*sources, compiler=f"mpicc.{mpi}", flags=["-shared", "-fPIC"])
    prober = user_attune.build("programs/mpi/prober.c", flags=["-ldl"])
    job = launch(user_attune, mpi, 2, prober, library, "survive")
    assert job.result.truth == {"found": 0, "tool_count": 50_000}
    counts, sizes = job.sums("count"), job.sums("bytes")
    assert counts[0, "MPI_Bcast"] == 50_000 and counts[0, "MPI_Waitall"] == 6000
    assert sizes[0, "MPI_Irecv"] == sizes[0, "MPI_Isend"] == 6000 * 12
    assert len(job.calls) < 10_000
    chosen = [
        {
            part["sequence"]: part["weight"]
            for part in job.parts
            if part["weight"] and part["rank"] == rank
        }
        for rank in range(2)
    ]
    assert chosen[0] == chosen[1] and len(chosen[0]) < 4500
    assert sum(chosen[0].values()) == pytest.approx(50_000, rel=0.15)


def test_an_error_handler_may_jump_and_the_hooks_tell_the_rank(user_attune):
    program = build(user_attune, "mpich", "programs/mpi/awkward.c")
    job = launch(user_attune, "mpich", 0, program, "jump")
    counts = job.sums("count", ("rank", "name", "site"))
    assert counts[0, "MPI_Send", "jump"] == counts[0, "MPI_Barrier", "after_jump"] == 1
    assert job.sums("duration_ns")[0, "MPI_Send"] < 0.19e9 and not job.traffic


@pytest.mark.parametrize("mpi", MPIS)
def test_a_late_sender_and_a_call_that_never_returns_show(user_attune, mpi):
    program = build(user_attune, mpi, "programs/mpi/awkward.c")
    job = launch(user_attune, mpi, 2, program, "die", check=False)
    assert job.result.done.returncode != 0
    unfinished = [call for call in job.calls if call["flags"] & IS_OPEN]
    counts = job.sums("count", ("rank", "name", "site"), unfinished)
    assert counts == {(0, "MPI_Abort", "die"): 1, (1, "MPI_Barrier", "hang"): 1}
    assert job.sums("duration_ns", records=unfinished)[1, "MPI_Barrier"] > 0.1e9
    assert [part["sequence"] for part in job.parts if part["flags"] & PART_IS_OPEN] == [2]
    send, receive = ([p for p in job.parts if p["pattern"] == end][0] for end in (SEND, RECEIVE))
    assert (send["peer"], send["sequence"], receive["peer"], receive["sequence"]) == (1, 7, 0, 7)
    assert 0 < receive["end_ns"] - send["end_ns"] + send["duration_ns"] < receive["duration_ns"]


@pytest.mark.parametrize("options", [[], ["-start-paused"]])
def test_pcontrol_pauses_the_rank_that_calls_it(user_attune, options):
    program = build(user_attune, "openmpi", "programs/mpi/awkward.c")
    job = launch(user_attune, "openmpi", 2, program, "turns", options=options)
    names = ["MPI_Allreduce"] + ["MPI_Init_thread"] * (not options)
    assert job.sums("count") == {(rank, name): 1 for rank in range(2) for name in names}
    stacks = job.result.stacks()
    assert stacks.time("wanted") == pytest.approx(0.1, abs=0.02)
    assert stacks.time("unwanted") < 0.01
    assert sum(pause["length_ns"] for pause in job.records["pause"]) > 0.05e9


def test_an_unknown_abi_is_left_alone(user_attune):
    directory = user_attune.directory
    (directory / "odd.c").write_text("int PMPI_Init(void) { return 5; }")
    (directory / "app.c").write_text("int PMPI_Init(void); int main(void) { return PMPI_Init(); }")
    library = user_attune.build(directory / "odd.c", flags=["-shared", "-fPIC"], output="libmpi.so")
    result = user_attune.collect(user_attune.build(directory / "app.c", library), check=False)
    assert result.done.returncode == 5 and not Job(result).calls
    assert f"{library} has neither Open MPI's ABI nor MPICH's" in result.done.stderr


@pytest.mark.parametrize(
    "command, is_hooked",
    [
        (["make", "-s"], True),
        (["env", "A=1", "sh", "job.sh"], True),
        (["sh", "-c", "echo $LD_PRELOAD # mpirun"], True),
        (["sh", "plain.sh", "Makefile"], False),
    ],
)
def test_hooks_are_loaded_where_a_command_leads_to_a_launcher(attune, command, is_hooked):
    need(command[0])
    (attune.directory / "Makefile").write_text("all:\n\techo $$LD_PRELOAD # mpiexec\n")
    (attune.directory / "job.sh").write_text("echo $LD_PRELOAD # mpirun\n")
    (attune.directory / "plain.sh").write_text("echo $LD_PRELOAD\n")
    assert ("attune-mpi" in attune.collect(*command).done.stdout) == is_hooked
