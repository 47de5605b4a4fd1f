"""Threads that compete for the interpreter's lock, and then for one of their own."""

import threading
import time

LOCK = threading.Lock()


def off_cpu():
    """Seconds in which the thread neither ran nor was ready to."""
    with open("/proc/thread-self/schedstat", "rb", buffering=0) as file:
        ready_ns = int(file.read().split()[1])
    return time.monotonic() - time.thread_time() - ready_ns / 1e9


def hog(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(20_000):
            pass


def brief(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(20_000):
            pass


def nap():
    time.sleep(0.0001)


def holder():
    """It lets go of the lock in a function that takes no time."""
    while not stops:
        hog(0.003)
        nap()


def victim():
    began, was_off = time.monotonic(), off_cpu()
    ran = time.thread_time()
    brief(0.2)
    truth["least"] = off_cpu() - was_off
    truth["most"] = time.monotonic() - began - (time.thread_time() - ran)
    stops.append(True)


def queue_up():
    began = time.monotonic()
    with LOCK:
        truth["lock"] = time.monotonic() - began


def keep(thread):
    with LOCK:
        thread.start()
        time.sleep(0.1)


truth, stops = {}, []
threads = [threading.Thread(target=function) for function in (holder, victim, queue_up)]
threads[0].start()
threads[1].start()
threads[0].join()
threads[1].join()
keep(threads[2])
threads[2].join()
for key, value in truth.items():
    print("truth", key, value)
