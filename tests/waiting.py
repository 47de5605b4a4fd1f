"""The waits of a live program, against what it measured of itself."""

from collections import Counter, defaultdict

import pytest
from format_reader import read_records

STATES = ["blocked", "preempted", "off", "spinning"]


class Waits:
    """A result's rows by object and blocker. An object goes by a part of its label."""

    def __init__(self, result):
        self.result = result
        self.rows = self.select()

    def select(self, *options):
        return self.result.rows("hotspots", "-group-by", "sync-object,blocker", *options)

    def total(self, column, label, blocker=None, rows=None):
        return sum(
            float(row[column] or 0)
            for row in (self.rows if rows is None else rows)
            if f" {label} " in f" {row['Sync Object']} " and blocker in (None, row["Blocker"])
        )

    def count(self, label):
        return self.total("Wait Count", label)

    def check(self, waiter, label, blocker, seconds, least=0.029):
        """The waiter's time in the call is there, and what it was blocked for is blamed rightly."""
        rows = self.select("-filter", f"function-stack={waiter}")
        blocked = self.total("Wait Time", label, None, rows)
        blamed = self.total("Wait Time", label, blocker, rows)
        # It was kept waiting for `least`. On a busy machine it may be preempted for the rest.
        assert least <= blocked <= 1.01 * seconds + 1e-4, (waiter, rows)
        assert blamed >= 0.99 * blocked, (waiter, rows)


class Lives:
    """The seconds of each thread in each state, from the trace itself."""

    def __init__(self, result):
        self.threads, self.waits, self.pauses = {}, [], []
        self.seconds, self.elapsed_ns = defaultdict(Counter), 0
        for kind, record in read_records(result.path / "trace"):
            if kind == "thread":
                self.threads[record["id"]] = record
            elif kind == "sample":
                self.seconds[record["thread"]]["cpu"] += record["weight_ns"] / 1e9
            elif kind == "wait":
                self.waits.append(record)
                state = STATES[record["state"]]
                self.seconds[record["thread"]][state] += record["duration_ns"] / 1e9
            elif kind == "pause":
                self.pauses.append((record["end_ns"] - record["length_ns"], record["end_ns"]))
            elif kind in ("progress", "end"):
                self.elapsed_ns = record["time_ns"]

    def of_tid(self, tid):
        return max(thread for thread, record in self.threads.items() if record["tid"] == tid)

    def lifetime(self, thread):
        begin, end = self.threads[thread]["begin_ns"], self.threads[thread]["end_ns"]
        end = end or self.elapsed_ns
        paused = sum(max(min(end, last) - max(begin, first), 0) for first, last in self.pauses)
        return (end - begin - paused) / 1e9

    def off_cpu(self, thread):
        return sum(self.seconds[thread][state] for state in STATES[:3])

    def assert_all_add_up(self, slack_s=0.002):
        for thread in self.threads:
            total = self.seconds[thread]["cpu"] + self.off_cpu(thread)
            assert total == pytest.approx(self.lifetime(thread), rel=0.01, abs=slack_s), (
                self.threads[thread],
                self.seconds[thread],
            )
