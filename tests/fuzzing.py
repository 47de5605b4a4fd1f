"""Runs the fuzzers of tests/fuzz: python3 tests/fuzzing.py [NAME|all [SECONDS [LIBFUZZER'S FLAGS]]]

What they have learnt stays in build-sanitized/fuzzing/corpus/, and what made one fail in found/."""

import os
import re
import subprocess
import sys

from fuzz_seeds import MAKERS, write_seeds
from harness import SANITIZED, SANITIZER_OPTIONS, TESTS

FOLDER = SANITIZED / "fuzzing"
LARGEST_INPUT = {"result": 64 << 10, "cfi": 16 << 10, "assembly": 16 << 10, "perf": 16 << 10}


def command(name, *arguments):
    limits = ["-timeout=20", "-malloc_limit_mb=512", f"-max_len={LARGEST_INPUT.get(name, 2048)}"]
    return [SANITIZED / "tests" / "fuzz" / name, *limits, *arguments]


def harvest():
    """The inputs that the tests make, which the plug-in takes before Attune would read them."""
    files = [
        path
        for path in sorted(TESTS.glob("test_*.py"))
        if "traces import" in path.read_text() or "jobs import" in path.read_text()
        if path.name != "test_fuzzers.py"
    ]
    files += sorted(TESTS.glob("test_import*.py"))
    variables = {"ATTUNE_SEEDS": FOLDER / "seeds", "PYTHONPATH": TESTS}
    pytest = [sys.executable, "-m", "pytest", "-p", "fuzz_harvest", "-q", "--no-summary"]
    subprocess.run([*pytest, *set(files)], env=os.environ | variables)


def fuzz(name, seconds, flags):
    for kind in "corpus", "found":
        (FOLDER / kind / name).mkdir(parents=True, exist_ok=True)
    flags = [f"-max_total_time={seconds}", f"-artifact_prefix=found/{name}/", *flags]
    # With this much code, the entropic schedule takes ten times as long as the inputs do.
    flags += ["-entropic=0", "-close_fd_mask=1", "-print_funcs=0"]
    flags += [f"corpus/{name}", f"seeds/{name}"]
    with open(FOLDER / f"{name}.log", "w+") as log:
        environment = SANITIZER_OPTIONS | os.environ
        done = subprocess.run(command(name, *flags), cwd=FOLDER, env=environment, stderr=log)
    lines = (FOLDER / f"{name}.log").read_text(errors="replace").splitlines()
    last = max((i for i, line in enumerate(lines) if re.match(r"#\d", line)), default=0)
    print(f"{name:10}", "\n".join(lines[last : None if done.returncode else last + 1]), flush=True)
    return done.returncode == 0


def main(name="all", seconds="60", *flags):
    if name not in ["all", *MAKERS]:
        return f"there is no fuzzer '{name}'; there are {', '.join(MAKERS)}"
    if not (FOLDER / "seeds").exists():
        for each in MAKERS:
            write_seeds(each, FOLDER)
        harvest()
    return not all([fuzz(each, seconds, flags) for each in MAKERS if name in ("all", each)])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
