"""Waits with the same native stack, which only Python's frames tell apart."""

import threading
import time


def seldom():
    time.sleep(0.0001)


def often():
    time.sleep(0.0001)


def work():
    for _ in range(20):
        for function in often, seldom, often:
            function()


threads = [threading.Thread(target=work) for _ in range(4)]
for pair in threads[:2], threads[2:]:  # these inherit what the hooks kept for the first two
    for thread in pair:
        thread.start()
    for thread in pair:
        thread.join()
work()
