"""Filters, columns and sorting, on results that are written as text."""

import random

import pytest
from traces import Trace


def ms(result, *options, by="function"):
    return {name: round(time * 1000, 3) for name, time in result.times(by, *options).items()}


def table(result, *arguments):
    return result.report(*arguments, "-csv-delimiter", "|").splitlines()


def attempt(result, *arguments):
    return result.attune.run("report", *arguments, "-r", result.path, check=False)


@pytest.fixture
def solver(attune):
    """One second, in the order of these lines."""
    trace = Trace(names={"solve": {"full_name": "solve(int, int)"}})
    trace.add("property", key="logical-cpus", value="2")
    trace.add("property", key="physical-cores", value="2")
    trace.add("thread", id=2, process=1, tid=123, name="worker")
    trace.spend(400, "main:3 solve:10+dot:20", samples=4)
    trace.spend(250, "main:3 solve:11", samples=5)
    trace.spend(200, "main:4 libc!write:1 vmlinux!copy", samples=20)
    trace.spend(150, "work:7 solve:11", thread=2, cpu=1)
    return trace.write(attune)


@pytest.mark.parametrize(
    "filters, expected",
    [
        (["function=solve"], {"solve": 400}),
        (["function=solve(int, int)"], {"solve": 400}),
        (["Function (Full)=solve(int, int)"], {"solve": 400}),
        (["function=dot", "Function=write"], {"dot": 400, "write": 200}),
        (["function!=dot", "function != write"], {"solve": 400}),
        (["module=libc"], {"write": 200}),
        (["module=/nowhere/libc"], {"write": 200}),
        (["module=app", "thread=app (TID: 100)"], {"dot": 400, "solve": 250}),
        (["thread=worker"], {"solve": 150}),
        (["TID=123"], {"solve": 150}),
        (["cpuid=1"], {"solve": 150}),
        (["source-line=app.c:20"], {"dot": 400}),
        (["Source Line=11", "thread-id!=123"], {"solve": 250}),
        (["function-stack=solve"], {"dot": 400, "solve": 400}),
        (["Function Stack=main", "function-stack!=dot"], {"solve": 250, "write": 200}),
        (["Function Stack"], {"dot": 400, "solve": 400, "write": 200}),
    ],
)
def test_filters(solver, filters, expected):
    assert ms(solver, *(f"-filter={text}" for text in filters)) == expected


def test_a_filter_sees_the_frames_that_the_report_shows(solver):
    assert ms(solver, "-filter=module=vmlinux") == {}
    assert ms(solver, "-filter=module=vmlinux", "-call-stack-mode=all") == {"copy": 200}
    assert ms(solver, "-filter=function=solve", "-inline-mode=off") == {"solve": 800}


def test_a_filter_says_what_remains(solver):
    said = attempt(solver, "hotspots", "-filter=module=libc").stderr
    assert "keep 20.0% of the CPU time: 0.200s of 1.000s" in said


@pytest.mark.parametrize(
    "options, hint",
    [
        (["-filter=function=slove"], "did you mean 'solve'?"),
        (["-filter=function=main"], "function-stack=main"),
        (["-filter=thread=123"], "'worker (TID: 123)'"),
        (["-filter=module=elsewhere"], "'app', 'libc'"),
        (["-filter=module=libc", "-filter=TID=123"], "no sample passes"),
        (["-time-filter=30.0:60.0"], "took 1.000s"),
    ],
)
def test_a_filter_that_keeps_nothing_says_why(solver, options, hint):
    done = attempt(solver, "hotspots", "-format=csv", *options)
    assert done.returncode == 0 and len(done.stdout.splitlines()) == 1
    assert "Warning" in done.stderr and hint in done.stderr


@pytest.mark.parametrize(
    "ranges, expected",
    [
        ("0.35:0.42", {"dot": 50, "solve": 20}),
        (":0.1", {"dot": 100}),
        ("0.8:", {"write": 50, "solve": 150}),
        ("0.9:,0:0.01", {"dot": 10, "solve": 100}),
        ("0:0.2,0.1:0.3,0.15:0.16", {"dot": 300}),
    ],
)
def test_time_filters(solver, ranges, expected):
    assert ms(solver, "-time-filter", ranges) == expected


