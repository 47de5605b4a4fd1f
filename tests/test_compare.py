"""Comparing results and scaling, on traces that are written as text."""

import csv
import io
import json

import pytest
from harness import ATTUNE
from traces import Trace

BEFORE, AFTER, DIFFERENCE = "Result 1:CPU Time", "Result 2:CPU Time", "Difference:CPU Time"


def trace_of(times, trace=None):
    """A sample for each millisecond of each stack."""
    trace = trace or Trace()
    for frames, milliseconds in times.items():
        trace.spend(milliseconds, frames, samples=milliseconds)
    return trace


def report(attune, name, traces, *options, **run_options):
    results = [word for trace in traces for word in ("-r", trace.path)]
    return attune.run("report", name, *results, *options, **run_options)


def compare(attune, traces, *options, name="hotspots"):
    results = [trace.write(attune) for trace in traces]
    return json.loads(report(attune, name, results, *options, "-format", "json").stdout)["rows"]


def pairs(rows, *keys):
    """Each row's keys and its milliseconds on both sides."""
    return sorted(
        (*(row[key] for key in keys), round(row[BEFORE] * 1000), round(row[AFTER] * 1000))
        for row in rows
    )


def with_module(name, trace=None, **fields):
    trace = trace or Trace()
    trace.define("module", name, **{"path": f"/nowhere/{name}", **fields})
    return trace


def test_csv_has_vtunes_header_and_sign(attune):
    a = trace_of({"main f": 300, "main g": 100, "main old": 50, "main": 7}).write(attune)
    b = trace_of({"main new": 20, "main g": 200, "main f": 100, "main": 7}).write(attune)
    assert report(attune, "hotspots", [a, b], "-csv-delimiter", "comma").stdout.splitlines() == [
        "Function,Module,Result 1:CPU Time,Result 2:CPU Time,Difference:CPU Time",
        "f,app,0.300000,0.100000,0.200000",
        "g,app,0.100000,0.200000,-0.100000",
        "old,app,0.050000,0.0,0.050000",
        "new,app,0.0,0.020000,-0.020000",
        "main,app,0.007000,0.007000,0.0",
    ]
    sorted_rows = report(attune, "hotspots", [a, b], "-s", "Difference", "-limit", "1").stdout
    assert [line.split()[0] for line in sorted_rows.splitlines()[2:]] == ["g"]


def test_noise_is_judged_from_the_sample_counts(attune):
    a, b = trace_of({"many": 1000, "same": 100, "gone": 30}), trace_of({"many": 1200, "same": 115})
    a.spend(1000, "few", samples=10)
    b.spend(1200, "few", samples=12).spend(2, "rare", samples=2)
    verdicts = {row["Function"]: row["Verdict"] for row in compare(attune, [a, b])}
    assert verdicts == dict(many="slower", few="noise", same="noise", gone="gone", rare="noise")


def test_runs_that_scatter_widen_the_noise(attune):
    words = []
    for option, times in ("-baseline", [400, 800, 600]), ("-r", [1000, 500, 900]):
        for time in times:
            words += [option, trace_of({"f": time}).write(attune).path]
    (row,) = json.loads(attune.run("report", "hotspots", *words, "-format", "json").stdout)["rows"]
    assert (row[BEFORE], row[AFTER], row["Verdict"]) == (0.6, 0.8, "noise")


def test_functions_match_across_builds(attune):
    a = Trace({"f": {"address": 0x100, "full_name": "f(int)"}})
    b = Trace({"f": {"address": 0x900, "full_name": "f(long)"}})
    trace_of({"old!f": 30, "libz.so.1.2!deflate": 20, "libm-2.31.so!sin": 5, "liba.so!g": 1}, a)
    trace_of({"libm.so.6!sin": 6, "libz.so.1.3!deflate": 10, "new!f": 40, "libb.so!g": 2}, b)
    assert pairs(compare(attune, [a, b]), "Function", "Module") == [
        ("deflate", "libz.so.1.3", 20, 10),
        ("f", "new", 30, 40),
        ("g", "liba.so", 1, 0),
        ("g", "libb.so", 0, 2),
        ("sin", "libm.so.6", 5, 6),
    ]


def test_overloads_stay_apart(attune):
    names = {key: {"name": "f", "full_name": f"f({key})"} for key in ("int", "char", "long")}
    a = trace_of({"int": 10, "char": 20}, Trace(names))
    b = trace_of({"long": 3, "char": 2, "int": 1}, Trace(names))
    assert pairs(compare(attune, [a, b])) == [(0, 3), (10, 1), (20, 2)]


