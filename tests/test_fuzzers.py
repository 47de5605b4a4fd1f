"""Each fuzzer takes its seeds, and the inputs that once made it fail, under ASan and UBSan."""

import os

import pytest
from fuzz_seeds import MAKERS, write_seeds
from fuzzing import command
from harness import SANITIZER_OPTIONS, run


@pytest.mark.parametrize("name", MAKERS)
def test_seeds_and_earlier_findings_pass(tmp_path, name):
    if not command(name)[0].exists():
        pytest.skip("needs the build with sanitizers, which ./dev test makes where there is Clang")
    write_seeds(name, tmp_path)
    inputs = sorted((tmp_path / "seeds" / name).iterdir())
    if not inputs:
        pytest.skip("needs the tools of ./dev extras for its seeds")
    done = run(*command(name, *inputs), cwd=tmp_path, env=os.environ | SANITIZER_OPTIONS)
    assert done.stderr.count("\nExecuted ") == len(inputs)
