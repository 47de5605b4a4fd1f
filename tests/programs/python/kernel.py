"""Two functions make the same system call from the same native stack. The one that does the more in
user mode does the less in the kernel."""

import os
import sys
import time

SOURCE = os.open("/dev/urandom", os.O_RDONLY)


def reads_much():
    os.read(SOURCE, 120_000)


def reads_little():
    for _ in range(10_000):
        pass
    os.read(SOURCE, 20_000)


spent = {reads_much: 0.0, reads_little: 0.0}
now = begin = time.thread_time()
while now - begin < float(sys.argv[1]):
    for function in spent:
        function()
        before, now = now, time.thread_time()
        spent[function] += now - before
for function, seconds in spent.items():
    print("truth", function.__name__, seconds)
