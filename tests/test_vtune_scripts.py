"""Command lines from scripts that were written for VTune, with only the names of files changed.
docs/guides/from-vtune.md lists them. That for ssh is in test_remote.py."""

import csv
import os
import shlex
import signal
import subprocess

import counters
import pytest
from harness import TIMEOUT_S, Attune, Result, need, only, run, wait_until
from steering import Live
from traces import Trace

APP = """#include <stdlib.h>
#include <time.h>
#include <unistd.h>
void *volatile block;
static volatile double sum;
int main(int argc, char **argv) {
    block = calloc(1, 8192);
    do {
        for (int i = 0; i < 100000; i++)
            sum += i;
        if (argc > 1 && *argv[1] == '-')
            usleep(2000);
    } while (clock() < CLOCKS_PER_SEC / 12 || (argc > 1 && *argv[1] == '-'));
}
"""
MPIEXEC = "mpiexec.mpich"


def write_solver(attune, name, solve_ms=40_000):
    trace = Trace()
    trace.add("thread", id=2, process=1, tid=123, name="app")
    trace.spend(solve_ms, "main:3 solve:10", samples=4)
    trace.spend(10_000, "work:7 libc!write vmlinux!copy", thread=2)
    trace.write(attune).path.rename(attune.directory / name)


def report(attune, line):
    """The lines of the report, from the file F if there is one."""
    printed = attune.run(*shlex.split(line)).stdout
    output = attune.directory / "F"
    assert not (printed and output.exists())
    lines = (output.read_text() if output.exists() else printed).splitlines()
    output.unlink(missing_ok=True)
    return lines


@pytest.fixture
def script(attune):
    write_solver(attune, "DIR")
    return lambda line: report(attune, line)


@pytest.fixture(scope="module")
def compiled_app(executable, tmp_path_factory):
    compiler = Attune(executable, tmp_path_factory.mktemp("vtune"))
    (compiler.directory / "app.c").write_text(APP)
    return compiler.build(compiler.directory / "app.c")


@pytest.fixture
def app(attune, compiled_app):
    """./app, which works for a moment, or with the argument - until it is killed."""
    attune.need_perf_events()
    (attune.directory / "app").symlink_to(compiled_app)
    return compiled_app


@pytest.fixture
def server(attune, app):
    """The app, running under a name of its own."""
    path = attune.directory / f"app{os.getpid()}"
    path.symlink_to(app)
    with subprocess.Popen([path, "-"]) as process:
        process.name = path.name
        yield process
        process.kill()


def collect(attune, line, path, launcher=(), **options):
    Attune.collection_count += 1
    done = run(*launcher, *attune.command(*shlex.split(line)), cwd=attune.directory, **options)
    return Result(attune, attune.directory / path, done)


def test_the_flame_graph_recipe(script):
    assert script(
        '-R top-down -call-stack-mode all -column="CPU Time:Self","Module" -report-out F '
        '-filter "Function Stack" -format csv -csv-delimiter comma -r DIR'
    ) == [
        "Function Stack,CPU Time:Self,Module",
        "Total,0.0,",
        " main,0.0,app",
        "  solve,40.000000,app",
        " work,0.0,app",
        "  write,0.0,libc",
        "   copy,10.000000,vmlinux",
    ]


@pytest.mark.parametrize(
    "line, starts",
    [
        (
            '-report top-down -r DIR -filter "thread=app (TID: 123)" -format csv '
            "-csv-delimiter tab -report-output F",
            ["Function Stack\tCPU Time:Total", "Total\t100.0", " work\t100.0", "  write\t100.0"],
        ),
        (
            "-report hotspots -r DIR -format csv -group-by function -limit 40",
            ["Function\tCPU Time\t", "solve\t40.000000", "write\t10.000000"],
        ),
        (
            "-report callstacks -r DIR/ -format=csv",
            ["Function\tFunction Stack\tCPU Time", "solve\t\t40.0", "\tmain", "write", "\twork"],
        ),
        (
            "-report hotspots -r DIR -time-filter 30.0:60.0 -group-by function -format csv",
            ["Function\tCPU Time\t", "solve\t10.000000", "write\t10.000000"],
        ),
    ],
)
def test_tables(script, line, starts):
    rows = script(line)
    assert len(rows) == len(starts)
    assert [row[: len(start)] for row, start in zip(rows, starts)] == starts


def test_gprof_cc(script):
    rows = script("--report=gprof-cc --result-dir=DIR --format=text --report-output=F")
    assert rows[0].split()[:4] == ["Index", "%", "CPU", "Time:Total"]
    assert rows[2].split() == ["[1]", "80.0%", "0s", "40.000s", "main", "[1]"]


def test_summary_without_issues(script):
    rows = script("-report summary -report-knob show-issues=false")
    assert rows[0] == "Elapsed Time: 50.000s" and not any("|" in row for row in rows)
    assert any("|" in row for row in script("-report summary"))


