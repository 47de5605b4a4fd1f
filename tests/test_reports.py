"""Reports on results that are written as text, so that every answer is exact."""

import csv
import io
import json
import random
from collections import Counter

import pytest
from traces import Trace, result_from_text

TIMES = "CPU Time{0}|CPU Time:Effective Time{0}|CPU Time:Spin Time{0}|CPU Time:Overhead Time{0}"
DETAILS = "Module|Function (Full)|Source File|Start Address"


def lines(text):
    """An indented block of text, as a report would print it."""
    rows = text.strip("\n").rstrip().split("\n")
    return "".join(row[8:] + "\n" for row in rows)


def barred(result, *arguments):
    return result.report(*arguments, "-csv-delimiter", "|")


def milliseconds(times):
    return {key: round(seconds * 1000, 3) for key, seconds in times.items()}


def folded(result, *options):
    text = result.attune.run("export", "folded", "-r", result.path, *options).stdout
    pairs = [line.rsplit(" ", 1) for line in text.splitlines()]
    assert len(dict(pairs)) == len(pairs)
    return {stack: int(microseconds) / 1000 for stack, microseconds in pairs}


@pytest.fixture
def solver(attune):
    trace = Trace(names={"solve": {"full_name": "solve(int, int)", "linkage_name": "_Z5solveii"}})
    trace.spend(500, "main:3 solve:10+dot:20")
    trace.spend(250, "main:3 solve:11")
    trace.spend(200, "main:4 libc!write:1+inner:2 vmlinux!entry vmlinux!copy")
    trace.spend(50, "[Kernel]", event=0)
    return trace.write(attune)


def test_hotspots_csv(solver):
    assert barred(solver, "hotspots") == lines(
        f"""
        Function|{TIMES.format("")}|{DETAILS}
        dot|0.500000|0.500000|0.0|0.0|app|dot|app.c|0x20
        solve|0.250000|0.250000|0.0|0.0|app|solve(int, int)|app.c|0x20
        write|0.200000|0.200000|0.0|0.0|libc|write|libc.c|0x50
        [Kernel]|0.050000|0.050000|0.0|0.0|[Kernel]|[Kernel]|[Unknown]|0
        """
    )
    assert solver.report("hotspots", "-format", "csv").startswith("Function\tCPU Time\t")


def test_hotspots_text(solver):
    assert solver.report("hotspots", "-limit", "2") == lines(
        """
        Function  CPU Time  Module  Function (Full)  Source File  Start Address
        --------  --------  ------  ---------------  -----------  -------------
        dot         0.500s  app     dot              app.c                 0x20
        solve       0.250s  app     solve(int, int)  app.c                 0x20
        """
    )


def test_o_names_the_output_as_in_export(solver):
    assert solver.report("hotspots", "-o", "out.txt") == ""
    assert (solver.attune.directory / "out.txt").read_text() == solver.report("hotspots")


def test_a_question_mark_lists_groupings_that_work(solver):
    names = solver.attune.run("report", "hotspots", "-group-by=?").stdout.split()
    assert {"function", "source-line", "package"} <= set(names)
    for name in names:
        words = "report", "hotspots", "-r", solver.path, "-group-by", name
        if "record them with `attune collect" not in solver.attune.run(*words, check=False).stderr:
            assert sum(solver.times(name).values()) == pytest.approx(1)


def test_a_missing_search_dir_is_said(solver):
    done = solver.attune.run("report", "-r", solver.path, "-search-dir", "absent")
    assert "Warning: cannot search absent" in done.stderr


def test_hotspots_json(solver):
    report = json.loads(solver.report("hotspots", "-format", "json", "-limit", "1"))
    assert report["columns"][1] == {"name": "CPU Time", "unit": "seconds"}
    assert report["omitted"] == 3
    (row,) = report["rows"]
    assert list(row) == [column["name"] for column in report["columns"]]
    assert list(row.values()) == ["dot", 0.5, 0.5, 0, 0, "app", "dot", "app.c", "0x20"]


