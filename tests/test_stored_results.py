"""Results that earlier builds stored still open whole, and say what they said then."""

import json
import re
import shutil

import pytest
from harness import ANALYSES, Result
from stored_results import ANSWERS, STORE, ask, figures, written_version

STORED = sorted(path.parent for path in STORE.glob(f"*/*/*/{ANSWERS}"))


def test_each_analysis_has_a_stored_result_in_the_format_of_today(attune):
    listed = attune.run("help", "collect").stdout.split("TYPE is one of:")[1].split("\n\n")[0]
    assert set(re.findall(r"^  (\S+)", listed, re.MULTILINE)) == set(ANALYSES)
    today = {path.name for path in STORED if f"format-{written_version()}" in path.parts}
    assert today >= set(ANALYSES), "run tests/stored_results.py"


@pytest.mark.parametrize("stored", STORED, ids=lambda path: str(path.relative_to(STORE)))
def test_a_stored_result_says_what_it_said(attune, stored):
    """A later build may add figures and columns."""
    result = Result(attune, shutil.copytree(stored, attune.new_result_path()))
    said = json.loads((stored / ANSWERS).read_text())
    assert said["figures"].items() <= figures(result).items()
    for question, rows in said["rows"].items():
        now = ask(result, question)
        assert len(now) == len(rows), question
        assert [{key: new.get(key) for key in old} for old, new in zip(rows, now)] == rows, question
