"""-format editor: `file:line: message`, which an editor steps through."""

import json
import re
import shlex

import pytest
from harness import need, run
from traces import Trace

SOURCE = "/nowhere/app.c"
STARTS = {"main": {"line": 2}, "solve": {"line": 8}, "work": {"line": 20}}


def write_solver(attune, solve_ms=400):
    trace = Trace(STARTS)
    trace.spend(solve_ms, "main:3 solve:10", samples=400)
    trace.spend(50, "main:4 work:21+dot:30", samples=50)
    return trace.spend(50, "main:5 [Kernel]", samples=50).write(attune)


def lines_of(result, *arguments):
    return result.report(*arguments, "-format", "editor").replace(SOURCE, "").splitlines()


def places_in_vim(directory, text):
    """What the quickfix list makes of each line, with Vim's own patterns."""
    need("vim")
    (directory / "errors").write_text(text)
    entries = "map(getqflist(), {_, entry -> [bufname(entry.bufnr), entry.lnum, entry.valid]})"
    script = ["-c", "cgetfile errors", "-c", f"call writefile([json_encode({entries})], 'list')"]
    run("vim", "--clean", "-es", *script, "-c", "qa!", cwd=directory)
    return [tuple(entry) for entry in json.loads((directory / "list").read_text())]


@pytest.mark.parametrize(
    "arguments, lines",
    [
        # `dot` has no line of its own beginning, so it gets that of a sample.
        ("hotspots", [":8: 80.0% solve (CPU Time 0.400s)", ":30: 10.0% dot (CPU Time 0.050s)"]),
        ("hotspots -group-by source-line -limit 1", [":10: 80.0% (CPU Time 0.400s)"]),
        ("hotspots -group-by source-file", [":1: 90.0% (CPU Time 0.450s)"]),
        (
            "hotspots -group-by thread-id,function,source-line -limit 1 -column module",
            [":10: 80.0% TID 100, solve (Module app)"],
        ),
        (
            "hotspots -inline-mode off -sort-asc function -column 'CPU Time:Self'",
            [":8: 80.0% solve (CPU Time 0.400s)", ":20: 10.0% work (CPU Time 0.050s)"],
        ),
        ("hotspots -group-by callstack -limit 1", [":8: 80.0% main > solve (CPU Time 0.400s)"]),
        (
            "top-down -limit 3",
            [":2: 100.0% main", ":8: . 80.0% solve (CPU Time Self 0.400s)"],
        ),
        (
            "callstacks -limit 1",
            [":8: 80.0% solve (CPU Time 0.400s)", ":2: . 80.0% main (CPU Time 0.400s)"],
        ),
        (
            "gprof-cc -limit 1",
            [
                ":2: 100.0% main (CPU Time Children 0.500s)",
                ":8: . solve (CPU Time Self 0.400s)",
                ":20: . work (CPU Time Children 0.050s)",
            ],
        ),
        (
            "hotspots -source-object function=main",
            [
                ":3: 80.0% (CPU Time Total 0.400s)",
                ":4: 10.0% (CPU Time Total 0.050s)",
                ":5: 10.0% (CPU Time Total 0.050s)",
            ],
        ),
    ],
)
def test_each_report_leads_to_its_places(attune, arguments, lines):
    assert lines_of(write_solver(attune), *shlex.split(arguments)) == lines


def test_rows_without_a_line_are_accounted_for(attune):
    done = attune.run("report", "hotspots", "-format", "editor", "-r", write_solver(attune).path)
    assert "1 row, with 10.0%, has no source line and is left out." in done.stderr


def test_a_comparison_leads_into_the_last_result(attune):
    before = write_solver(attune)
    after = Trace({"solve": {"line": 9}}).spend(800, "main:3 solve:11", samples=800).write(attune)
    for name in "hotspots", "scaling":
        first = lines_of(after, name, "-r", before.path)[0]
        assert first.startswith(":9: ") and "Result 2 CPU Time 0.800s" in first