def test_ranges_that_tile_the_run_add_up_to_it(solver):
    cuts = sorted(random.Random(1).sample(range(1, 1000), 6))
    edges = ["", *(cut / 1000 for cut in cuts), ""]
    rows = [
        row
        for begin, end in zip(edges, edges[1:])
        for row in solver.rows(
            "hotspots", f"-time-filter={begin}:{end}", "-column=Self,Sample Count"
        )
    ]
    assert sum(float(row["CPU Time"]) for row in rows) == pytest.approx(1)
    assert sum(int(row["Sample Count"]) for row in rows) == 30


def test_the_summary_and_exports_are_filtered(solver):
    options = ["-time-filter=0.5:", "-filter=thread=app"]
    summary = {row["Metric Name"]: row["Metric Value"] for row in solver.rows("summary", *options)}
    assert summary["Filter"] == "thread=app, from 0.5s"
    assert (summary["Elapsed Time"], summary["CPU Time"]) == ("0.500000", "0.350000")
    assert (summary["Sample Count"], summary["Total Thread Count"]) == ("23", "1")
    assert summary["Effective Logical Core Utilization"] == "35.0% (0.700 out of 2)"
    folded = solver.attune.run("export", "folded", "-r", solver.path, *options).stdout
    assert folded == "main;write;copy 200000\nmain;solve 150000\n"


@pytest.mark.parametrize(
    "report, columns, header",
    [
        ("hotspots", "CPU Time:Self", "Function|CPU Time"),
        ("hotspots", "module,spin", "Function|CPU Time:Spin Time|Module"),
        ("hotspots", "sample count", "Function|Sample Count"),
        ("top-down", "CPU Time:Self,Module", "Function Stack|CPU Time:Self|Module"),
        ("callstacks", "address", "Function|Function Stack|Start Address"),
        ("gprof-cc", "Children", "Index|CPU Time:Children|Name|Index"),
    ],
)
def test_columns(solver, report, columns, header):
    assert table(solver, report, "-column", columns)[0] == header
    assert solver.report(report, "-column", columns, "-report-width=60").startswith(header[:5])


def test_sorting_comes_before_the_limit(solver):
    def names(*options):
        return [row["Function"] for row in solver.rows("hotspots", *options)]

    assert names("-sort-asc", "CPU Time", "-limit=1") == ["write"]
    assert names("-S", "Function") == ["write", "solve", "dot"]
    assert names("-s", "Module", "-S", "Function") == ["solve", "dot", "write"]
    assert names("-S", "Sample Count") == ["write", "solve", "dot"]


def test_a_tree_is_sorted_among_siblings(solver):
    assert table(solver, "top-down", "-s", "CPU Time:Total", "-column=CPU Time:Total")[1:] == [
        "Total|100.0",
        " work|15.0",
        "  solve|15.0",
        " main|85.0",
        "  write|20.0",
        "  solve|65.0",
        "   dot|40.0",
    ]


@pytest.mark.parametrize("report, column", [("callstacks", "Function"), ("gprof-cc", "Name")])
def test_blocks_are_sorted_whole(solver, report, column):
    plain, ordered = table(solver, report), table(solver, report, "-S", column)
    assert sorted(plain) == sorted(ordered)
    first = table(solver, report, "-S", column, "-limit=1")[1:]
    assert len(first) == 2 and "write" in first[report == "gprof-cc"]
    assert "\n".join(first) in "\n".join(plain)


def test_show_as(solver):
    def cells(report, form):
        return table(solver, report, "-show-as", form, "-limit=2")[2].split("|")

    assert cells("hotspots", "percent")[:2] == ["solve", "40.0"]
    assert cells("hotspots", "samples")[:2] == ["solve", "6"]
    assert cells("top-down", "values")[:2] == [" main", "0.850000"]
    assert cells("top-down", "samples")[:3] == [" main", "29", "0"]


