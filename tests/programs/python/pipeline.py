"""A few steps of NumPy, of which one line is all BLAS."""

import time

import numpy


def multiply(matrix):
    shifted = matrix + 1
    return matrix @ shifted


matrix = numpy.random.default_rng(1).random((400, 400))
start = time.thread_time()
while time.thread_time() - start < 0.3:
    multiply(matrix)
