"""Does what the letters on its input say, for a profiler that attaches to it."""

import os
import random
import sys
import threading
import time
import zlib

DATA = random.Random(1).randbytes(5000)


def interpreted():
    total = 0
    for i in range(3000):
        total += i * i


def native():
    zlib.compress(DATA, 1)


def alternate(seconds):
    """Each turn takes about 100 microseconds."""
    spent = {interpreted: 0.0, native: 0.0}
    while sum(spent.values()) < seconds:
        for function in spent:
            start = time.thread_time()
            function()
            spent[function] += time.thread_time() - start
    return spent[native] / sum(spent.values())


def in_thread():
    alternate(0.1)


def in_child():
    alternate(0.1)
    os._exit(0)


def listen():
    return sys.stdin.read(1)


def work():
    share = alternate(float(sys.argv[1]))
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    os.waitpid(os.fork() or in_child(), 0)
    return share


def compete():
    threads = [threading.Thread(target=in_thread) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    time.sleep(0.05)


print("ready", flush=True)
while letter := listen():
    answer = work() if letter == "w" else compete()
    print("done", answer, sep="\n", flush=True)
