"""Builds test programs, runs Attune on them, and reads what it reports."""

import csv
import functools
import io
import math
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
ATTUNE = Path(os.environ.get("ATTUNE_BUILD", TESTS.parent / "build")).resolve() / "attune"
SANITIZED = TESTS.parent / "build-sanitized"
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "max_malloc_fill_size=65536:quarantine_size_mb=32:malloc_context_size=8",
    "UBSAN_OPTIONS": "halt_on_error=1:abort_on_error=1:print_stacktrace=1",
}
WORKLOADS = TESTS / "workloads"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
TIMEOUT_S = 180
ANALYSES = (
    "performance-snapshot hotspots threading uarch-exploration memory-access memory-consumption "
    "hpc-performance io gpu-offload gpu-hotspots power system-overview runsa runss"
).split()
# What a launch adds to the environment.
OUR_VARIABLES = {
    "LD_PRELOAD",
    "ATTUNE_SAMPLER",
    "ATTUNE_ITT",
    "INTEL_LIBITTNOTIFY64",
    "INTEL_JIT_PROFILER64",
}


def need(*programs):
    """Skips the test, visibly, unless the programs are installed."""
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def extra(path):
    """A file of a tool that `./dev extras` fetches. Skips the test, visibly, if it is absent."""
    found = TESTS.parent / "build-extras" / path
    if not found.exists():
        pytest.skip(f"needs {path}, which ./dev extras fetches")
    return found.resolve()


def run(*command, check=True, **options):
    options = {"capture_output": True, "text": True, "timeout": TIMEOUT_S, **options}
    done = subprocess.run([str(word) for word in command], **options)
    assert not check or done.returncode == 0, f"{command}: {done.returncode}\n{done.stderr}"
    return done


@functools.cache
def perf_events_refusal(*prefix):
    """Why the kernel gives no perf events to the user that `prefix` selects, or ""."""
    probe = (TESTS / "perf_probe.py").read_text()
    reason = run(*prefix, sys.executable, "-I", "-c", probe, check=False, cwd="/").stderr.strip()
    assert "\n" not in reason, reason
    return reason


def share_tolerance(share, samples):
    """Five standard errors of a share that was measured with so many samples, and one sample."""
    return 5 * math.sqrt(share * (1 - share) / samples) + 1 / samples


class Stacks(Counter):
    """Seconds by stack, where a stack is a tuple of function names from the root."""

    def time(self, *frames):
        """In the stacks that hold these frames in this order, with any others between."""

        def holds(stack):
            rest = iter(stack)
            return all(frame in rest for frame in frames)

        return sum(seconds for stack, seconds in self.items() if holds(stack))

    def share(self, *frames):
        return self.time(*frames) / self.time()


class Result:
    def __init__(self, attune, path, done=None):
        self.attune, self.path, self.done = attune, path, done

    @property
    def truth(self):
        """What the target said of itself, in lines of `truth KEY VALUE`."""
        lines = (line.split() for line in self.done.stdout.splitlines())
        return {words[1]: float(words[2]) for words in lines if words[:1] == ["truth"]}

    def report(self, *arguments):
        return self.attune.run("report", *arguments, "-r", self.path).stdout

    def rows(self, name="hotspots", *options):
        text = self.report(name, *options, "-format", "csv")
        return list(csv.DictReader(io.StringIO(text), delimiter="\t"))

    def times(self, group_by="function", *options):
        """Seconds of CPU time by the first column of the flat table."""
        times = Counter()
        for row in self.rows("hotspots", "-group-by", group_by, *options):
            times[next(iter(row.values()))] += float(row["CPU Time"])
        return times

    def summary(self):
        return {row["Metric Name"]: row["Metric Value"] for row in self.rows("summary")}

    def stacks(self):
        stacks = Stacks()
        for line in self.attune.run("export", "folded", "-r", self.path).stdout.splitlines():
            frames, _, microseconds = line.rpartition(" ")
            stacks[tuple(frames.split(";"))] += int(microseconds) / 1e6
        return stacks


class Attune:
    """Attune, run as some user in a directory of the test's own."""

    collection_count = 0  # of all instances

    def __init__(self, executable, directory, prefix=()):
        self.executable, self.directory, self.prefix = executable, directory, list(prefix)
        self.is_privileged = os.geteuid() == 0 and not prefix
        self.wrapper = []  # a command that runs Attune in changed surroundings
        self.uses_perf_events = True
        self.result_count = 0

    def need_perf_events(self):
        if reason := perf_events_refusal(*self.prefix):
            pytest.skip(
                f"the kernel refuses perf events ({reason}): it takes "
                "kernel.perf_event_paranoid of 2 or less, and in a container CAP_PERFMON"
            )

    def command(self, *arguments):
        collects = arguments[:1] in [("collect",), ("collect-with",)]
        Attune.collection_count += collects
        if collects and self.uses_perf_events:
            self.need_perf_events()
        return [str(word) for word in (*self.prefix, *self.wrapper, self.executable, *arguments)]

    def run(self, *arguments, **options):
        return run(*self.command(*arguments), cwd=self.directory, **options)

    def build(self, *sources, flags=(), compiler="gcc", output=None):
        """Compiles at -O2 -g. A relative source is looked for under tests/."""
        need(compiler)
        output = self.directory / (output or Path(sources[0]).stem)
        paths = [TESTS / source for source in sources]
        run(compiler, "-O2", "-g", "-pthread", "-I", WORKLOADS, *paths, *flags, "-o", output)
        return output

    def new_result_path(self):
        self.result_count += 1
        return self.directory / f"result{self.result_count}"

    def collect(self, *target, options=(), analysis="hotspots", **run_options):
        path = self.new_result_path()
        done = self.run("collect", analysis, "-r", path, *options, "--", *target, **run_options)
        return Result(self, path, done)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def only(*names):
    """The options by which a system-wide test records nothing but its own programs."""
    return ["-strategy", ",".join([":notrace:notrace", *(f"{name}:trace:trace" for name in names)])]


def line_of(path, text):
    return next(n for n, line in enumerate(Path(path).read_text().splitlines(), 1) if text in line)
