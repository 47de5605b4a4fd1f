"""The output of `perf stat`, and its import."""

import os
from pathlib import Path

from harness import Result

CASES = Path(os.environ.get("ATTUNE_REFERENCE_DATA", "/nonexistent")) / "counts/cases.json"


def imported(attune, text, *options, check=True):
    (attune.directory / "counts").write_bytes(text if isinstance(text, bytes) else text.encode())
    path = attune.new_result_path()
    return Result(attune, path, attune.run("import", "counts", "-r", path, *options, check=check))


def lines(counts, running_ns=1_000_000_000, percent=100, prefix=""):
    return "".join(f"{prefix}{n},,{e},{running_ns},{percent:.2f},,\n" for e, n in counts.items())