def test_two_results(attune):
    write_solver(attune, "DIR1")
    write_solver(attune, "DIR2", solve_ms=30_000)
    rows = report(attune, "-report hotspots -r DIR1 -r DIR2")
    assert rows[2].split()[:5] == ["solve", "app", "40.000s", "30.000s", "+10.000s"]


def test_the_flame_graph_recipe_for_allocations(attune):
    trace = Trace().has("analysis", "memory-consumption").spend(10, "main")
    trace.allocate(4096, "main:3 grow:9", count=2).write(attune).path.rename(attune.directory / "D")
    assert report(
        attune,
        '-R top-down -call-stack-mode all -column="Allocations:Self","Allocation Size:Self",'
        '"Module" -report-out F -format csv -csv-delimiter comma -r D',
    ) == [
        "Function Stack,Allocation Size:Self,Deallocation Size:Self,Allocations:Self,Module",
        "Total,0,0,0,",
        " main,0,0,0,app",
        "  grow,4096,0,2,app",
    ]


def test_the_kernels_of_a_stretch_of_time(attune):
    trace = Trace().spend(10, "main").gpu_command("early", 1000, 2000, "main")
    trace.gpu_command("late", 40_000, 42_000, "main").write(attune, time_ns=70 * 10**9)
    rows = report(
        attune,
        "-report hotspots -r result1 -time-filter 30.0:60.0 -group-by computing-task -format csv",
    )
    assert [row.split("\t")[:2] for row in rows] == [
        ["Computing Task", "Total Time"],
        ["late", "2.000000"],
    ]


@pytest.mark.parametrize(
    "line, path",
    [
        ("-collect hotspots -knob sampling-mode=sw -r r_hs -- ./app", "r_hs"),
        ("-collect hotspot -r r@@@{at}_knl -- ./app", "r000hs_knl"),
        (
            "-collect hotspots -finalization-mode=full -result-dir=./out/spawn-r@@@{at} -- ./app",
            "out/spawn-r000hs",
        ),
        ("-collect hotspots -result-dir DIR -quiet ./app ARG", "DIR"),
        (
            "-collect hotspots -no-summary -loop-mode=loop-and-function -inline-mode=on "
            "-resume-after 0.01 -result-dir DIR ./app",
            "DIR",
        ),
        (
            "-collect hpc-performance -call-stack-mode all -run-pass-thru=--no-altstack -strategy "
            "ldconfig:notrace:notrace -source-search-dir=. -search-dir=. -result-dir=DIR -- ./app",
            "DIR",
        ),
        (
            "-collect threading -data-limit=5000 -knob sampling-and-waits=hw "
            "-knob sampling-interval=0.1 -result-dir r001tr -quiet ./app",
            "r001tr",
        ),
        (
            "-collect threading -knob sampling-and-waits=sw -knob sampling-interval=10 "
            "-knob enable-stack-collection=true -knob stack-size=2048 ./app",
            "r000tr",
        ),
        (
            "-collect memory-access -knob sampling-interval=10 -knob analyze-mem-objects=true "
            "-knob mem-object-size-min-thres=256 -knob analyze-openmp=true -data-limit=5000 "
            "-result-dir DIR --app-working-dir=. -- numactl --membind=0 ./app",
            "DIR",
        ),
        (
            "-collect=memory-consumption -knob mem-object-size-min-thres=4096 "
            "-source-search-dir=. -result-dir=DIR -- ./app",
            "DIR",
        ),
        ("--collect=hotspots --result-dir=DIR --return-app-exitcode -- mpiexec ./app", "DIR"),
    ],
)
def test_launching(attune, app, line, path):
    if "numactl" in line and run("sh", "-c", "numactl --membind=0 true", check=False).returncode:
        pytest.skip("needs numactl, and the right to bind memory")
    if "mpiexec" in line:
        need(MPIEXEC)
    result = collect(attune, line.replace("mpiexec", MPIEXEC), path)
    assert result.stacks().time("main") > 0.02


@pytest.mark.parametrize(
    "line",
    [
        "-collect hotspots -knob sampling-mode=hw -start-paused -return-app-exitcode "
        "-result-dir DIR -- ./app",
        "-collect nehalem_general-exploration -result-dir=DIR -start-paused -- ./app",
        "-collect general-exploration -search-dir . -call-stack-mode all -trace-mpi "
        "-analyze-system -start-paused -r DIR ./app",
    ],
)
def test_starting_paused(attune, app, line):
    if "-analyze-system" in line:
        if not attune.is_privileged:
            pytest.skip("needs root")
        line = shlex.join([*only("app"), *line.split()])
    summary = collect(attune, line, "DIR").summary()
    assert float(summary["Paused Time"]) > 0.05 and float(summary["CPU Time"]) == 0


def test_resuming_and_stopping(attune):
    with Live(attune, "-start-paused", path="DIR") as live:
        attune.run(*"-command resume -r DIR".split())
        live.tell("wanted 50")
        attune.run(*"-command stop -r DIR".split())
        assert live.result.stacks().time("wanted") > 0.02


