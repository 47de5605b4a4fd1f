"""Reads each export back, with its real consumer where there is one."""

import base64
import gzip
import json
import re
import sqlite3
import struct
import zlib
from collections import Counter, defaultdict, namedtuple

from harness import need, run
from traces import MS

SUFFIXES = {"pprof": "pb.gz", "perfetto": "pftrace", "speedscope": "json", "sqlite": "db"}


def export(result, form, *options):
    path = result.attune.directory / f"out.{SUFFIXES.get(form, form)}"
    result.attune.run("export", form, "-r", result.path, "-o", path, *options)
    return path


def pprof(path, *options):
    need("go")
    return run("go", "tool", "pprof", "-symbolize=none", *options, path).stdout


def pprof_stacks(path, index="cpu"):
    stacks = Counter()
    text = pprof(path, "-traces", "-unit=ns", f"-sample_index={index}")
    for block in re.split(r"^-+\+-+\n", text, flags=re.M)[1:-1]:
        lines = [line for line in block.splitlines() if not re.match(r" *\w+:  ", line)]
        weight, first = re.fullmatch(r" *(\d+)\w*   (.*)", lines[0]).groups()
        names = [first, *(line.strip() for line in lines[1:])]
        stacks[tuple(name.removesuffix(" (inline)") for name in reversed(names))] += int(weight)
    return +stacks


def speedscope_stacks(path):
    document, stacks = json.loads(path.read_text()), Counter()
    names = [frame["name"] for frame in document["shared"]["frames"]]
    for profile in document["profiles"]:
        assert profile["endValue"] - profile["startValue"] == sum(profile["weights"])
        for frames, weight in zip(profile["samples"], profile["weights"], strict=True):
            stacks[tuple(names[frame] for frame in frames)] += weight
    return stacks


def query(path, sql):
    connection = sqlite3.connect(path)
    try:
        return connection.execute(sql).fetchall()
    finally:
        connection.close()


def sqlite_stacks(path):
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    assert query(path, "PRAGMA foreign_key_check") == []
    names, stacks = defaultdict(list), Counter()
    for stack, name in query(path, "SELECT stack_id, function FROM stack_frames ORDER BY -depth"):
        names[stack].append(name)
    for stack, weight in query(path, "SELECT * FROM stack_times"):
        stacks[tuple(names[stack])] += weight
    return +stacks


def varint(data, position):
    value = shift = 0
    while True:
        byte, position = data[position], position + 1
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            return value, position


class Message(defaultdict):
    """A protocol buffer's values, by the number of their field."""

    def __init__(self, data):
        super().__init__(list)
        position = 0
        while position < len(data):
            tag, position = varint(data, position)
            assert tag & 7 in (0, 1, 2)
            value, position = (8, position) if tag & 7 == 1 else varint(data, position)
            if tag & 7 != 0:
                assert position + value <= len(data)
                value, position = data[position:][:value], position + value
            self[tag >> 3].append(value)

    def one(self, number, otherwise=None):
        [value] = self[number] or [otherwise]
        return value

    def parts(self, number):
        return [Message(data) for data in self[number]]

    def packed(self, number):
        data, position = self.one(number, b""), 0
        while position < len(data):
            value, position = varint(data, position)
            yield value


Frame = namedtuple("Frame", "function module build_id file line")
Sample = namedtuple("Sample", "time_ns pid tid cpu frames weights")