def test_top_down(solver):
    assert barred(solver, "top-down") == lines(
        f"""
        Function Stack|{TIMES.format(":Total")}|{TIMES.format(":Self")}|{DETAILS}
        Total|100.0|100.0|||0.0|0.0|0.0|0.0||||
         main|95.0|95.0|||0.0|0.0|0.0|0.0|app|main|app.c|0x10
          solve|75.0|75.0|||0.250000|0.250000|0.0|0.0|app|solve(int, int)|app.c|0x20
           dot|50.0|50.0|||0.500000|0.500000|0.0|0.0|app|dot|app.c|0x20
          write|20.0|20.0|||0.200000|0.200000|0.0|0.0|libc|write|libc.c|0x50
         [Kernel]|5.0|5.0|||0.050000|0.050000|0.0|0.0|[Kernel]|[Kernel]|[Unknown]|0
        """
    )


def test_a_limit_keeps_the_largest_part_of_the_tree(attune):
    trace = Trace().spend(50, "main a").spend(2, "main a small").spend(40, "main b c")
    rows = trace.write(attune).rows("top-down", "-limit", "4")
    assert [row["Function Stack"] for row in rows] == ["Total", " main", "  a", "  b"]


def test_callstacks(attune):
    trace = Trace().spend(10, "main a leaf").spend(30, "main b leaf").spend(5, "main")
    assert barred(trace.write(attune), "callstacks") == lines(
        f"""
        Function|Function Stack|CPU Time|{DETAILS}
        leaf||0.040000|app|leaf|app.c|0x30
        |b|0.030000|app|b|app.c|0x40
        |main|0.0|app|main|app.c|0x10
        |a|0.010000|app|a|app.c|0x20
        |main|0.0|app|main|app.c|0x10
        main||0.005000|app|main|app.c|0x10
        """
    )


def test_gprof_counts_recursion_once(attune):
    trace = Trace().spend(60, "main f f f leaf").spend(30, "main f f").spend(10, "main")
    assert barred(trace.write(attune), "gprof-cc") == lines(
        """
        Index|% CPU Time:Total|CPU Time:Self|CPU Time:Children|Name|Index
        [1]|100.0|0.010000|0.090000|main|[1]
        ||0.0|0.090000|f|[2]
        ||0.030000|0.060000|f|[2]
        ||0.0|0.090000|main|[1]
        [2]|90.0|0.030000|0.060000|f|[2]
        ||0.030000|0.060000|f|[2]
        ||0.060000|0.0|leaf|[3]
        ||0.060000|0.0|f|[2]
        [3]|60.0|0.060000|0.0|leaf|[3]
        """
    )


@pytest.mark.parametrize(
    "stack, plus_one, user_only",
    [
        ("main libc!a+b libc!c vmlinux!d", "main;a", "main"),
        ("libc!clone libc!start work", "work", "work"),
        ("main libc!qsort libc!merge compare", "main;qsort;compare", "main;compare"),
        ("libc!exit+run vmlinux!d", "exit;d", "exit;d"),
        ("[Truncated] libc!a libc!b", "[Truncated];a;b", "[Truncated];a;b"),
        ("[Truncated] libc!a work", "[Truncated];work", "[Truncated];work"),
        ("main [Unknown] libc!a libc!b", "main;[Unknown];a", "main;[Unknown]"),
        ("main+helper libc!a", "main;helper;a", "main;helper"),
    ],
)
def test_call_stack_modes(attune, stack, plus_one, user_only):
    result = Trace().spend(1, stack).write(attune)
    every_frame = ";".join(word.split("!")[-1] for word in stack.split()).replace("+", ";")
    assert folded(result) == {every_frame: 1}
    assert folded(result, "-call-stack-mode", "user-plus-one") == {plus_one: 1}
    assert folded(result, "-call-stack-mode", "user-only") == {user_only: 1}
    assert list(result.times()) == [plus_one.split(";")[-1]]


