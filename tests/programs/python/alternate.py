"""Two functions take turns after about 100 microseconds. One of them works in zlib."""

import random
import sys
import time
import zlib

DATA = random.Random(1).randbytes(1 << 22)


def interpreted(count):
    total = 0
    for i in range(count):
        total += i * i


def native(data):
    zlib.adler32(data)


def best_time(function, argument):
    times = []
    for _ in range(3):
        start = time.thread_time()
        function(argument)
        times.append(time.thread_time() - start)
    return min(times)


work = {
    interpreted: int(20_000 * 100e-6 / best_time(interpreted, 20_000)),
    native: DATA[: int(len(DATA) * 100e-6 / best_time(native, DATA))],
}
spent = dict.fromkeys(work, 0.0)
now = begin = time.thread_time()
while now - begin < float(sys.argv[1]):
    for function, argument in work.items():
        function(argument)
        before, now = now, time.thread_time()
        spent[function] += now - before
for function, seconds in spent.items():
    print("truth", function.__name__, seconds)
