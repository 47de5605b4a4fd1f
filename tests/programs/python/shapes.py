"""Spends time in Python frames of every shape, and says how much."""

import asyncio
import random
import sys
import threading
import time
import zlib

SLICE_S = float(sys.argv[1])
DATA = random.Random(1).randbytes(20_000)


def spin(seconds=SLICE_S):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def producer():
    for _ in range(10):
        yield spin(SLICE_S / 10)


def consumer():
    yield from producer()


def generators():
    list(consumer())


async def awaited():
    await asyncio.sleep(0)
    spin()


async def task():
    await awaited()


def coroutines():
    asyncio.run(task())


def dive(depth):
    return dive(depth - 1) if depth else spin()


def recursion():
    sys.setrecursionlimit(5000)
    dive(2000)


class Größe:
    def 計算(self, _):
        spin(SLICE_S / 2)
        return 0


def callback():
    sorted([1, 2], key=Größe().計算)


def reuse():
    """Each function takes the addresses of the one before, and only one kind calls zlib."""
    bodies = {"packs": "zlib.compress(DATA, 9)", "loops": "for _ in range(20_000): pass"}
    end = time.thread_time() + 2 * SLICE_S
    while time.thread_time() < end:
        for name, body in bodies.items():
            space = {"zlib": zlib, "DATA": DATA}
            exec(f"def {name}():\n {body}\n{name}()", space)
            space.clear()


def worker():
    end = time.thread_time() + SLICE_S
    while time.thread_time() < end:
        zlib.compress(DATA, 9)  # without the GIL


def timed(function):
    start = time.thread_time()
    function()
    print("truth", function.__name__, time.thread_time() - start)


for shape in generators, coroutines, recursion, callback, reuse:
    timed(shape)
thread = threading.Thread(target=timed, args=[worker])
thread.start()
thread.join()