def test_the_result_gives_the_default_modes(attune):
    trace = Trace().spend(1, "main+helper libc!read")
    trace.add("property", key="call-stack-mode", value="user-only")
    result = trace.add("property", key="inline-mode", value="off").write(attune)
    assert list(result.times()) == ["main"]
    assert list(result.times("function", "-inline-mode", "on")) == ["helper"]
    assert list(result.times("function", "-call-stack-mode", "all")) == ["read"]
    assert folded(result) == {"main;helper;read": 1}


def test_a_line_follows_the_frame_that_is_shown(solver):
    def by_line(*options):
        rows = solver.rows("hotspots", "-group-by", "source-line", *options)
        assert list(rows[0])[:3] == ["Source File", "Source Line", "CPU Time"]
        return [f"{row['Source File']}:{row['Source Line']}" for row in rows]

    assert by_line() == ["app.c:20", "app.c:11", "libc.c:1", "[Unknown]:[Unknown]"]
    assert by_line("-inline-mode", "off")[0] == "app.c:10"
    assert by_line("-call-stack-mode", "user-only")[2] == "app.c:4"


@pytest.fixture
def spread(attune):
    """Two processes on three CPUs, with a function of one name in two modules."""
    trace = Trace(names={"f": {"linkage_name": "_Z1fv"}})
    trace.add("property", key="cpu-cores", value="0:0:0 1:0:0 2:1:0")
    trace.add("thread", id=2, process=1, tid=101, name="worker")
    trace.add("process", id=2, pid=200, name="child").add("thread", id=3, process=2, tid=200)
    trace.add("thread", id=3, process=2, tid=200, name="renamed")
    trace.spend(1, "f:1").spend(2, "lib!f:1", thread=2, cpu=1).spend(4, "g:2", thread=3, cpu=2)
    return trace.write(attune)


@pytest.mark.parametrize(
    "grouping, title, expected",
    [
        ("function", "Function", [("g", 4), ("f", 2), ("f", 1)]),
        ("function-only", "Function", [("g", 4), ("f", 3)]),
        ("function-mangled", "Function", [("g", 4), ("_Z1fv", 2), ("_Z1fv", 1)]),
        ("source-function", "Source Function", [("g", 4), ("f", 2), ("f", 1)]),
        ("function-start-address", "Start Address", [("0x30", 4), ("0x20", 2), ("0x10", 1)]),
        ("address", "Code Location", [("0x30", 4), ("0x20", 2), ("0x10", 1)]),
        ("module", "Module", [("app", 5), ("lib", 2)]),
        ("module-path", "Module Path", [("/nowhere/app", 5), ("/nowhere/lib", 2)]),
        ("source-file", "Source File", [("app.c", 5), ("lib.c", 2)]),
        ("source-file-path", "Source File Path", [("/nowhere/app.c", 5), ("/nowhere/lib.c", 2)]),
        ("process", "Process", [("child", 4), ("app", 3)]),
        ("process-id", "PID", [("200", 4), ("100", 3)]),
        (
            "thread",
            "Thread",
            [("renamed (TID: 200)", 4), ("worker (TID: 101)", 2), ("app (TID: 100)", 1)],
        ),
        ("thread-id", "TID", [("200", 4), ("101", 2), ("100", 1)]),
        ("cpuid", "Logical Core", [("2", 4), ("1", 2), ("0", 1)]),
        ("core", "Physical Core", [("1", 4), ("0", 3)]),
        ("package", "Package", [("1", 4), ("0", 3)]),
    ],
)
def test_groupings(spread, grouping, title, expected):
    rows = spread.rows("hotspots", "-group-by", grouping)
    assert next(iter(rows[0])) == title
    assert [(row[title], round(float(row["CPU Time"]) * 1000)) for row in rows] == expected


def test_several_groupings(spread):
    text = barred(spread, "hotspots", "-group-by", "process,module,function")
    assert text.startswith("Process|Module|Function|CPU Time|")
    assert text.count("|Module|") == 1
    assert "\napp|lib|f|0.002000|" in text
    assert text == barred(spread, "hotspots", "-group-by", "process", "-group-by=module,function")


