"""Reports as a terminal shows them."""

import errno
import fcntl
import os
import re
import struct
import subprocess
import termios
import unicodedata

import pytest
from harness import TIMEOUT_S
from traces import Trace

VECTOR = "std::vector<std::pair<std::basic_string<char, std::char_traits<char>>, long>>"
NAMES = {
    "huge": {"name": f"std::map<{VECTOR}, {VECTOR}>::_M_insert_unique"},
    "wide": {"name": "計算" * 40},
}


def on_terminal(result, columns, *arguments, **environment):
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    command = result.attune.command("report", *arguments, "-r", result.path)
    environment = {"TERM": "xterm", "LANG": "C.UTF-8", **environment}
    with subprocess.Popen(command, stdout=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        try:
            while data := os.read(ours, 1 << 16):
                shown += data
        except OSError as error:  # how a terminal says that its last writer is gone
            assert error.errno == errno.EIO
        os.close(ours)
        assert process.wait(TIMEOUT_S) == 0
    return shown.decode().replace("\r\n", "\n")


def plain(text):
    return re.sub("\x1b\\[[0-9;]*m", "", text)


def cells(line):
    return sum(1 + (unicodedata.east_asian_width(character) == "W") for character in line)


@pytest.fixture
def result(attune):
    trace = Trace(names=NAMES).spend(500, "main a huge").spend(300, "main a library!wide")
    for depth in range(60):
        trace.spend(1, "main" + " fork" * depth + " leaf")
    return trace.write(attune)


@pytest.mark.parametrize("name", ["summary", "hotspots", "top-down", "callstacks", "gprof-cc"])
def test_text_fits(result, name):
    for columns in [50, 80, 133]:
        shown = plain(on_terminal(result, columns, name))
        fitted = result.report(name, "-report-width", columns)
        lines = (shown + fitted).splitlines()
        assert max(cells(line) for line in lines if "Next Step: " not in line) <= columns


def test_a_command_is_not_broken(result):
    assert f"attune report top-down -r {result.path}\n" in plain(on_terminal(result, 30, "summary"))


def test_a_terminal_hears_once_that_a_result_is_cut(attune, capfd):
    result = Trace().spend(5, "main").write(attune, end=False)
    for name in ("summary", "hotspots"):
        assert (on_terminal(result, 200, name) + capfd.readouterr().err).count("cut short") == 1


def test_long_names_keep_their_end_and_columns_line_up(result):
    rows = plain(on_terminal(result, 80, "hotspots")).splitlines()[2:5]
    assert rows[0].startswith("std::map<…>::_M_insert_unique ")
    assert len({cells(row[: row.index("%")]) for row in rows}) == 1


def test_only_a_terminal_gets_colour_bars_and_short_names(result):
    shown, piped = on_terminal(result, 80, "hotspots"), result.report("hotspots")
    assert "\x1b[" in shown and "█" in shown and "Function (Full)" not in shown
    assert "\x1b[" not in piped and "█" not in piped and NAMES["huge"]["name"] in piped
    assert "\x1b[" not in on_terminal(result, 80, "hotspots", NO_COLOR="1")


def test_a_tree_steps_right_only_where_it_forks(attune):
    trace = Trace().spend(5, "main run a deep").spend(3, "main run b c").spend(2, "main run b d")
    result = trace.spend(1, "main run b").write(attune)

    def tree(**environment):
        rows = plain(on_terminal(result, 80, "top-down", **environment)).splitlines()[2:]
        return [re.split(r" +\d", row)[0] for row in rows]

    assert tree() == ["Total", "↳ main", "↳ run", "├ b", "│ ├ c", "│ └ d", "└ a", "  ↳ deep"]
    assert all(row.isascii() for row in tree(LANG="C"))


def test_a_terminal_is_told_what_it_does_not_show(result):
    assert "more; -limit 0 shows all" in on_terminal(result, 80, "top-down")
    assert "shows all" not in on_terminal(result, 80, "top-down", "-limit", "0")
    assert re.search(r"\[57 more\] +0.057s", plain(on_terminal(result, 80, "callstacks")))
    assert "more]" not in result.report("callstacks")


@pytest.mark.parametrize("options", [[], ["-report-knob", "column-by=System"]])
def test_a_timeline_with_many_gauges_goes_on_below(attune, options):
    trace, names = Trace(), [f"Gauge number {letter}" for letter in "ABCDEFGHIJKL"]
    for name in names:
        trace.gauge("System", name, 1024)
    shown = plain(on_terminal(trace.spend(100, "main").write(attune), 80, "timeline", *options))
    assert max(map(cells, shown.splitlines())) <= 80
    assert [shown.count(name) for name in names] == [1] * len(names)
    assert shown.count("1.0 KB") == 30 * len(names)
    assert ("CPU Use" in shown) == (not options)
    assert all("Gauge" in line or "CPU Time" in line for line in re.findall("Bin .*", shown))
