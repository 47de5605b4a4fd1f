"""The command line as people and scripts meet it. unit/cli covers the grammar word by word."""

import os
import re
import shlex
import signal
import subprocess

import pytest
from harness import ATTUNE, OUR_VARIABLES, TESTS, Result, run
from terminal import on_terminal

MATRIX = ATTUNE.parent / "samples" / "matrix" / "matrix"


def listed(text, heading):
    """The first words of the entries under a heading of the help."""
    section = text.split(f"{heading}:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (?:-\w, )?(\S+)", section, re.MULTILINE)


def left_behind(attune):
    return sorted(path.name for path in attune.directory.iterdir())


def test_help_explains_every_action_and_type(attune):
    overview = attune.run().stdout
    assert overview == attune.run("help").stdout == attune.run("--help").stdout
    actions = listed(overview, "Actions")
    assert {"collect", "report", "export", "finalize", "help", "version"} <= set(actions)
    for action in actions:
        text = attune.run("help", action).stdout
        assert text.startswith(f"Usage: attune {action} ")
        assert text == attune.run(action, "-help").stdout == attune.run("-h", action).stdout
        for choice in listed(text, "is one of") if "is one of" in text else []:
            assert attune.run("help", action, choice).stdout.startswith(
                f"Usage: attune {action} {choice} "
            )


def test_the_manual_names_every_option_and_knob_of_collect(attune):
    pages = "command-line.md", "analyses/hotspots.md"
    manual = "".join((TESTS.parent / "docs" / page).read_text() for page in pages)
    text = attune.run("help", "collect", "hotspots").stdout
    knobs = listed(text, "NAME=VALUE")
    assert knobs == [
        "sampling-mode",
        "sampling-interval",
        "enable-stack-collection",
        "stack-size",
        "trace-runtimes",
        "collection-detail",
        "enable-call-counts",
        "count-calls",
        "analyze-openmp",
    ]
    for name in knobs + listed(text, "Options"):
        assert name in manual


def test_help_fits_the_terminal_and_obeys_no_color(attune):
    assert "\033[" in on_terminal(attune, "help", "collect")
    text = on_terminal(attune, "help", "collect", "hotspots", columns=64, NO_COLOR="1")
    assert "\033" not in text
    assert max(map(len, text.split("Examples:")[0].splitlines()[1:])) <= 64


@pytest.mark.parametrize("word", ["version", "-version", "--version", "-V"])
def test_version(attune, word):
    assert re.fullmatch(r"Attune \d+\.\d+\.\d+\n", attune.run(word).stdout)


@pytest.mark.parametrize(
    "line, reason",
    [
        ("colect", "did you mean 'collect'?"),
        ("help colect", "did you mean 'collect'?"),
        ("help collect hotpsots", "did you mean 'hotspots'?"),
        ("-collect-with runas true", "did you mean 'runsa'?"),
        ("record true", "did you mean 'collect'?"),
        ("hotspots true", "did you mean `collect hotspots` or `report hotspots`?"),
        ("top-down", "did you mean `report top-down`?"),
        ("-collect hotspots", "no program"),
        ("-collect hotspots -knob smapling-mode=sw true", "did you mean 'sampling-mode'?"),
        ("-collect hotspots -knob sampling-mode true", "auto|sw|hw"),
        ("-collect hotspots -knob sampling-interval=0 true", "0.01 to 1000 ms"),
        ("-collect hotspots -knob sampling-interval=nan true", "0.01 to 1000 ms"),
        ("-collect hotspots -knob sampling-interval=1,5 true", "0.01 to 1000 ms"),
        ("-collect hotspots -knob stack-size=-1 true", "bytes"),
        ("-collect hotspots -knob stack-size=0.5 true", "bytes"),
        ("-collect hotspots -knob enable-stack-collection=2 true", "true|false"),
        ("-collect hotspots -r= true", "name is empty"),
    ],
)
def test_a_mistake_exits_with_2_and_leaves_nothing(attune, line, reason):
    done = attune.run(*line.split(), check=False)
    assert (done.returncode, done.stdout, left_behind(attune)) == (2, "", [])
    assert re.fullmatch("attune: Error: .*\nattune: Hint: .*\n", done.stderr)
    assert reason in done.stderr


def test_messages_are_escaped(attune):
    assert "'a\\x1b[2J\\nb'" in attune.run("a\033[2J\nb", check=False).stderr