class Perfetto:
    """Follows Perfetto's published protos and the rules of its importer, and not Attune's copy of
    them: whatever a sample refers to must have come earlier in its sequence."""

    NAMES, FRAMES, STACKS, BUILD_IDS, PATHS, FILES, MAPPINGS = 5, 6, 7, 16, 17, 18, 19

    def __init__(self, path):
        self.interned, self.processes, self.threads = {}, {}, {}
        self.samples, self.sources, self.commands, uuids = [], {}, {}, set()
        packets = Message(path.read_bytes()).parts(1)
        assert {packet.one(10) for packet in packets} == {1}
        assert [packet.one(13) for packet in packets] == [1] + [2] * (len(packets) - 1)
        [defaults] = packets[0].parts(59)[0].parts(100)
        assert defaults.one(1), "the viewer has no tracks for samples without a source"
        counters = defaults.parts(2) + defaults.parts(3)
        self.units = {counter.one(2).decode(): counter.one(3) for counter in counters}
        for packet in packets:
            for data in packet.parts(12):
                self.intern(data)
            for track in packet.parts(60):
                assert track.one(1) and track.one(1) not in uuids
                uuids.add(track.one(1))
                self.describe(track)
            for source in packet.parts(139):
                self.sources[source.one(1).decode()] = source.one(2)
            for sample in packet.parts(135):
                self.samples.append(self.sample(packet.one(8), sample))

    def intern(self, data):
        for table in list(data):
            for entry in data.parts(table):
                assert entry.one(1) and (table, entry.one(1)) not in self.interned
                self.interned[table, entry.one(1)] = entry

    def describe(self, track):
        for process in track.parts(3):
            assert process.one(1) not in self.processes, "a second track means a reused pid"
            self.processes[process.one(1)] = process.one(6).decode()
            self.commands[process.one(1)] = process[2]
        for thread in track.parts(4):
            assert thread.one(1) in self.processes
            self.threads[thread.one(1), thread.one(2)] = thread.one(5).decode()

    def string(self, table, iid):
        return self.interned[table, iid].one(2) if iid else b""

    def frame(self, iid):
        frame = self.interned[self.FRAMES, iid]
        mapping = self.interned[self.MAPPINGS, frame.one(3)]
        assert frame.one(4) is not None, "a frame with a mapping must have an address"
        return Frame(
            self.string(self.NAMES, frame.one(2)).decode(),
            "".join("/" + self.string(self.PATHS, part).decode() for part in mapping[7]),
            self.string(self.BUILD_IDS, mapping.one(2)).hex(),
            self.string(self.FILES, frame.one(5)).decode(),
            frame.one(6),
        )

    def sample(self, time_ns, sample):
        [task] = sample.parts(1)
        assert time_ns is not None and (task.one(2), task.one(3)) in self.threads
        cpu = sample.parts(3)[0].one(2) if sample[3] else None
        frames = [self.frame(iid) for iid in self.interned[self.STACKS, sample.one(6)][2]]
        weights = dict(zip(self.units, [sample.one(11), *sample.packed(14)], strict=True))
        return Sample(time_ns, task.one(2), task.one(3), cpu, frames, weights)


def perfetto_stacks(path, counter="cpu"):
    stacks = Counter()
    for sample in Perfetto(path).samples:
        stacks[tuple(frame.function for frame in sample.frames)] += sample.weights[counter]
    return +stacks


READERS = {
    "pprof": pprof_stacks,
    "perfetto": perfetto_stacks,
    "speedscope": speedscope_stacks,
    "sqlite": sqlite_stacks,
}


def exported_stacks(result, form, *options):
    """Nanoseconds by the names of a stack, from its root."""
    return READERS[form](export(result, form, *options))


def track_events(path):
    """Slices and values, as Perfetto pairs them: by time, and then in the order of the file."""
    tracks, events, slices, values = {0: None}, [], [], []
    for packet in Message(path.read_bytes()).parts(1):
        for track in packet.parts(60):
            assert track.one(5, 0) in tracks
            tracks[track.one(1)] = track
        events += [(packet.one(8) // MS, event) for event in packet.parts(11)]
    stacks = {uuid: [] for uuid in tracks}
    for time, event in sorted(events, key=lambda pair: pair[0]):
        stack, track = stacks[event.one(11)], tracks[event.one(11)]
        if event.one(9) in (1, 3):
            details = {part.one(10).decode(): part.one(6).decode() for part in event.parts(4)}
            stack.append((event.one(23).decode(), time, details))
        if event.one(9) in (2, 3):
            name, begin, details = stack.pop()
            slices.append((name, begin, time, details))
        if event.one(9) == 4:
            assert track[8] == [b""]
            values.append((track.one(2).decode(), time, *struct.unpack("<d", event.one(44))))
    return slices, values


def contents(path):
    data = path.read_bytes()
    if path.suffix == ".html":
        packed = re.findall(b"<script type=text/plain>(.*?)</script>", data)
        text = b"".join(zlib.decompress(base64.b64decode(value)) for value in packed)
        return re.sub(rb'"glossary":\{.*?"\}', b"", text)
    return gzip.decompress(data) if path.suffix == ".gz" else data