def test_top_down_by_process(spread):
    rows = spread.rows("top-down", "-group-by", "process")
    names = [row["Function Stack"] for row in rows]
    assert names == ["Total", " child", "  g", " app", "  f", "  f"]


def test_top_down_by_module_joins_calls_within_one(attune):
    result = Trace().spend(1, "main a lib!b lib!c back").write(attune)
    rows = result.rows("top-down", "-group-by", "module")
    assert [row["Module Stack"] for row in rows] == ["Total", " app", "  lib", "   app"]


def test_reports_agree_with_counting_by_hand(attune):
    generator, trace, stacks = random.Random(7), Trace(), Counter()
    for _ in range(400):
        stack = tuple(generator.choices("abcde", k=generator.randint(1, 7)))
        weight = generator.randint(1, 9)
        stacks[stack] += weight
        trace.spend(weight, " ".join(f"{name}:{generator.randint(1, 3)}" for name in stack))
    result = trace.write(attune)
    own, inclusive, calls = Counter(), Counter(), Counter()
    for stack, weight in stacks.items():
        own[stack[-1]] += weight
        inclusive.update(dict.fromkeys(stack, weight))
        calls.update(dict.fromkeys(zip(stack, stack[1:]), weight))

    assert folded(result) == {";".join(stack): weight for stack, weight in stacks.items()}
    assert milliseconds(result.times()) == own

    path, from_tree = [], Counter()
    for row in json.loads(result.report("top-down", "-format", "json"))["rows"][1:]:
        path[row["depth"] - 1 :] = [row["Function Stack"]]
        below = sum(weight for stack, weight in stacks.items() if list(stack[: len(path)]) == path)
        assert row["CPU Time:Total"] == pytest.approx(100 * below / sum(stacks.values()))
        from_tree[tuple(path)] += round(row["CPU Time:Self"] * 1000)
    assert +from_tree == stacks

    function, seen = None, Counter()
    for row in json.loads(result.report("gprof-cc", "-format", "json"))["rows"]:
        total = round((row["CPU Time:Self"] + row["CPU Time:Children"]) * 1000)
        function = None if row["starts_block"] else function
        if row["depth"] == 0:
            function = row["Name"]
            assert total == inclusive[function]
        elif function:
            seen[function, row["Name"]] = total
    assert seen == calls


def test_very_deep_stacks(attune):
    depth = 30_000
    result = Trace().spend(1, "main" + " f" * depth).write(attune)
    assert folded(result) == {"main" + ";f" * depth: 1}
    assert len(result.rows("callstacks")) == depth + 1
    assert result.report("top-down", "-report-width", "60").count("\n") == depth + 4
    assert [row["% CPU Time:Total"] for row in result.rows("gprof-cc")].count("100.0") == 2


def test_weights_count_and_not_samples(attune):
    result = Trace().spend(10, "often", samples=100).spend(30, "seldom").write(attune)
    assert milliseconds(result.times()) == {"seldom": 30, "often": 10}


@pytest.mark.parametrize("name", ["summary", "hotspots", "top-down", "callstacks", "gprof-cc"])
def test_an_empty_result(attune, name):
    result = result_from_text(attune, "end")
    assert result.report(name) and result.report(name, "-format", "csv")
    assert json.loads(result.report(name, "-format", "json"))


AWKWARD_NAMES = [
    b"=cmd|' /C calc'!A0",
    b"+1",
    b"-1",
    b"@SUM(1)",
    b"f<1,=2>",
    b'say "hi", twice',
    b"two\nlines\tand;more",
    b"\x1b]0;title\x07\x1b[2J\xc2\x9b",
    b"not \xff UTF-8",
    "\u202egnp.exe".encode(),
]


@pytest.fixture
def awkward(attune):
    trace = Trace(names={f"f{i}": {"name": name} for i, name in enumerate(AWKWARD_NAMES)})
    for i in range(len(AWKWARD_NAMES)):
        trace.spend(100 - i, f"main f{i}")
    return trace.write(attune)