def test_waits_lead_to_the_object_and_to_who_held_it(attune):
    trace = Trace(STARTS).has("waits", "switches,hooks").spend(10, "main:3")
    trace.sync_object("queue", address=0x1000, stack=trace.stack("main:4 libc!mutex_init:99"))
    result = trace.wait(90, "main:5 libc!lock:7", on="queue", blocker="work:22").write(attune)
    for grouping, start in [
        ("sync-object", ":4: 100.0% Mutex queue"),
        ("blocker", ":20: 100.0% work"),
        ("blocker-line", ":22: 100.0% (Wait Time 0.090s"),
    ]:
        assert lines_of(result, "hotspots", "-group-by", grouping)[0].startswith(start)


def test_memory_leads_to_the_allocation_and_to_the_access(attune):
    trace = Trace(STARTS)
    block = trace.memory_object(frames="main:4 xmalloc:40")
    result = trace.touch(100, "main:5 solve:12 libc!memcpy:77", block, samples=10).write(attune)
    assert lines_of(result, "hotspots", "-group-by", "memory-object")[0].startswith(":4: ")
    assert lines_of(result, "hotspots", "-group-by", "memory-access")[0].startswith(":12: ")


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("summary", "the summary report has no places"),
        ("timeline", "the timeline report has no places"),
        ("hotspots -group-by thread", "-group-by thread,function"),
        ("top-down -group-by module", "rows by module have no place"),
    ],
)
def test_rows_that_are_not_of_code_are_refused(attune, arguments, complaint):
    options = "-format", "editor", "-r", write_solver(attune).path
    done = attune.run("report", *arguments.split(), *options, check=False)
    assert (done.returncode, done.stdout) == (2, "") and complaint in done.stderr


def test_code_without_lines_is_an_error(attune):
    result = Trace().spend(10, "main solve").write(attune)
    done = attune.run("report", "hotspots", "-format", "editor", "-r", result.path, check=False)
    assert (done.returncode, done.stdout) == (1, "") and "compile with -g" in done.stderr


def test_names_lead_nowhere_else(attune):
    names = [
        "a\nother.c:1: forged",
        "a\rother.c:1: forged",
        "other.c:1:2: forged",
        "other.c:1:2:: forged",
        "other.c(1): forged",
        '"other.c" at 1: forged',
        "\x1b[2Kother.c|1| forged",
        "std::__cxx11::string",
    ]
    trace = Trace({f"f{i}": {"name": name, "line": 100 + i} for i, name in enumerate(names)})
    for i in range(len(names)):
        trace.spend(100 - i, f"f{i}:200")
    text = trace.write(attune).report("hotspots", "-format", "editor")
    assert re.fullmatch(rf"({SOURCE}:1\d\d: [ -~]*\n){{{len(names)}}}", text)
    assert "std::__cxx11::string" in text
    assert places_in_vim(attune.directory, text) == [
        (SOURCE, 100 + i, 1) for i in range(len(names))
    ]


def test_vim_goes_to_the_hot_code_of_a_real_program(attune):
    source = attune.directory / "my app.c"
    source.write_text(
        "#include <time.h>\n"
        "static volatile double sum;\n"
        "int main(void) {\n"
        "    while (clock() < CLOCKS_PER_SEC / 10)\n"
        '        for (int i = 0; i < 999999; i++) sum += i; /* "other.c" 1: not there */\n'
        "}\n"
    )
    result = attune.collect(attune.build(source))
    for options, line in [
        ("", 3),
        ("-group-by source-line", 5),
        ("-group-by loop", 5),
        ("-source-object function=main", 5),
        ("-source-object function=main -group-by address", 5),
    ]:
        text = result.report("hotspots", *options.split(), "-limit", "1", "-format", "editor")
        (place,) = places_in_vim(attune.directory, text)
        assert (attune.directory / place[0], *place[1:]) == (source, line, 1), text
