"""Recording MPI jobs: parts, who prints, picked ranks, deaths, and two hosts."""

import os
import shutil
import signal
import subprocess
import time

import pytest
from format_reader import read_records
from harness import TESTS, TIMEOUT_S, WORKLOADS, Result, need, run
from hosts import Hosts

LAUNCHERS = {
    "openmpi": "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 "
    "--mca btl self,vader --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0",
    "mpich": "mpiexec.mpich -genv UCX_TLS self,sm",
}


@pytest.fixture(scope="session")
def hybrid(tmp_path_factory):
    def build(mpi):
        need(f"mpicc.{mpi}")
        path = tmp_path_factory.getbasetemp() / f"hybrid-{mpi}"
        if not path.exists():
            flags = "-O2", "-g", "-fopenmp", "-I", WORKLOADS
            run(f"mpicc.{mpi}", *flags, TESTS / "programs/mpi/hybrid.c", "-o", path)
        return path

    return build


def launch(attune, mpi, *words, ranks=2, **options):
    launcher = LAUNCHERS[mpi].split()
    need(launcher[0])
    return run(*launcher, "-n", ranks, *words, cwd=attune.directory, **options)


def records(path, kind):
    return [record for name, record in read_records(path / "trace") if name == kind]


def properties(path):
    return {record["key"]: record["value"] for record in records(path, "property")}


def parts(path):
    return sorted(int(part.suffix[1:]) for part in path.glob("rank.*"))


def ranks_by_pid(path):
    pids = {process["id"]: process["pid"] for process in records(path, "process")}
    return {pids[rank["process"]]: rank["rank"] for rank in records(path, "rank")}


def start_rank(attune, rank, size, *words, step=0):
    """As srun would."""
    variables = {"JOB_ID": 7, "STEP_ID": step, "PROCID": rank, "STEP_NUM_TASKS": size}
    return subprocess.Popen(
        attune.command("collect", *words),
        env=os.environ | {f"SLURM_{name}": str(value) for name, value in variables.items()},
        cwd=attune.directory,
        text=True,
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
    )


def finish(ranks):
    """What they all wrote to standard error."""
    for rank in ranks:
        rank.stdin.close()
        rank.stdin = None
    return "".join(rank.communicate(timeout=TIMEOUT_S)[1] for rank in ranks)


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_ranks_under_attune_make_one_result_and_one_summary(attune, hybrid, mpi):
    done = launch(attune, mpi, *attune.command("collect", "-trace-mpi", "--", hybrid(mpi)))
    result = Result(attune, attune.directory / "r000hs", done)
    assert list(attune.directory.iterdir()) == [result.path]
    assert parts(result.path) == [0, 1]
    assert done.stderr.count("Elapsed Time:") == done.stderr.count("Collection started") == 1
    assert "Warning" not in done.stderr and "no effect" not in done.stderr
    for rank in 0, 1:
        part = result.path / f"rank.{rank}"
        assert ranks_by_pid(part)[result.truth[f"pid_{rank}"]] == rank
        assert properties(result.path).items() < properties(part).items()
        assert Result(attune, part).stacks().time("work") == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_a_launcher_under_attune_has_ranks_that_carry_the_agent(attune, mpi):
    need(LAUNCHERS[mpi].split()[0])
    script = "echo truth $OMPI_COMM_WORLD_RANK$PMI_RANK $$; grep -q attune /proc/$$/maps; sleep 0.2"
    result = attune.collect(*LAUNCHERS[mpi].split(), "-n", 2, "sh", "-ec", script)
    ranks = ranks_by_pid(result.path)
    assert [ranks[result.truth[rank]] for rank in "01"] == [0, 1]
    assert sorted(ranks.values()) == [0, 0, 0, 1, 1, 1]  # with their children, and no launcher


def test_a_program_without_a_launcher_is_an_ordinary_result(attune, hybrid):
    result = attune.collect(hybrid("openmpi"), env=os.environ | {"OMPI_MCA_pml": "ob1"})
    assert "Warning" not in result.done.stderr and parts(result.path) == []
    assert result.stacks().time("work") == pytest.approx(0.2, abs=0.03)


def test_another_mpich_job_never_fills_the_gaps_of_a_result(attune):
    """Only one rank of each job runs Attune, from a script of its own."""
    script = '[ $PMI_RANK != $0 ] || exec "$@"'
    collect = attune.command("collect", "-no-summary", "-r", "job", "--", "cat")
    assert launch(attune, "mpich", "sh", "-c", script, 0, *collect, input="typed").stdout == "typed"
    done = launch(attune, "mpich", "sh", "-c", script, 1, *collect, check=False)
    assert done.returncode == 1 and "job already exists" in done.stderr
    assert parts(attune.directory / "job") == [0]


def test_jobs_that_start_together_and_second_runs_get_folders_of_their_own(attune):
    words = "-no-auto-finalize", "-no-agent", "--", "true"
    jobs = [(0, rank) for rank in range(4)] * 2 + [(1, rank) for rank in range(4)]
    finish([start_rank(attune, rank, 4, *words, step=step) for step, rank in jobs[4:]])
    finish([start_rank(attune, rank, 4, *words, step=step) for step, rank in jobs[:4]])
    folders = sorted(attune.directory.iterdir())
    assert [folder.name for folder in folders] == ["r000hs", "r001hs", "r002hs"]
    for folder in folders:
        assert parts(folder) == [0, 1, 2, 3]
        assert len({properties(part)["job"] for part in folder.glob("rank.*")}) == 1