def test_a_failed_write_is_an_error(attune):
    with open("/dev/full", "w") as full:
        done = attune.run(
            "help", check=False, capture_output=False, stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 1 and "No space left" in done.stderr
    done = attune.run("help", check=False, preexec_fn=lambda: os.close(1))
    assert done.returncode == 1 and "cannot write to standard output" in done.stderr


@pytest.fixture
def unread_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("ignores_sigpipe, status", [(False, -signal.SIGPIPE), (True, 1)])
def test_a_reader_that_leaves_ends_the_output_quietly(attune, unread_pipe, ignores_sigpipe, status):
    streams = dict(capture_output=False, stdout=unread_pipe, stderr=subprocess.PIPE)
    done = attune.run("help", check=False, restore_signals=not ignores_sigpipe, **streams)
    assert (done.returncode, done.stderr) == (status, "")


def test_a_recording_outlives_the_reader_of_its_messages(attune, unread_pipe):
    result = attune.collect(
        "true", options=["-trace-mpi"], capture_output=False, stderr=unread_pipe
    )
    assert (result.path / "symbols").exists()


@pytest.mark.parametrize(
    "line, path",
    [
        ("-collect hotspots -knob sampling-mode=sw -r r_hs -- ./app", "r_hs"),
        ("--collect=hotspots --result-dir=DIR --return-app-exitcode -- env ./app", "DIR"),
        ("-collect hotspot -r r@@@{at}_knl -- ./app", "r000hs_knl"),
        (
            "-collect hotspots -finalization-mode=full -result-dir=./out/spawn-r@@@{at} -- ./app",
            "out/spawn-r000hs",
        ),
        ("-collect hotspots -result-dir DIR -quiet ./app ARG", "DIR"),
        ("-finalization-mode=deferred -collect hotspots -r DIR ./app", "DIR"),
        ("-collect hotspots -r DIR -finalization-mode=none -trace-mpi -- ./app", "DIR"),
        (
            "-collect hotspots -knob sampling-mode=hw -knob enable-stack-collection=true ./app",
            "r000hs",
        ),
        ("-collect advanced-hotspots -knob collection-detail=stack-and-callcount ./app", "r000hs"),
        ("-collect hotspots -user-data-dir D -result-dir NAME/ -search-dir=. ./app", "D/NAME"),
    ],
)
def test_vtune_scripts_run_as_written(attune, line, path):
    attune.need_perf_events()
    (attune.directory / "app").symlink_to("/bin/echo")
    assert attune.run(*shlex.split(line)).stdout == ("ARG\n" if "ARG" in line else "\n")
    assert "Elapsed Time" in Result(attune, path).report("summary")


def test_standard_input_and_output_belong_to_the_target(attune):
    done = attune.run("collect", "--", "cat", input="mine\n")
    assert done.stdout == "mine\n"
    order = "Collection started.*Collection stopped.*Using result path `r000hs'.*Elapsed Time"
    assert re.search(order, done.stderr, re.DOTALL)
    assert "\033" not in done.stderr and "\r" not in done.stderr


def test_quiet_and_verbose(attune):
    def said(*options):
        return attune.collect(
            "true", options=["-no-summary", "-mrte-mode=auto", *options]
        ).done.stderr

    assert said().count("-mrte-mode has no effect") == 1
    assert "Finalized in" not in said() and "Finalized in" in said("-verbose")
    assert said("-quiet") == ""


def test_progress_shows_on_a_terminal_and_leaves_the_cursor_alone(attune):
    text = on_terminal(
        attune, "collect", "-no-summary", "--", "sh", "-c", "printf 'Name? '; sleep 1"
    )
    assert re.search(r"attune: \d+ s, \d+ samples", text)
    rest = re.sub("\0337.*?\0338", "", text)
    assert "Name? " in rest and "\033" not in rest and not re.search("\r(?!\n)", rest)


@pytest.mark.parametrize(
    "script, options, status",
    [("exit 7", [], 7), ("kill -TERM $$", [], 143), ("exit 7", ["-no-return-app-exitcode"], 0)],
)
def test_the_exit_status_is_the_targets(attune, script, options, status):
    done = attune.collect("sh", "-c", script, options=options, check=False).done
    assert done.returncode == status and "Elapsed Time" in done.stderr


@pytest.mark.parametrize("target, status", [("./absent", 127), ("/etc/passwd", 126)])
def test_a_target_that_never_ran_leaves_no_result(attune, target, status):
    done = attune.run("collect", "--", target, check=False)
    assert (done.returncode, left_behind(attune)) == (status, [])
    assert target in done.stderr and "Collection started" not in done.stderr


@pytest.mark.parametrize("closed", [(), (0,), (2,), (0, 1, 2)], ids=str)
def test_the_target_inherits_what_it_would_without_attune(attune, closed):
    def prepare():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN if closed == (0,) else signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        for fd in closed:
            os.close(fd)

    program = attune.build("programs/inherited.c")
    run(program, attune.directory / "alone", preexec_fn=prepare)
    result = attune.collect(program, "profiled", preexec_fn=prepare)
    alone, profiled = ((attune.directory / name).read_text() for name in ("alone", "profiled"))
    ours = rf"variable ({'|'.join(OUR_VARIABLES)})=.*\n"
    assert re.sub(ours, "", profiled) == re.sub(ours, "", alone)
    assert b"attune: " not in (result.path / "trace").read_bytes()


def test_the_working_directory_is_the_targets_alone(attune):
    done = attune.run("collect", "-app-working-dir", "/", "--", "pwd")
    assert (done.stdout, left_behind(attune)) == ("/\n", ["r000hs"])


@pytest.mark.parametrize("option", ["-finalization-mode=deferred", "-no-auto-finalize"])
def test_finalizing_can_wait_for_the_first_report(attune, option):
    result = attune.collect(MATRIX, "naive", 300, 1, options=[option])
    assert "Elapsed Time" not in result.done.stderr and not (result.path / "symbols").exists()
    assert result.times().most_common(1)[0][0] == "multiply_naive"


def test_modes_given_to_collect_are_the_defaults_of_reports(attune):
    result = attune.collect(MATRIX, "interchanged", 500, 1, options=["-inline-mode=off"])
    assert "add_scaled" not in result.times()
    assert "add_scaled" in result.times("function", "-inline-mode=on")


def test_without_a_name_the_newest_result_is_taken_and_named(attune):
    for _ in range(2):
        attune.run("collect", "-user-data-dir", "kept", "--", "true")
    assert "kept/r001hs" in attune.run("report", "-user-data-dir", "kept").stderr
    done = attune.run("report", check=False)
    assert done.returncode == 1 and "there is no result" in done.stderr


@pytest.mark.parametrize("variant", ["naive", "interchanged", "blocked", "vectorised"])
def test_the_matrix_sample_is_right_at_awkward_sizes(variant):
    for size, threads in [(1, 2), (67, 3), (259, 1)]:
        assert "the product is right" in run(MATRIX, variant, size, threads).stdout
