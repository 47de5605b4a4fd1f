"""Attune on a terminal of its own."""

import fcntl
import os
import pty
import struct
import subprocess
import termios

import pytest


def on_terminal(attune, *arguments, columns=80, **variables):
    """What Attune writes to a terminal that is its own."""
    command = attune.command(*arguments)
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", **variables}
    streams = dict(stdin=slave, stdout=slave, stderr=slave)
    output = b""
    with subprocess.Popen(
        ["setsid", "--ctty", *command], cwd=attune.directory, env=environment, **streams
    ):
        os.close(slave)
        with open(master, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while True:  # until EIO says that the other side is closed
                output += terminal.read(4096)
    return output.decode()
