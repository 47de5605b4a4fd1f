"""A collection that runs beside the test, of a target that works when it is told to."""

import subprocess
import threading

from harness import TIMEOUT_S, Result


class Live:
    def __init__(self, attune, *options, path=None, **popen):
        self.attune = attune
        self.result = Result(attune, path or attune.new_result_path())
        program = attune.directory / "steered"
        if not program.exists():
            attune.build("programs/steered.c")
        self.process = subprocess.Popen(
            attune.command("collect", "-r", self.result.path, *options, "--", program),
            **{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **popen},
            stderr=subprocess.PIPE,
            text=True,
            cwd=attune.directory,
        )
        self.watchdog = threading.Timer(TIMEOUT_S, self.close)
        self.watchdog.start()
        self.log = ""

    def __enter__(self):
        try:
            self.await_line("Collection started")
        except AssertionError:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.watchdog.cancel()
        self.process.kill()
        if self.process.stdin:
            self.process.stdin.close()  # which ends the target
        self.process.wait()

    def await_line(self, text):
        while line := self.process.stderr.readline():
            self.log += line
            if text in line:
                return
        raise AssertionError(f"no {text!r} in:\n{self.log}")

    def tell(self, line):
        """Returns the target's pid once it has obeyed."""
        print(line, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline().split()[1])

    def command(self, *words, **options):
        return self.attune.run("command", *words, "-r", self.result.path, **options)

    def state(self):
        return self.command("status").stdout.splitlines()[1].split()[1]

    def finish(self, status=0):
        print(f"exit {status}", file=self.process.stdin, flush=True)
        self.log += self.process.stderr.read()
        assert self.process.wait() == status, self.log
        return self.result
