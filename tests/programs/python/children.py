"""Works in a child of each kind that multiprocessing has."""

import multiprocessing
import time


def spin():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def fork():
    spin()


def spawn():
    spin()


def forkserver():
    spin()


if __name__ == "__main__":
    spin()  # so that the first child has code which its parent has told of
    for function in fork, spawn, forkserver:
        child = multiprocessing.get_context(function.__name__).Process(target=function)
        child.start()
        child.join()
