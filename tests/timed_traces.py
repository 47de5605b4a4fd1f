"""Traces of several threads, with tasks, frames and waits at given times."""

import struct

from traces import BLOCKED, MS, Trace

TASK, FRAME, MARK, LEVEL, TOTAL = range(5)
OUTSIDE = "[Outside any task]"
KINDS = {"Mutex": 1, "Spin": 3, "Condition": 4, "Barrier": 6, "Futex": 8, "Thread": 9}


class Annotated(Trace):
    """Times are milliseconds."""

    def __init__(self):
        super().__init__()
        self.add("thread", id=2, process=1, tid=101, name="worker")

    def topic(self, kind, domain, name):
        return self.define("topic", (kind, domain, name), kind=kind, domain=domain, name=name)[0]

    def interval(self, topic, begin, end, **fields):
        times = {"end_ns": end * MS, "duration_ns": (end - begin) * MS}
        return self.add("interval", topic=topic, **times, **fields)

    def task(self, name, begin, end, thread=1, domain="app", **fields):
        return self.interval(self.topic(TASK, domain, name), begin, end, thread=thread, **fields)

    def frame(self, domain, begin, end, **fields):
        return self.interval(self.topic(FRAME, domain, ""), begin, end, **fields)

    def readings(self, kind, name, values, **fields):
        for time, value in values.items():
            [bits] = struct.unpack("<Q", struct.pack("<d", value))
            topic = self.topic(kind, "", name)
            self.add("reading", topic=topic, time_ns=time * MS, value_bits=bits, **fields)
        return self

    def busy(self, frames, begin, end, thread=1):
        self.time_ns = begin * MS
        return self.spend(end - begin, frames, samples=end - begin, thread=thread, cpu=thread)


def table(result, group_by, *options):
    """Each row's keys, to its CPU time and then the times and counts of its intervals."""
    rows = {}
    for row in result.rows("hotspots", "-group-by", group_by, *options):
        keys = list(row.values())[: group_by.count(",") + 1]
        titles = ["CPU Time", "Task Time", "Task Count", "Frame Time", "Frame Count"]
        assert " ".join(keys) not in rows
        rows[" ".join(keys)] = tuple(
            round(float(row[title]) * (1000 if "Time" in title else 1)) if row[title] else None
            for title in titles
            if title in row
        )
    return rows


class Threaded(Annotated):
    def __init__(self, sources="switches hooks"):
        super().__init__()
        self.add("property", key="waits", value=sources)


KINDS |= {"Sleep": 11, "File": 13}


class Program(Trace):
    """A run told thread by thread, in milliseconds. Threads count from 1, and an object is
    "KIND NAME"."""

    def __init__(self, threads, cores=2, length=1000, waits="switches hooks", **properties):
        super().__init__()
        usual = {"logical-cpus": str(cores), "physical-cores": str(cores)}
        usual |= {"analysis": "threading", "waits": waits} if waits else {}
        for key, value in (usual | properties).items():
            self.add("property", key=key.replace("_", "-"), value=value)
        self.length = length
        for thread in range(2, threads + 1):
            self.lives(thread)

    def lives(self, thread, begin=0, end=0):
        times = {"begin_ns": begin * MS, "end_ns": end * MS}
        return self.add("thread", id=thread, process=1, tid=99 + thread, name="app", **times)

    def runs(self, thread, begin, end, function="work"):
        self.time_ns = begin * MS
        return self.spend(end - begin, f"main {function}", end - begin, thread=thread)

    def waits(self, thread, begin, end, on=None, held_by="", state=BLOCKED, at="wait", **fields):
        if on:
            kind, name = on.split()
            fields["sync_object"] = self.sync_object(name, KINDS[kind], stack=self.stack(at))
        fields = {"thread": thread, "end_ns": round(end * MS), **fields}
        return self.wait(end - begin, f"main {at}", blocker=held_by, state=state, **fields)

    def write(self, attune, **end_fields):
        return super().write(attune, time_ns=self.length * MS, **end_fields)
