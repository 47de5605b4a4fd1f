"""Ratios in reports, on results written as text. The expected values are worked out by hand from
the vendor's definitions."""

import json

import pytest
from traces import COUNTER_FLAGS, HAS_STACKS, Trace, write_pipeline

MEMORY = "Back-End Bound:Memory Bound"
LEVEL_1 = ["Retiring", "Front-End Bound", "Bad Speculation", "Back-End Bound"]


def report(result, *arguments):
    return json.loads(result.report(*arguments, "-format", "json"))


def by_name(result, *arguments, key="Function"):
    return {row[key]: row for row in report(result, *arguments)["rows"] if row[key]}


def custom(metrics):
    return (
        Trace()
        .has("analysis", "runsa")
        .has("metrics", metrics)
        .spend(500, "main:1 a:2", samples=100)
    )


@pytest.fixture
def zen(attune):
    return write_pipeline(Trace()).write(attune)


def test_rows_have_the_top_down_tree(zen):
    rows = by_name(zen, "hotspots")
    assert [rows["chase"][title] for title in LEVEL_1] == pytest.approx([5, 5, 0, 90])
    assert [rows["crunch"][title] for title in LEVEL_1] == pytest.approx([70, 10, 5, 15])
    assert (rows["chase"]["CPI Rate"], rows["chase"][MEMORY]) == pytest.approx((4, 81))
    assert rows["chase"]["Clockticks"] == 3e9
    assert rows["tiny"]["CPI Rate"] is None and rows["tiny"]["Clockticks"] == 6e6
    assert rows["chase"]["ratios"][MEMORY]["flagged"]
    # Past its own threshold of 10, under a parent that is not past 20.
    core = "Back-End Bound:Core Bound"
    assert rows["crunch"][core] == pytest.approx(13.5)
    assert not rows["crunch"]["ratios"][core]["flagged"]
    # Each count is binomial, with 400 of 803 samples: 2 * 4 * sqrt(2 * (1 - 400 / 803) / 400).
    assert rows["chase"]["ratios"]["CPI Rate"]["margin"] == pytest.approx(0.40, abs=0.02)


def test_a_ratio_is_of_sums_and_not_a_sum_of_ratios(zen):
    (thread,) = report(zen, "hotspots", "-group-by", "thread")["rows"]
    assert thread["CPI Rate"] == pytest.approx(4.006e9 / (0.75e9 + 4e9 + 6e6))
    rows = by_name(zen, "top-down", key="Function Stack")
    assert rows["main"]["CPI Rate:Total"] == thread["CPI Rate"]
    assert rows["main"]["CPI Rate:Self"] is None
    assert by_name(zen, "gprof-cc", key="Name")["chase"]["CPI Rate:Total"] == 4
    assert by_name(zen, "callstacks")["chase"]["CPI Rate"] == 4
    bins = report(zen, "timeline", "-report-knob", "bin-count=4")["rows"]
    assert [row["CPI Rate"] for row in bins[:3]] == [None, None, 4]
    lines = by_name(zen, "hotspots", "-source-object", "function=main", key="Source Line")
    assert lines[4]["CPI Rate:Total"] == 0.25
    (kept,) = report(zen, "hotspots", "-group-by", "thread", "-filter", "function=chase")["rows"]
    assert kept["CPI Rate"] == 4


def test_columns_are_chosen_sorted_and_fitted(zen):
    rows = zen.rows("hotspots", "-column", f"{MEMORY}(%)", "-sort-asc", "CPI Rate")
    assert [list(row.values()) for row in rows] == [
        ["crunch", "1.5"],
        ["chase", "81.0"],
        ["tiny", ""],
    ]
    assert list(rows[0]) == ["Function", f"{MEMORY}(%)"]
    header, _, first, *_ = zen.report("hotspots", "-report-width", "80").splitlines()
    assert all(word in header for word in ["CPI", "Retiring", "Bad Spec", "Back-End"])
    assert len(header) <= 80 and "Memory" not in header
    assert first.startswith("chase") and "*90.0%" in first


def test_callers_get_no_totals_from_samples_without_stacks(attune):
    trace = Trace().spend(100, "main:1 a:2")
    for name in "cycles", "instructions":
        trace.hit(trace.event(name), 1e6, "a:2")
    result = trace.write(attune)
    assert by_name(result, "hotspots")["a"]["CPI Rate"] == 1
    assert "CPI" not in result.report("top-down", "-format", "csv")


