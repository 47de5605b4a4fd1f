"""Keeps objects of several kinds. With an argument, it tells what tracemalloc makes of them."""

import os
import sys
import tracemalloc
import zlib


def small_objects():
    return list(map(("{}" + "." * 50).format, range(60_000)))


def large_blocks():
    return list(map(bytes, [100_000] * 100))


def alike_blocks():
    return list(map(bytes, [100_000] * 50))


def two_lines():
    first = bytearray(3_000_000)
    second = bytearray(1_000_000)
    return first, second


def in_a_library():
    return list(map(zlib.compressobj, [6] * 10))


def dropped():
    return len(list(map(str, range(20_000))))


kept = []
if sys.argv[1:]:
    tracemalloc.start()
for function in dropped, small_objects, large_blocks, alike_blocks, two_lines, in_a_library:
    before = tracemalloc.get_traced_memory()[0]
    kept.append(function())
    print("truth", function.__name__, tracemalloc.get_traced_memory()[0] - before, flush=True)
os._exit(0)
