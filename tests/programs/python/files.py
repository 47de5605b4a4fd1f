"""Two functions, and two lines of one, whose calls have the same native stack."""

import os
import threading


def few(fd):
    os.write(fd, b"x" * 10)


def many(fd):
    os.write(fd, b"x" * 100)
    os.write(fd, b"x" * 1000)


def work():
    fd = os.open("written", os.O_WRONLY | os.O_CREAT)
    for _ in range(100):
        for function in few, many:
            function(fd)
    for n in range(20):  # each takes the address of the one before
        scope = {"os": os}
        exec(f"def made{n:02}(fd): os.write(fd, b'x' * 7)", scope)
        scope.pop(f"made{n:02}")(fd)


for _ in range(2):  # the second may inherit what the hooks kept for the first
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
work()
if child := os.fork():
    os.waitpid(child, 0)
else:
    work()