def test_ranks_that_are_not_picked_are_the_program_itself(attune):
    words = "-ranks", "1,3-9", "-r", "job", "--", "sh", "-c", "echo $$ $LD_PRELOAD; exit 3"
    ranks = [start_rank(attune, rank, 4, *words) for rank in range(4)]
    is_plain = [rank.stdout.readline() == f"{rank.pid}\n" for rank in ranks]
    assert finish(ranks).count("Elapsed Time:") == 1
    assert is_plain == [True, False, True, False]
    assert [rank.returncode for rank in ranks] == [3] * 4
    assert parts(attune.directory / "job") == [1, 3]


@pytest.mark.parametrize("ranks, complaint", [("1-", "cannot be"), ("2", "names no rank")])
def test_a_bad_choice_of_ranks_is_refused(attune, ranks, complaint):
    rank = start_rank(attune, 0, 2, "-ranks", ranks, "--", "true")
    assert complaint in finish([rank]) and rank.returncode == 2


def test_a_program_that_cannot_run_leaves_nothing(attune):
    rank = start_rank(attune, 0, 2, "--", "./absent")
    finish([rank])
    assert rank.returncode == 127 and not list(attune.directory.iterdir())


def test_signals_that_launchers_forward_reach_the_program(attune):
    script = "trap 'exit 7' ALRM; echo; read line"
    rank = start_rank(attune, 0, 2, "-no-auto-finalize", "--", "sh", "-c", script)
    rank.stdout.readline()
    rank.send_signal(signal.SIGALRM)
    assert rank.wait(TIMEOUT_S) == 7
    finish([rank])


def test_commands_reach_the_ranks_and_a_dead_one_does_not_hang_the_summary(attune):
    ranks = [start_rank(attune, rank, 3, "-r", "job", "--", "cat") for rank in range(3)]
    for rank in ranks:
        print("hello", file=rank.stdin, flush=True)
        assert rank.stdout.readline() == "hello\n"
    ranks[1].kill()
    ranks[1].stdin.close()
    ranks[1].wait()
    assert "the first is rank 1" in attune.run("command", "pause").stderr
    rows = [line.split() for line in attune.run("command", "status").stdout.splitlines()[1:]]
    assert [(row[0], row[2]) for row in rows] == [("0", "PAUSE"), ("2", "PAUSE")]
    attune.run("command", "stop", "-r", "job")
    assert ranks[0].poll() is ranks[2].poll() is None  # or the launcher would end the job
    log = finish(ranks[::2])
    assert ranks[0].returncode == ranks[2].returncode == 0
    assert log.count("Elapsed Time:") == 1


def test_a_rank_that_dies_ends_the_job_as_it_would_without_attune(attune, hybrid):
    collect = attune.command("collect", "-r", "job", "--", hybrid("openmpi"), signal.SIGKILL.value)
    done = launch(attune, "openmpi", *collect, check=False)
    assert done.returncode == 128 + signal.SIGKILL
    assert done.stderr.count("Elapsed Time:") == 1
    assert "rank 1: the program was ended by signal 9" in done.stderr
    for rank in 0, 1:
        part = Result(attune, attune.directory / f"job/rank.{rank}")
        assert part.stacks().time("work") == pytest.approx(0.2, abs=0.03)


@pytest.fixture
def hosts(root_attune):
    need("mpiexec.mpich")
    with Hosts(root_attune.directory) as made:
        yield made


def test_two_hosts_make_one_result(attune, hybrid, hosts):
    attune.wrapper = hosts.on("east")
    program, begin_s = hybrid("mpich"), time.monotonic()
    result = attune.collect(*hosts.mpiexec(), program)
    wall_s = time.monotonic() - begin_s
    attune.wrapper = []
    assert "Warning" not in result.done.stderr
    truth, both = result.truth, [result.path / f"rank.{rank}" for rank in (0, 1)]
    assert [properties(part)["host"] for part in both] == ["east", "west"]
    assert len({properties(part)["clock"] for part in both}) == 1 + hosts.has_clocks
    assert truth["pid_0"] == truth["pid_1"]
    rows = result.rows("hotspots", "-group-by", "process", "-filter", "function=work")
    assert sorted((row["Host"], float(row["PID"]), float(row["CPU Time"])) for row in rows) == [
        (host, truth["pid_0"], pytest.approx(0.2, abs=0.03)) for host in ("east", "west")
    ]
    longest_s = max(records(part, "end")[0]["time_ns"] for part in both) / 1e9
    assert longest_s - 0.001 <= float(result.summary()["Elapsed Time"]) < wall_s
    for rank, part in enumerate(both):
        clocks = records(part, "clocks")[0]
        threads = [thread for thread in records(part, "thread") if thread["creator"]]
        born_s = (max(t["begin_ns"] for t in threads) - clocks["time_ns"] + clocks["utc_ns"]) / 1e9
        assert truth[f"begin_{rank}"] <= born_s <= truth[f"end_{rank}"]


@pytest.mark.parametrize("is_in_script", [False, True])
def test_a_host_without_attune_runs_its_rank_in_silence(attune, hosts, is_in_script):
    folder = attune.directory / "only-east"
    folder.mkdir()
    attune.executable = shutil.copy(attune.executable, folder)
    run(*hosts.on("west"), "mount", "-t", "tmpfs", "none", folder)
    attune.wrapper = hosts.on("east")
    script = ["sh", "-c", '"$@"', "sh"] if is_in_script else []
    result = attune.collect(*script, *hosts.mpiexec(), "hostname", options=["-no-summary", "-q"])
    assert sorted(result.done.stdout.split()) == ["east", "west"]
    assert result.done.stderr == ""
    assert parts(result.path) == ([] if is_in_script else [0])
    assert is_in_script or "Rank 1: nothing was recorded" in result.report("summary")
