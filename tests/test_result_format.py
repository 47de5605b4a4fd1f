"""docs/result-format.md against the code, and against a reader that is written from it alone."""

import re

from format_reader import MANUAL, documented_records, read_records
from harness import TESTS

TRACE = TESTS.parent / "src" / "trace"


def test_the_table_of_records_is_that_of_the_code():
    kinds = dict(re.findall(r"(RECORD_\w+) = (\d+),", (TRACE / "record.h").read_text()))
    letters = dict(NUMBER="n", DELTA="d", STRING="s", BYTES="b", ID="n#", DELTA_ID="d#")
    layouts = re.findall(
        r'\[(RECORD_\w+)\] = \{"(\w+)",(.*?)\}\},', (TRACE / "layout.c").read_text(), re.DOTALL
    )
    assert len(layouts) == len(kinds)
    assert documented_records() == {
        int(kinds[kind]): (
            name,
            "is_timed" in body,
            [(field, letters[macro]) for macro, field in re.findall(r"(\w+)\(\w+, (\w+)\)", body)],
        )
        for kind, name, body in layouts
    }


def test_every_property_is_documented():
    keys = re.findall(r'#define PROPERTY_\w+ "(.*?)"', (TRACE / "property.h").read_text())
    assert keys and [key for key in keys if f"`{key}`" not in MANUAL] == []


def test_a_reader_written_from_the_manual_agrees_with_the_report(attune):
    result = attune.collect(attune.executable, "help", options=["-knob", "sampling-interval=0.1"])
    records = [*read_records(result.path / "trace"), *read_records(result.path / "symbols")]
    assert ("property", {"key": "arguments", "value": "help"}) in records
    time_ns = sum(record["weight_ns"] for name, record in records if name == "sample")
    assert time_ns > 0 and abs(time_ns / 1e9 - float(result.summary()["CPU Time"])) < 2e-6
    located = {record["id"] for name, record in records if name == "location" and record["module"]}
    assert located == {record["location"] for name, record in records if name == "place"}