@pytest.mark.parametrize(
    "line, path",
    [
        (
            "-collect hotspots -result-dir DIR -target-pid {pid} -knob sampling-mode=hw "
            "-knob enable-stack-collection=true",
            "DIR",
        ),
        (
            "-collect io -knob iommu=true -knob mmio=false -knob spdk=true --target-process={name}",
            "r000io",
        ),
        (
            "-collect advanced-hotspots -knob collection-detail=stack-and-callcount -data-limit=0 "
            "-target-process={name} -duration=180 -r DIR",
            "DIR",
        ),
        ("-collect snb-bandwidth -user-data-dir D -result-dir NAME --target-pid {pid}", "D/NAME"),
        ("-r DIR -collect-with runsa -knob event-config=task-clock -target-pid {pid}", "DIR"),
    ],
)
def test_attaching(attune, server, line, path):
    Attune.collection_count += 1
    command = attune.command(*line.format(pid=server.pid, name=server.name).split())
    with subprocess.Popen(command, cwd=attune.directory, stderr=subprocess.PIPE, text=True) as tool:
        try:
            assert any("Collection started" in line for line in tool.stderr)
            wait_until(
                lambda: int(attune.run("command", "status", "-r", path).stdout.split()[8]) > 20
            )
        finally:
            tool.send_signal(signal.SIGINT)
        assert "Elapsed Time" in tool.communicate(timeout=TIMEOUT_S)[1] and tool.returncode == 0
    assert Result(attune, path).stacks().time("main") > 0 and server.poll() is None


def test_deferring_archiving_and_finalizing(attune, app):
    for line in [
        "-finalization-mode=deferred -collect hotspots -r DIR ./app",
        "-archive -r DIR",
        "-finalize -result-dir DIR -finalization-mode=full -discard-raw-data",
        "-finalize -result-dir DIR/ -search-dir build/ -search-dir /lib64/",
    ]:
        attune.run(*line.split())
    rows = report(
        attune,
        "-report hotspots -r DIR -source-object function=main -group-by=basic-block,address "
        '-column=block,"CPU Time:Self",assembly',
    )
    assert rows[0].split() == "Address Source Line Assembly CPU Time:Self Basic Block".split()
    assert "Block 1:" in rows[2]


def test_hardware_events(attune):
    attune.need_perf_events()
    counters.skylake().install(attune).rename(attune.directory / "app")
    summary = collect(
        attune,
        "-collect uarch-exploration -knob sampling-interval=0.5 -knob pmu-collection-mode=summary "
        "-r DIR/ -- ./app 0.2",
        "DIR",
    ).summary()
    assert 10 < float(summary["Retiring"]) < 80
    collect(
        attune,
        "-collect-with runsa -knob enable-call-counts=true -knob event-config=CPU_CLK_UNHALTED."
        "REF_TSC:sa=1800000,CPU_CLK_UNHALTED -data-limit=0 ./app 0.1",
        "r000runsa",
    )
    for line, delimiter, first in [
        (
            "--report hw-events -source-object function=chase -group-by address "
            "-csv-delimiter comma -r r000runsa/r000runsa.amplxe",
            ",",
            "Address",
        ),
        ("-R hw-events -r r000runsa -group-by source-line -csv-delimiter tab", "\t", "Source File"),
        (
            "-R hw-events -r r000runsa -group-by=function -format=csv -report-output=F "
            "-csv-delimiter=','",
            ",",
            "Function",
        ),
    ]:
        titles, *rows = csv.reader(report(attune, line), delimiter=delimiter)
        cycles = next(
            i
            for i, title in enumerate(titles)
            if "Count:CPU_CLK_UNHALTED" in title and "REF" not in title
        )
        assert titles[0] == first and sum(int(row[cycles] or 0) for row in rows) > 1e6


@pytest.mark.parametrize(
    "line",
    [
        "-quiet -collect performance-snapshot -trace-mpi -result-dir DIR ./app",
        # What Intel MPI makes of -gtool "amplxe-cl ... -result-dir DIR:all".
        "-collect hpc-performance -data-limit=0 -no-auto-finalize -no-summary -trace-mpi "
        "-result-dir DIR ./app",
    ],
)
def test_ranks_under_mpiexec(attune, app, line):
    need(MPIEXEC)
    result = collect(attune, line, "DIR", launcher=[MPIEXEC, "-n", 2])
    assert set(result.times("rank")) == {"0", "1"}


def test_ranks_as_srun_starts_them(attune, app):
    line = "-collect hotspots -r DIR -finalization-mode=none -trace-mpi -- ./app"
    job = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2"
    srun = f'for rank in 0 1; do {job} SLURM_PROCID=$rank "$@" & done; wait'
    result = collect(attune, line, "DIR", launcher=["sh", "-c", srun, "srun"])
    assert set(result.times("rank")) == {"0", "1"}


@pytest.mark.parametrize(
    "line, said",
    [
        ("./app", "attune collect -- ./app"),  # as for aps
        ("-collect anomaly-detection -- ./app", "has no anomaly-detection analysis"),
    ],
)
def test_what_is_not_supported_is_refused_with_a_way_on(attune, line, said):
    done = attune.run(*line.split(), check=False)
    assert done.returncode == 2 and said in done.stderr