@pytest.mark.parametrize("percent, count", [(1, 1), (40, 1), (41, 2), (80, 2), (81, 3), (100, 3)])
def test_cumulative_threshold(solver, percent, count):
    assert len(solver.rows("hotspots", "-cumulative-threshold-percent", percent)) == count


@pytest.mark.parametrize(
    "arguments, hint",
    [
        ("hotspots -filter modul3=app", "did you mean 'module'?"),
        ("hotspots -filter solve", "function=solve"),
        ("hotspots -filter thread-stack=app", "write thread=VALUE"),
        ("hotspots -time-filter 2", "BEGIN:END"),
        ("hotspots -time-filter 2:1", "earlier time first"),
        ("hotspots -time-filter nan:1", "seconds"),
        ("hotspots -column Allocations", "choose from: Function, CPU Time"),
        ("hotspots -column Module,", "empty"),
        ("hotspots -s Allocations", "choose from"),
        ("hotspots -s Module,Function -S Time,File", "at most 3"),
        ("hotspots -cumulative-threshold-percent 101", "up to 100"),
        ("top-down -cumulative-threshold-percent 50", "hotspots"),
    ],
)
def test_mistakes(solver, arguments, hint):
    done = attempt(solver, *arguments.split())
    assert (done.returncode, done.stdout) == (2, "") and hint in done.stderr


def test_groupings_by_stack(solver):
    def rows(groupings):
        return table(solver, "hotspots", "-group-by", groupings, "-column=CPU Time:Self")

    assert rows("callstack") == [
        "Function Stack|CPU Time",
        "main > solve > dot|0.400000",
        "main > solve|0.250000",
        "main > write|0.200000",
        "work > solve|0.150000",
    ]
    assert rows("function-callstack") == rows("function,callstack")
    assert rows("thread,function-callstack")[-1] == "worker (TID: 123)|solve|work > solve|0.150000"
    assert rows("source-function-stack")[0] == "Source Function Stack|CPU Time"
    assert table(solver, "callstacks", "-group-by=function,callstack") == table(
        solver, "callstacks"
    )


def test_classes(attune):
    none = "[Not part of any known object class]"
    classes = {
        "geo::Mesh<a::b>::area": "geo::Mesh<a::b>",
        "Mesh::operator<": "Mesh",
        "Mesh::operator std::string": "Mesh",
        "Mesh::map<std::pair<a, b> >": "Mesh",
        "(anonymous namespace)::Pool::get": "(anonymous namespace)::Pool",
        "<a::B as c::D>::next": "<a::B as c::D>",
        "sort<a::b>": none,
        "main": none,
    }
    trace = Trace(names={f"f{i}": {"name": name} for i, name in enumerate(classes)})
    for i in range(len(classes)):
        trace.spend(1, f"f{i}")
    rows = trace.write(attune).rows("hotspots", "-group-by=class,function")
    assert {row["Function"]: row["Class"] for row in rows} == classes


def test_a_question_mark_lists_choices_that_work(solver):
    columns = solver.report("top-down", "-column=?").splitlines()
    assert columns == table(solver, "top-down")[0].split("|")
    assert solver.report("top-down", "-S", "?").splitlines() == columns
    assert "CPU Time:Self" in solver.report("hotspots", "-column=?").splitlines()
    filters = solver.attune.run("report", "-filter=?").stdout.split()
    assert {"thread", "function-stack"} <= set(filters)
    assert ms(solver, *(f"-filter={name}!=absent" for name in filters)) == ms(solver)
    assert "bin-count" in solver.attune.run("report", "-report-knob=?").stdout.split()
    assert "sampling-interval" in solver.attune.run("collect", "hotspots", "-knob=?").stdout
    assert "auto|sw|hw" in solver.attune.run("-c", "hotspots", "-k", "sampling-mode=?").stdout
