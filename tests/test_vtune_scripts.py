"""Command lines from scripts that were written for VTune, with only the names of files changed."""

import shlex

import pytest
from traces import Trace


@pytest.fixture
def script(attune):
    trace = Trace()
    trace.add("thread", id=2, process=1, tid=123, name="app")
    trace.spend(40_000, "main:3 solve:10", samples=4)
    trace.spend(10_000, "work:7 libc!write vmlinux!copy", thread=2)
    trace.write(attune).path.rename(attune.directory / "DIR")

    def run_line(line):
        """The lines of the report, from the file F if there is one."""
        printed = attune.run(*shlex.split(line)).stdout
        output = attune.directory / "F"
        assert not (printed and output.exists())
        return (output.read_text() if output.exists() else printed).splitlines()

    return run_line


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


def test_deferring_archiving_and_finalizing(attune):
    attune.need_perf_events()
    (attune.directory / "app.c").write_text(
        "#include <time.h>\nint main(void) { while (clock() < CLOCKS_PER_SEC / 20) {} }\n"
    )
    attune.build(attune.directory / "app.c")
    for line in [
        "-finalization-mode=deferred -collect hotspots -r DIR ./app",
        "-archive -r DIR",
        "-finalize -result-dir DIR -finalization-mode=full -discard-raw-data",
        "-finalize -result-dir DIR/ -search-dir build/ -search-dir /lib64/",
    ]:
        attune.run(*line.split())
    assert " main" in attune.run("-R", "top-down", "-r", "DIR").stdout
