"""A plug-in of pytest that turns the tests into makers of seeds for the fuzzers.

Each test runs until it would start a program other than trace_tool, and the files that it has made
by then are kept."""

import hashlib
import os
import subprocess
from pathlib import Path

import pytest
from fuzz_seeds import joined

LARGEST_SEED = 16 << 10


def keep(name, data):
    if len(data) <= LARGEST_SEED:
        Path(os.environ["ATTUNE_SEEDS"], name, hashlib.sha1(data).hexdigest()).write_bytes(data)


def keep_all(folder):
    for path in Path(folder).iterdir():
        if (path / "trace").is_file():
            keep("result", joined(path))
        elif path.is_file():
            data = path.read_bytes()
            is_sheet = b"tsc." in data.replace(b"\0", b"")
            keep("perf" if data.startswith(b"PERFILE2") else "csv" if is_sheet else "stat", data)


@pytest.fixture(scope="session", autouse=True)
def stop_at_programs():
    class Popen(subprocess.Popen):
        def __init__(self, command, **options):
            if Path(command[0]).name != "trace_tool":
                if Path(options.get("cwd") or "").name.startswith("attune-test-"):
                    keep_all(options["cwd"])
                pytest.skip("harvested")
            super().__init__(command, **options)

    subprocess.Popen = Popen
