"""A process that waits to be attached to, and a collection that runs beside the test."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import Result, wait_until


class Target(subprocess.Popen):
    def __init__(self, *command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        super().__init__([str(word) for word in command], text=True, bufsize=1, **pipes)
        assert self.stdout.readline() == "ready\n"

    def do(self, letter):
        self.stdin.write(letter)
        self.stdin.flush()
        assert self.stdout.readline() == "done\n"

    def cpu_time(self):
        return time.clock_gettime(~self.pid << 3 | 2)  # as clock_getcpuclockid makes it

    def await_cpu_time(self, seconds):
        until = self.cpu_time() + seconds
        wait_until(lambda: self.cpu_time() > until)

    def threads(self, key):
        """A field of the status of each thread."""
        texts = [path.read_text() for path in Path(f"/proc/{self.pid}/task").glob("*/status")]
        return [re.search(rf"^{key}:\s*(\S+)", text, re.M)[1] for text in texts]


class Collection(subprocess.Popen):
    def __init__(self, attune, *options, analysis="hotspots"):
        self.attune, self.path = attune, attune.new_result_path()
        command = attune.command("collect", analysis, "-r", self.path, *options)
        super().__init__(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
        self.said = ""
        while "Collection started" not in self.said:
            line = self.stderr.readline()
            assert line, self.said
            self.said += line

    def end(self, number=signal.SIGINT):
        if number:
            os.killpg(self.pid, number)
        self.said += self.stderr.read()
        assert self.wait() == (-number if number == signal.SIGKILL else 0), self.said
        return Result(self.attune, self.path)


def refuse_perf_events(attune):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and int(scope.read_text()) > (2 if attune.is_privileged else 0):
        pytest.skip("Yama forbids ptrace")
    attune.wrapper = [attune.build("workloads/no_perf_events.c")]
    attune.need_perf_events = lambda: None
    return attune