@pytest.mark.parametrize(
    "numbers, expected",
    [
        ([9, 10], [("f{lambda#10}", 20, 2), ("f{lambda#9}", 10, 1)]),
        ([1, 2, 3], [("f{lambda#*}", 30, 6)]),
    ],
)
def test_renumbered_lambdas_pair_in_order_or_add_up(attune, numbers, expected):
    a = trace_of({"f{lambda#1}": 10, "f{lambda#2}": 20})
    b = trace_of({f"f{{lambda#{number}}}": i + 1 for i, number in enumerate(numbers)})
    assert pairs(compare(attune, [a, b]), "Function") == expected


@pytest.mark.parametrize("build_id, expected", [("one", [(10, 20)]), ("two", [(0, 20), (10, 0)])])
def test_an_address_matches_only_within_a_build(attune, build_id, expected):
    for options in [], ["-group-by", "address"]:
        a = trace_of({"func@0x10": 10}, with_module("app", build_id="one"))
        b = trace_of({"func@0x10": 20}, with_module("app", build_id=build_id))
        assert pairs(compare(attune, [a, b], *options)) == expected


def test_threads_match_by_name(attune):
    traces = [Trace(), Trace()]
    for trace, tids in zip(traces, [(101, 102), (555,)]):
        for thread, tid in enumerate(tids, 2):
            trace.add("thread", id=thread, process=1, tid=tid, name="worker")
            trace.spend(10, "f", thread=thread)
        trace.spend(5, "main")
    rows = compare(attune, traces, "-group-by", "thread")
    assert pairs(rows, "Thread") == [("app", 5, 5), ("worker", 20, 10)]


def test_moved_lines_match_by_their_text(attune):
    def with_source(path, text):
        trace = Trace()
        trace.define("source_file", trace.module("app"), path=path, text=text, state=1)
        return trace

    a = trace_of({"f:1": 10, "f:2": 20, "f:3": 30}, with_source("/a/x.c", "one\ntwo\nthree\n"))
    b = trace_of({"f:2": 1, "f:3": 2, "f:4": 3}, with_source("/b/x.c", "\nnew\n  one\nthree\n"))
    rows = compare(attune, [a, b], "-group-by", "source-line")
    assert pairs(rows, "Source Line") == [(2, 0, 1), (2, 20, 0), (3, 10, 2), (4, 30, 3)]


def test_source_listings_are_aligned_by_their_text(attune):
    def build(name, *loops):
        body = "".join(
            f"    for ({counter} = 0; {counter} < 3e7; {counter}++);\n" for counter in loops
        )
        source = attune.directory / f"{name}.c"
        source.write_text(f"volatile int a, b, c;\nint main(void) {{\n{body}}}\n")
        return attune.collect(attune.build(source))

    results = [build("old", "a", "b"), build("new", "c", "c", "a")]
    done = report(attune, "hotspots", results, "-source-object", "function=main", "-format", "json")
    rows = [row for row in json.loads(done.stdout)["rows"] if "for (" in row["Source"]]
    assert [
        (row["Source"].split()[1], row["Result 1:Source Line"], row["Source Line"]) for row in rows
    ] == [("(c", None, 3), ("(c", None, 4), ("(a", 3, 5), ("(b", 4, None)]
    for side, result in enumerate(results, 1):
        alone = result.rows("hotspots", "-source-object", "function=main")
        expected = [float(row["CPU Time:Self"]) for row in alone if "for (" in row["Source"]]
        number = "Result 1:Source Line" if side == 1 else "Source Line"
        times = [row[f"Result {side}:CPU Time:Self"] for row in rows if row[number]]
        assert times == pytest.approx(expected, abs=1e-6) and sum(times) > 0


def test_a_function_that_one_side_never_sampled_takes_no_time(attune):
    both, one = trace_of({"main:1 f:7": 90}).write(attune), trace_of({"main:1": 5}).write(attune)
    for results, times, verdict in ([both, one], (0.09, 0), "gone"), (
        [one, both],
        (0, 0.09),
        "new",
    ):
        done = report(attune, "hotspots", results, "-source-o", "function=f", "-format", "json")
        (row,) = json.loads(done.stdout)["rows"]
        assert (row[f"{BEFORE}:Self"], row[f"{AFTER}:Self"], row["Verdict"]) == (*times, verdict)
        assert f"in {one.path}: no function 'f'" in done.stderr
    done = report(attune, "hotspots", [both, one], "-source-o", "function=g", check=False)
    assert done.returncode == 2 and "no function 'g'" in done.stderr


def test_a_limit_keeps_the_lines_that_changed_most(attune):
    sides = [trace_of({"main:1": 90, "main:2": milliseconds}) for milliseconds in (5, 50)]
    rows = compare(attune, sides, "-source-object", "function=main", "-limit", 1)
    assert [row["Source Line"] for row in rows] == [2]