def test_a_ratio_keeps_to_one_group_where_it_can(attune):
    trace = custom("metric A = 100 * x / cycles\nmetric B = 100 * y / cycles\nmetric Rest = B - A")
    for group, name, cycles, count in (1, "x", 1e6, 2e5), (2, "y", 4e6, 2e6):
        trace.hit(trace.event("cycles", group), cycles, "a:2", samples=1000)
        trace.hit(trace.event(name, group), count, "a:2", samples=1000)
    table = report(trace.write(attune), "hotspots")
    assert [table["rows"][0][name] for name in ("A", "B", "Rest")] == pytest.approx([20, 50, 30])
    assert [column["name"] for column in table["columns"] if column.get("spans_groups")] == ["Rest"]
    assert table["rows"][0]["Hardware Event Count:y"] == 2e6


def test_formulas_read_constants_sums_and_seconds(attune):
    trace = custom('metric Rate = K * faults / "CPU Time"\nmetric Whole = faults / seconds')
    trace.has("constants", "K=3").hit(trace.event("faults"), 1000, "main:1 a:2")
    result = trace.write(attune)
    row = by_name(result, "hotspots")["a"]
    assert row["Rate"] == 6000 and "Whole" not in row
    verdict = result.report("summary", "-baseline", result.path, "-fail-if", "Whole > +1%")
    assert "Result 1: 2000" in verdict


def test_core_types_stand_apart(attune):
    trace = Trace().has("core-models", "alderlake gracemont").spend(100, "a:2")
    for core, cycles in ("alderlake", 1e6), ("gracemont", 3e6):
        trace.hit(trace.event("cycles", core=core), cycles, "a:2")
        trace.hit(trace.event("instructions", core=core), 2e6, "a:2")
    result = trace.write(attune)
    assert "E:CPI" in result.report("hotspots", "-report-width", "40")
    row = by_name(result, "hotspots")["a"]
    assert (row["P-core:CPI Rate"], row["E-core:CPI Rate"]) == (0.5, 1.5)
    assert "CPI Rate" not in row


def test_events_of_other_modes_make_no_ratio(attune):
    def columns(*names):
        trace = Trace().spend(100, "a:2")
        for name in names:
            trace.hit(trace.event(name), 1e6, "a:2")
        return by_name(trace.write(attune), "hotspots")["a"]

    assert columns("cpu-cycles:upp", "cpu/instructions/u")["CPI Rate"] == 1
    assert "CPI Rate" not in columns("cycles:u", "instructions:k")


@pytest.mark.parametrize("has_phases", [False, True])
def test_multiplexing_shows_as_uncertainty(attune, has_phases):
    """Each event has the hardware for a third of the time. With phases, the stalls are counted
    only while the program stalls, and scale to twice the slots that there were."""
    trace = Trace().has("core-models", "zen4")
    flags = COUNTER_FLAGS | HAS_STACKS
    cycles = trace.event("cycles", 1, flags=flags)
    stalls = trace.event("de_no_dispatch_per_slot.backend_stalls", 2, flags=flags)
    for stretch in range(30):
        trace.spend(100, "a:2")
        for event, count in (cycles, 1e8), (stalls, 6e8 * (1.96 if has_phases else 0.5)):
            coverage = int(stretch % 3 == event % 3) if has_phases else 1 / 3
            if coverage:
                trace.hit(event, count * coverage, "a:2", samples=200)
            trace.count(event, count * coverage, 100, coverage)
    table = report(trace.write(attune), "hotspots", "-column", "Back-End Bound")
    assert table["columns"][1]["coverage"] == pytest.approx(1 / 3)
    row = table["rows"][0]
    trust = row["ratios"]["Back-End Bound"]
    assert row["Back-End Bound"] == pytest.approx(100 if has_phases else 50, abs=0.1)
    assert trust["uncertain"] == has_phases
    assert trust["margin"] >= 96 if has_phases else trust["margin"] < 3


def test_ratios_compare_and_gate(attune, zen):
    slower = write_pipeline(Trace(), chase_cpi=8).write(attune)
    row = by_name(slower, "hotspots", "-r", zen.path)["chase"]
    assert [row[f"{side}:CPI Rate"] for side in ("Result 1", "Result 2", "Difference")] == [
        4,
        8,
        -4,
    ]

    def gate(condition):
        words = ["-baseline", zen.path, "-r", slower.path, "-fail-if", condition]
        return attune.run("report", *words, "-filter", "function=chase", check=False)

    assert "CPI Rate changed by +100.0%" in gate("CPI Rate > +50%").stdout
    assert [gate(f"CPI Rate > {limit}").returncode for limit in ("+2", "+5")] == [3, 0]
    assert gate("Memory Bound > +5").returncode == 0
    assert "was not counted" in gate("DTLB MPKI > +5%").stderr
