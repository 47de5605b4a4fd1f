"""The kernel's real counter path, on an emulated PMU that counts 2 cycles for each instruction."""

import pytest
from harness import Result

COUNT = "Hardware Event Count"
PERIOD = 200003


def count(attune, events):
    program, path = attune.build("programs/aarch64/counted.c"), attune.new_result_path()
    knob = f"event-config={events}"
    done = attune.run("collect-with", "runsa", "-r", path, "-knob", knob, "--", program)
    result = Result(attune.host, path, done)
    return result, {row["Function"]: row for row in result.rows("hw-events")}


def test_a_group_counts_each_function_in_threads_and_children(any_attune):
    result, rows = count(any_attune, f"{{cycles:u:sa={PERIOD},instructions:u:sa={PERIOD}}}")
    assert float(result.summary()["Counter Coverage(%)"]) == 100
    for name, instructions in result.truth.items():
        for event, expected in ("instructions", instructions), ("cycles", 2 * instructions):
            counted = float(rows[name][f"{COUNT}:{event}:u"])
            assert counted == pytest.approx(expected, abs=3 * PERIOD), (name, event)


def test_groups_that_take_turns_on_the_counters_are_scaled(user_attune):
    events = [f"armv8_pmuv3/event=0x8,name=copy{i},period={PERIOD + 2 * i}/" for i in range(9)]
    result, rows = count(user_attune, ",".join(events))
    assert 30 < float(result.summary()["Counter Coverage(%)"]) < 90
    for i in range(9):
        total = sum(float(row[f"{COUNT}:copy{i}"] or 0) for row in rows.values())
        assert total == pytest.approx(sum(result.truth.values()), rel=0.05)


def test_the_pipeline_has_its_cpi(user_attune):
    program = user_attune.build("programs/aarch64/counted.c")
    result = user_attune.collect(program, analysis="uarch-exploration")
    assert float(result.summary()["CPI Rate"]) == pytest.approx(2, rel=0.02)
    rows = {row["Function"]: row for row in result.rows()}
    for name in result.truth:
        assert float(rows[name]["CPI Rate"]) == pytest.approx(2, rel=0.1)