def test_compared_source_keeps_its_room(attune):
    line = "sum += a[i * n + k] * b[k * n + j];"
    traces = [trace_of({"main:1": milliseconds}) for milliseconds in (90, 10)]
    for trace in traces:
        trace.add("source_file", id=1, path="/nowhere/app.c", state=1, text=line.encode())
    results = [trace.write(attune) for trace in traces]
    for width in (80, 110):
        done = report(attune, "hotspots", results, "-source-o", "function=main", "-report-w", width)
        assert line in done.stdout and "faster" in done.stdout


def test_trees_merge_and_a_limit_keeps_what_changed(attune):
    a = trace_of({"main big": 500, "main x f": 100, "main y f": 10}).write(attune)
    b = trace_of({"main big": 501, "main x f": 20, "main x g": 80, "main y f": 40}).write(attune)

    def tree(*options):
        text = report(attune, "top-down", [a, b], "-format", "csv", *options).stdout
        rows = csv.DictReader(io.StringIO(text), delimiter="\t")
        return [(row["Function Stack"], float(row[f"{DIFFERENCE}:Total"])) for row in rows]

    whole = [("Total", -0.031), (" main", -0.031), ("  x", 0), ("   f", 0.08), ("   g", -0.08)]
    whole += [("  y", -0.03), ("   f", -0.03), ("  big", -0.001)]
    assert tree() == whole
    assert tree("-limit", "5") == whole[:5]


def test_filters_and_other_metrics_apply_to_both(attune):
    traces = [Trace().spend(9, "f", samples=n).spend(5, "libc!g") for n in (3, 9)]
    (row,) = compare(attune, traces, "-filter", "module=app", "-show-as", "samples")
    assert (row["Result 1:Sample Count"], row["Difference:Sample Count"]) == (3, -6)


def test_an_empty_result_compares(attune):
    assert pairs(compare(attune, [Trace(), trace_of({"f": 3})]), "Function") == [("f", 0, 3)]
    assert compare(attune, [Trace(), Trace()]) == []


@pytest.mark.parametrize("name", ["callstacks", "gprof-cc", "timeline"])
def test_other_reports_say_what_can_compare(attune, name):
    result = trace_of({"main f": 3}).write(attune)
    done = report(attune, name, [result, result], check=False)
    assert done.returncode == 2 and "top-down" in done.stderr


def test_scaling_with_sizes_finds_the_exponents(attune):
    times = [{"square": 10 * n * n, "line": 100 * n, "setup": 50, "rare": 1} for n in (1, 2, 4)]
    rows = compare(attune, map(trace_of, times), "-sizes", "100,200,400", name="scaling")
    assert [(row["Function"], round(row["Exponent"], 6), row["Verdict"]) for row in rows] == [
        ("square", 2, "superlinear"),
        ("line", 1, "linear"),
        ("rare", 0, "few samples"),
        ("setup", 0, "constant"),
    ]
    assert [rows[0][f"Result {n}:CPU Time"] for n in (1, 2, 3)] == [0.01, 0.04, 0.16]
    assert (rows[0]["Growth"], rows[0]["Excess"]) == (16, 0.12)


def threaded(count):
    trace = trace_of({"setup": 200})
    start_ns = trace.time_ns
    for thread in range(2, 2 + count):
        trace.time_ns = start_ns
        trace.add("thread", id=thread, process=1, tid=100 + thread, name="worker")
        uneven = 400 - 40 * (count - 1) if thread == 2 else 40
        for name, time in ("even", 400 // count), ("lock", 20 * count), ("uneven", uneven):
            trace.spend(time, name, samples=time, thread=thread)
    return trace


def test_scaling_with_threads_names_what_limits_it(attune):
    rows = compare(attune, map(threaded, [1, 2, 4]), name="scaling")
    assert [(r["Function"], round(r["Speedup"], 2), r["Excess"], r["Verdict"]) for r in rows] == [
        ("uneven", 1.43, 0.18, "imbalance"),
        ("setup", 1, 0.15, "serial"),
        ("lock", 0.25, 0.075, "more work"),
        ("even", 4, 0, "scales"),
    ]


@pytest.mark.parametrize("sizes", ["1", "1,2,3", "1,x", "0,1", "2,2", "nan,1"])
def test_scaling_refuses_sizes_that_do_not_fit(attune, sizes):
    result = trace_of({"f": 3}).write(attune)
    done = report(attune, "scaling", [result, result], "-sizes", sizes, check=False)
    assert done.returncode == 2 and sizes in done.stderr


def test_the_vectorised_matrix_product_shows_its_gain(attune):
    matrix = ATTUNE.parent / "samples" / "matrix" / "matrix"
    results = [attune.collect(matrix, variant, "512", "1") for variant in ("naive", "vectorised")]
    rows = json.loads(report(attune, "top-down", results, "-format", "json").stdout)["rows"]
    verdicts = {row["Function Stack"]: row["Verdict"] for row in rows}
    assert (verdicts["Total"], verdicts["multiply_naive"]) == ("faster", "gone")
