"""What the benchmarks share: a scratch directory, the two profilers, and figures with targets."""

import csv
import io
import os
import select
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Optional, Sequence

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("ATTUNE_BUILD", ROOT / "build"))
WORKLOADS = ROOT / "tests" / "workloads"
PERF_STACKS = ["--call-graph", "dwarf,65528"]


class Failure(Exception):
    """A command that a benchmark depends on did not work."""


@dataclass
class Figure:
    title: str
    value: float
    unit: str = ""
    at_least: Optional[float] = None
    at_most: Optional[float] = None
    detail: str = ""

    @property
    def is_met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )

    def __str__(self) -> str:
        target = ""
        for sign, bound in ((">=", self.at_least), ("<=", self.at_most)):
            if bound is not None:
                target = f"{'met' if self.is_met else 'MISSED':6} {sign} {bound:g}{self.unit}"
        value = f"{self.value:.4g}{self.unit}"
        return f"  {self.title:38} {value:>10}  {target:16} {self.detail}".rstrip()


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # at the peak

    def figures(
        self, title: str, most_seconds: Optional[float], most_megabytes: Optional[float]
    ) -> list[Figure]:
        detail = f"{self.cpu_seconds:.2f} s of CPU"
        return [
            Figure(title, self.seconds, " s", at_most=most_seconds, detail=detail),
            Figure("  peak memory", self.megabytes, " MB", at_most=most_megabytes),
        ]


def median_cost(costs: Sequence[Cost]) -> Cost:
    medians: list[float] = [statistics.median(each) for each in zip(*map(astuple, costs))]
    return Cost(*medians)


class Rig:
    """Runs commands in a scratch directory, as the user that `prefix` selects."""

    def __init__(self, directory: Path, prefix: Sequence[str], repeats: Optional[int]) -> None:
        self.directory, self.prefix, self.repeats = directory, list(prefix), repeats
        # Copies, because the checkout may be closed to another user.
        self.attune = str(shutil.copy(BUILD / "attune", directory))
        shutil.copytree(WORKLOADS, directory, dirs_exist_ok=True, copy_function=shutil.copyfile)
        directory.chmod(0o777)
        # Neither tool may reach for the network, or find a cache from an earlier run.
        self.environment = {**os.environ, "HOME": str(directory), "DEBUGINFOD_URLS": ""}

    def run(self, *command: str) -> str:
        done = subprocess.run(
            [*self.prefix, *command],
            cwd=self.directory,
            env=self.environment,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode != 0:
            raise Failure(f"{' '.join(command)} failed:\n{done.stderr}")
        return done.stdout

    def report(self, *words: str) -> Cost:
        """Runs `attune report` into the file `report`."""
        command = [*self.prefix, self.attune, "report", *words]
        start = time.monotonic()
        with open(self.directory / "report", "w") as output:
            process = subprocess.Popen(
                command, cwd=self.directory, env=self.environment, stdout=output
            )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise Failure(f"{' '.join(command)} failed")
        seconds = time.monotonic() - start
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)

    def check_cpu_time(self, seconds: float) -> None:
        """Of all rows of the last report, which was CSV."""
        with open(self.directory / "report") as table:
            total = sum(float(row["CPU Time"]) for row in csv.DictReader(table, delimiter="\t"))
        if abs(total / seconds - 1) > 1e-3:
            raise Failure(f"the report has {total} s of CPU time, and not {seconds}")

    def seconds_after_exit(
        self, recorder: Sequence[str], target: Sequence[str], then: Sequence[str] = ()
    ) -> float:
        """From the target's exit, seen from outside, until the recorder and `then` are done."""
        command = [*self.prefix, *recorder, "sh", "-c", 'echo $$; exec "$@"', "sh", *target]
        with tempfile.TemporaryFile("w+") as log, subprocess.Popen(
            command, cwd=self.directory, env=self.environment, stdout=subprocess.PIPE, stderr=log
        ) as process:
            assert process.stdout
            if pid := process.stdout.readline():
                with open(os.pidfd_open(int(pid))) as ended:
                    select.select([ended], [], [])
            start = time.monotonic()
            process.communicate()
            if process.returncode != 0:
                log.seek(0)
                raise Failure(f"{' '.join(recorder)} failed:\n{log.read()}")
        if then:
            self.run(*then)
        return time.monotonic() - start

    def attune_collect(self, *options: str, analysis: str = "hotspots") -> list[str]:
        """The command up to the target. It records into `result`, which is removed first."""
        shutil.rmtree(self.directory / "result", ignore_errors=True)
        return [self.attune, "collect", analysis, "-r", "result", *options, "--"]

    def perf_record(self, rate_hz: int, *options: str) -> list[str]:
        """Likewise, into `perf.data`. Filling perf's cache of binaries would count against it."""
        (self.directory / "perf.data").unlink(missing_ok=True)
        if self.prefix or os.geteuid() != 0:  # newer kernels refuse to be asked for their frames
            options = ("--user-callchains", *options)
        return [
            "perf",
            "record",
            "--no-buildid-cache",
            "-o",
            "perf.data",
            f"-F{rate_hz}",
            *options,
            "--",
        ]

    def summary(self) -> dict[str, str]:
        text = self.run(self.attune, "report", "summary", "-r", "result", "-format", "csv")
        return {row[1]: row[2] for row in csv.reader(io.StringIO(text), delimiter="\t") if row[2:]}

    def size_bytes(self, name: str) -> int:
        path = self.directory / name
        return sum(file.stat().st_size for file in (path, *path.glob("*")) if file.is_file())
