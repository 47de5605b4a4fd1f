"""Importing CSV of intervals and counters, and the custom collector that writes it."""

import platform
import shutil
import socket

import pytest
from format_reader import chunk_edges
from harness import Result
from summaries import summary_lines
from timed_traces import OUTSIDE, Annotated, table
from traces import MS

HEADER = "name,start_tsc.CLOCK_MONOTONIC_RAW,end_tsc,pid,tid\n"
CLEAN = HEADER + (
    "größe,5010000000,5030000000,100,100\n"
    "wait,5030000000,5090000000,100,101\n"
    "wait,5000000000,5005000000,300,301\n"
    "render,5000000000,5020000000,,\n"
)
TASKS = {"größe": (20, 20, 1), OUTSIDE: (20, 0, 0), "wait": (0, 65, 2)}


@pytest.fixture
def result(attune):
    trace = Annotated().busy("main", 0, 40)
    for time in [0, 100 * MS]:
        clocks = dict(raw_ns=5000 * MS + time, monotonic_ns=7000 * MS + time, ticks=900 + 3 * time)
        trace.add("clocks", time_ns=time, utc_ns=1_700_000_000_000 * MS + time, **clocks)
    return trace.write(attune, time_ns=100 * MS)


def add(result, contents, name="data.csv", **options):
    path = result.attune.directory / name
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return result.attune.run("import", name, "-r", result.path, "-no-summary", **options)