def test_names_stay_text_in_csv(awkward):
    text = awkward.report("hotspots", "-csv-delimiter", "comma")
    rows = list(csv.reader(io.StringIO(text)))
    assert {len(row) for row in rows} == {9}
    assert [row[0] for row in rows[1:]] == [
        "'=cmd|' /C calc'!A0",
        "'+1",
        "'-1",
        "'@SUM(1)",
        "f<1,=2>",
        'say "hi", twice',
        r"two\nlines\tand;more",
        r"\x1b]0;title\x07\x1b[2J\u009b",
        r"not \xff UTF-8",
        r"\u202egnp.exe",
    ]
    tree = awkward.report("top-down", "-csv-delimiter", "comma")
    assert '\n  "say ""hi"", twice",' in tree
    cells = [cell.strip() for row in csv.reader(io.StringIO(tree)) for cell in row]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


@pytest.mark.parametrize("name", ["summary", "hotspots", "top-down", "callstacks", "gprof-cc"])
@pytest.mark.parametrize("form", ["text", "csv", "json"])
def test_no_name_acts_on_a_terminal(awkward, name, form):
    text = awkward.report(name, "-format", form, "-limit", "0")
    assert "title" in text
    assert text.replace("\n", "").replace("\t", "").isprintable()


def test_names_survive_in_json(awkward):
    rows = json.loads(awkward.report("hotspots", "-format", "json"))["rows"]
    expected = [name.decode(errors="backslashreplace") for name in AWKWARD_NAMES]
    assert [row["Function"] for row in rows] == expected


def test_names_cannot_break_folded_stacks(awkward):
    stacks = folded(awkward)
    assert [stack.count(";") for stack in stacks] == [1] * len(AWKWARD_NAMES)
    assert stacks[r"main;two\nlines\tand:more"] == 94


def test_output_to_a_file(solver, attune):
    assert solver.report("hotspots", "-report-output", "out.txt") == ""
    assert (attune.directory / "out.txt").read_text() == solver.report("hotspots")
    attune.run("export", "folded", "-r", solver.path, "-o", "out.folded")
    assert "main;solve;dot 500000\n" in (attune.directory / "out.folded").read_text()


def test_output_never_replaces_the_result(solver, attune):
    before = solver.report("hotspots")
    done = attune.run("export", "folded", "-o", solver.path / "trace", check=False)
    assert done.returncode == 2 and "is a part of the result" in done.stderr
    assert solver.report("hotspots") == before


def test_a_full_disk_is_an_error(solver, attune):
    done = attune.run("report", "-report-output", "/dev/full", check=False)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_the_newest_result_is_named(solver, attune):
    newest = Trace().spend(1, "newer").write(attune)
    done = attune.run("report", "hotspots")
    assert "newer" in done.stdout and newest.path.name in done.stderr


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("hotspots -group-by modle", "did you mean 'module'"),
        ("hotspots -group-by function,", "there is no grouping ''"),
        ("hotspots -limit -1", "whole number"),
        ("hotspots -report-width wide", "whole number"),
        ('hotspots -csv-delimiter "', "cannot be empty, a quote"),
        ("summary -report-knob show-isues=false", "did you mean 'show-issues'"),
        ("top-down -group-by module,function", "cannot group by both"),
        ("gprof-cc -group-by thread", "cannot group by thread"),
    ],
)
def test_usage_errors(solver, attune, arguments, complaint):
    done = attune.run("report", *arguments.split(), check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


@pytest.mark.parametrize("event, expected", [(0, {"cc": 0.011}), (1, {"cc": 0.010, "sh": 0.001})])
def test_a_child_is_its_parents_program_only_if_sampled_as_such(attune, event, expected):
    trace = Trace().add("process", id=2, pid=7, name="sh").add("process", id=3, pid=7, name="cc")
    trace.add("thread", id=2, process=2, tid=7, name="sh")
    trace.add("thread", id=3, process=3, tid=7, name="cc", continues=2)
    trace.spend(1, "[Kernel]", thread=2, event=event, count=event).spend(10, "main", thread=3)
    assert trace.write(attune).times("process") == expected
