"""The summary of uarch-exploration, of written results, mocked counters and none."""

import json
import os
import re
from pathlib import Path

import counters
import pytest
from traces import Trace, write_pipeline

FRONT, BACK = "no_ops_from_frontend", "backend_stalls"


def test_the_verdict_names_the_loss_its_function_and_the_next_command(attune):
    trace = write_pipeline(Trace()).has("program", "./my app").has("arguments", "-n 3")
    result = trace.write(attune)
    text, summary = result.report("summary"), result.summary()
    assert text.startswith("Verdict: The largest loss is Back-End Bound, at 71.2%")
    assert re.search(r"Memory Bound is .* About (9\d|100)% of Memory Bound is in chase", text)
    assert summary["Next Step"] == "attune collect memory-access -- './my app' -n 3"
    assert "-source-object function=chase" in summary["Source"]
    assert (summary["Retiring"], summary["Clockticks"]) == ("21.3", "4006000000")
    assert re.findall(r"([\w -]+): .*\(high\)", text.split("Top-Down")[1].split("\n\n")[0]) == [
        "    Back-End Bound",
        "        Memory Bound",
        "        Core Bound",
    ]
    assert text.count("Run memory-access") == 1 and "flip" not in text
    assert re.search(r"\ncrunch .*0\.25.*70\.0%.*10\.0%.*5\.0%.*15\.0%", text)

    filtered = result.report("summary", "-filter", "function=crunch")
    assert "Retiring is 70.0%" in filtered and "vectorise" in filtered


def two_phases(coverage, contrast):
    """In 24 stretches the stalls are at the front and at the back by turns."""
    trace = Trace().has("analysis", "uarch-exploration").has("core-models", "zen4")
    trace.has("program", "app").has("arguments", "")
    for stretch in range(24):
        trace.spend(100, "main:1 work:2", 20)
        swing = contrast if stretch % 2 else -contrast
        for group, shares in enumerate(
            [
                {"ex_ret_ops": 0.2, "de_src_op_disp.all": 0.2},
                {f"de_no_dispatch_per_slot.{FRONT}": 0.36 + swing},
                {f"de_no_dispatch_per_slot.{BACK}": 0.44 - swing},
            ]
        ):
            for name, share in {"cycles": 1 / 6, **shares}.items():
                event = trace.event(name, group + 1, sampled=False)
                trace.count(event, 18e8 * share * coverage, 100, coverage)
    return trace


@pytest.mark.parametrize("coverage, contrast", [(1 / 3, 0.35), (1 / 3, 0), (1, 0.35)])
def test_multiplexing_casts_doubt_only_where_phases_could_flip_the_verdict(
    attune, coverage, contrast
):
    result = two_phases(coverage, contrast).write(attune)
    text, summary = result.report("summary"), result.summary()
    assert summary["Back-End Bound"] == "44.0"
    assert float(summary["Counter Coverage(%)"]) == pytest.approx(100 * coverage, abs=0.1)
    is_open = coverage < 1 and contrast > 0
    assert ("Multiplexing could flip this verdict: Front-End Bound" in text) == is_open
    assert ("Back-End Bound: 44.0% +/-" in text) == is_open
    assert ("-allow-multiple-runs" in summary["Next Step"]) == is_open


def test_a_group_that_never_ran_gives_no_zero(attune):
    trace = Trace().has("analysis", "uarch-exploration").has("core-models", "zen4")
    trace.spend(100, "main:1", 20)
    for name, group, count in [
        ("cycles", 1, 1000),
        ("ex_ret_ops", 1, 1200),
        (f"de_no_dispatch_per_slot.{BACK}", 2, 0),
    ]:
        trace.count(trace.event(name, group, sampled=False), count, coverage=count > 0)
    result = trace.write(attune)
    summary = result.summary()
    assert summary["Retiring"] == "20.0" and summary["Back-End Bound"].startswith("unavailable")
    assert "The largest loss is not known" in summary["Verdict"]
    assert f"{BACK}: it never got a counter" in result.report("summary")


def test_a_cpu_without_slots_is_judged_by_its_ratios(attune):
    trace = Trace().has("analysis", "uarch-exploration").has("core-models", "generic")
    for frames, misses in ("main:1 add:5", 1e4), ("main:2 look_up:9", 4e7):
        trace.spend(500, frames, 300)
        for name, count in {"cycles": 2e9, "instructions": 1e9, "LLC-load-misses": misses}.items():
            trace.hit(trace.event(name, 1), count, frames)
    text = trace.write(attune).report("summary")
    assert re.match(r"Verdict: .* 2\.00.* LLC MPKI is high, at 20\.0.* is in look_up", text)
    assert "Top-Down" not in text and "no top-down tree" in text


def test_each_type_of_core_has_its_own_tree_and_functions(attune):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    result = counters.alder_lake().collect(attune, 0.8, "cpus")
    items = {i["name"]: i for i in json.loads(result.report("summary", "-format", "json"))["items"]}
    rows = {row["Function"]: row for row in items["Top Hotspots"]["rows"]}
    for core, function in ("P-core", "compute"), ("E-core", "chase"):
        tree = {i["name"]: i["value"] for i in items[f"{core}: Top-Down Analysis"]["items"]}
        assert rows[function]["Core Type"] == core
        for title, share in zip(counters.LEVEL_1, counters.WORK[function]):
            assert tree[title] == pytest.approx(share, abs=15), (core, title)
    verdict = items["Verdict"]["value"]
    assert re.match(r"E-core, .* Back-End Bound.* in chase, .* loop at pipeline\.c:\d+", verdict)


def test_long_turns_over_two_phases_give_the_right_verdict_or_a_warning(attune):
    work = {"compute": counters.Work(10, 84, 2, 4, 2, 2.5), "chase": counters.WORK["chase"]}
    result = counters.skylake(turn_ms=8, work=work).collect(attune, 0.6, "phases")
    summary, truth = result.summary(), result.truth
    loss = "Front-End Bound" if truth["compute"] > truth["chase"] else "Back-End Bound"
    assert f"loss is {loss}" in summary["Verdict"] or "could flip" in summary["Verdict"]
    assert all(0 <= float(summary[title]) <= 100 for title in counters.LEVEL_1)
    assert float(summary["Counter Coverage(%)"]) < 50
    assert "-allow-multiple-runs" in result.report("summary")


def test_without_counters_it_says_so_once_and_gives_the_hot_loop(attune):
    if list(Path("/sys/bus/event_source/devices").glob("cpu*")):
        pytest.skip("this machine has counters")
    program = attune.build("programs/hardware/pipeline.c")
    result = attune.collect(program, 0.4, analysis="uarch-exploration")
    assert result.done.stderr.count("hardware counters") == 1
    summary = result.summary()
    assert summary["Verdict"].startswith("The pipeline was not measured")
    assert summary["Hottest Loop"] and "Top Hotspots" in summary
    assert summary["Next Step"].startswith("attune collect memory-access -- ")
    assert not summary.keys() & {"Clockticks", "CPI Rate", "Retiring", "Counter Coverage(%)"}