def quoted(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


FORMS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "quotes": quoted(CLEAN),
    "empty rows": "\n,,,,\n" + CLEAN.replace("\n", "\n\n , ,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n").rstrip(),
    "spaces": CLEAN.replace(",", " , "),
    "repeated header": CLEAN.replace("wait,5030", HEADER + "wait,5030"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(result, form):
    assert "arning" not in add(result, FORMS[form]).stderr
    assert table(result, "task") == TASKS
    assert table(result, "frame")["render:1"] == (20, 20, 1)


@pytest.mark.parametrize(
    "clock, begin, end",
    [
        ("CLOCK_MONOTONIC", 7035 * MS, 7120 * MS),
        ("RDTSC", 900 + 105 * MS, 900 + 360 * MS),
        ("UTC", "2023-11-14 22:13:20.035", "2023-11-14T23:13:20.12+01:00"),
    ],
)
def test_clocks(result, clock, begin, end):
    add(result, f'name,start_tsc.{clock},end_tsc,pid,tid\n"a, ""b""",{begin},{end},,100\n')
    assert table(result, "task")['a, "b"'] == (5, 85, 1)


def test_importing_again_adds_only_new_rows_and_leaves_the_trace_alone(result):
    trace = (result.path / "trace").read_bytes()
    add(result, CLEAN)
    assert "already" in add(result, FORMS["crlf"], name="copy.csv").stderr
    add(result, CLEAN + "wait,5050000000,5051000000,300,301\n" * 2)
    assert table(result, "task") == {**TASKS, "wait": (0, 66, 4)}
    assert (result.path / "trace").read_bytes() == trace


@pytest.mark.parametrize(
    "row, message",
    [
        ("x,5.01E+09,5030000000,100,100", "'5.01E+09' is not a whole number"),
        ("x,5030000000,5010000000,100,100", "ends before it starts"),
        ("x,5030000000", "no end_tsc"),
        ("x,y,5010000000,5030000000,100,100", "6 cells"),
        ('"x,5010000000,5030000000,100,100', "quote"),
    ],
)
def test_a_bad_row_is_named_and_the_others_are_kept(result, row, message):
    done = add(result, CLEAN.replace("wait,5030", f"\n{row}\nwait,5030").replace("\n", "\r\n"))
    assert "data.csv, line 4: " in done.stderr and message in done.stderr
    assert table(result, "task") == TASKS


@pytest.mark.parametrize(
    "text, message",
    [
        (CLEAN.replace("CLOCK_MONOTONIC_RAW", "QPC"), "line 1: the clock 'QPC'"),
        (CLEAN.replace("_RAW", ""), "nothing from the time of the run"),
        (CLEAN.replace("end_tsc", "stop"), "the header is not"),
        (CLEAN + HEADER.replace("_RAW", ""), "line 6: another header"),
        (HEADER, "no rows"),
    ],
)
def test_a_file_that_cannot_be_placed_changes_nothing(result, text, message):
    before = sorted(result.path.iterdir())
    done = add(result, text, check=False)
    assert done.returncode == 1 and message in done.stderr
    assert sorted(result.path.iterdir()) == before


def test_counters(result):
    text = "tsc.CLOCK_MONOTONIC_RAW;Watts.INST;Sent.COUNT;pid;tid\n5000000000;1,5;10;;\n"
    done = add(result, text + "5050000000;1,234;30;;\n5100000000;2.5;;;\n")
    assert "line 3: the comma in '1,234' is ambiguous" in done.stderr
    assert {"Watts 2 1.5 2 2.5", "Sent 2 10  30 20 400"} <= set(summary_lines(result))


def test_a_file_makes_a_result_of_its_own(attune):
    result = Result(attune, attune.new_result_path())
    for _ in range(2):
        add(result, CLEAN)
        assert table(result, "task") == {"wait": (None, 65, 2), "größe": (None, 20, 1)}
    assert result.summary()["Elapsed Time"] == "0.090000"
    assert not result.summary().get("CPU Time")


def test_a_damaged_import_is_reported_and_can_be_made_again(attune, result):
    add(result, CLEAN)
    [path] = result.path.glob("import-*")
    whole = path.read_bytes()
    for size in [0, *chunk_edges(whole)[:-1], len(whole) - 5]:
        path.write_bytes(whole[:size])
        assert "damaged" in attune.run("report", "-r", result.path).stderr, size
    add(result, CLEAN)
    assert table(result, "task") == TASKS


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program reads the TSC")
def test_every_clock_lines_up_with_the_samples(attune):
    recorded = attune.collect(attune.build("programs/phases.c"))
    for clock in ["CLOCK_MONOTONIC_RAW", "CLOCK_MONOTONIC", "RDTSC", "UTC"]:
        result = Result(attune, shutil.copytree(recorded.path, attune.new_result_path()))
        attune.run("import", f"{clock}.csv", "-r", result.path)
        for row in result.rows("hotspots", "-group-by", "task"):
            truth = recorded.truth.get(row["Task Type"], 0)
            assert float(row["Task Time"]) == pytest.approx(truth, abs=2e-4)
        for name in ["first", "second"]:
            tasks = result.times("task", "-filter", f"function-stack={name}")
            assert tasks[name] > 0.04 and tasks.total() - tasks[name] < 0.0025
        assert result.times("frame-domain")["all"] > 0.14


COLLECTOR = """
echo $AMPLXE_COLLECT_CMD $VTUNE_COLLECT_CMD >> events; echo noise
file=$AMPLXE_DATA_DIR/phases-hostname-$AMPLXE_HOSTNAME.csv
now=$(date -u '+%F %T.%N')
case $AMPLXE_COLLECT_CMD in
start) echo "$now" > began; until [ -e ran ]; do sleep 0.01; done;;
stop) echo name,start_tsc.UTC,end_tsc,pid,tid > "$file"
      echo "job,$(cat began),$now,,$AMPLXE_COLLECT_PID" >> "$file";;
esac
"""


def test_a_custom_collector_follows_the_run_without_holding_it_up(attune):
    steer = f"{attune.executable} command -q -r result1"
    script = "until [ -e began ]; do sleep 0.01; done; "
    script += f"{steer} pause; sleep 0.3; {steer} resume; touch ran"
    result = attune.collect("sh", "-c", script, options=["-custom-collector", COLLECTOR])
    events = (attune.directory / "events").read_text().split()
    assert events[::2] == events[1::2] == ["start", "pause", "resume", "stop"]
    assert "noise" not in result.done.stdout and "Top Tasks" in result.done.stderr
    rows = result.rows("hotspots", "-group-by", "task,process")
    [job] = [row for row in rows if row["Task Type"] == "job"]
    assert (job["Process"], job["Task Count"]) == ("sh", "1") and float(job["Task Time"]) > 0.3
    assert (result.path / "data.0" / f"phases-hostname-{socket.gethostname()}.csv").exists()


def test_a_custom_collector_that_fails_costs_no_samples(attune):
    result = attune.collect("true", options=["-custom-collector", "exit 7"])
    assert "exited with status 7 at start" in result.done.stderr
    assert "Elapsed Time" in result.summary()
