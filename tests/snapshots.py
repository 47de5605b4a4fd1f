"""Runs written as text for the performance snapshot, and what it says of them."""

import random
import re

from timed_traces import Program
from traces import MAPPING

KB, MB = 1 << 10, 1 << 20
SEQUENTIAL, SCRAMBLED = 1, 3
TYPE = "performance-snapshot"


class Run(Program):
    def __init__(self, threads=1, **options):
        usual = {"analysis": TYPE, "waits": "switches glimpses", "program": "./app"}
        usual |= {"target_options": "--", "cache_sizes": f"{32 * KB} {MB} {16 * MB}"}
        super().__init__(threads, **usual | options)

    def in_loop(self, frame, **facts):
        """Puts the code of a frame in the loop of its function."""
        location, name = self.location(frame), frame.partition(":")[0]
        scope = self.ids["scope", (0, self.ids["function", (1, name)], 0)]
        loop, _ = self.define("loop", name, scope=scope, address=location, **facts)
        line = int(frame.partition(":")[2])
        place = {"address": 0x10 * location, "scope": scope, "file": 1, "line": line}
        return self.add("place", location=location, loop=loop, **place)

    def ranges_over(self, milliseconds, size, course=SCRAMBLED):
        self.in_loop("walk:7").in_loop("walk:8")
        self.add("touch", address=0x10 * self.location("walk:7"), course=course)
        generator, data = random.Random(size), self.memory_object(MAPPING)
        for _ in range(milliseconds):
            offset = generator.randrange(0, size, 8)
            self.touch(1, "main walk:7", data, address=(1 << 40) + offset, offset=offset, size=size)
        return self.spend(1000 - milliseconds, "main walk:8", 1000 - milliseconds)


class Snapshot:
    def __init__(self, result, *options):
        rows = result.rows("summary", *options)
        pairs = [(row["Metric Name"], row["Metric Value"]) for row in rows]
        self.figures = dict(reversed(pairs))
        self.text = result.report("summary", *options)
        found = re.findall(r"^    ([a-z-]+): \S+ to gain, or (\d+)%", self.text, re.M)
        self.gains = [(name, int(percent)) for name, percent in found]
        self.first = found[0][0] if found else None
        self.commands = re.findall(r"^ +Command: (.*)", self.text, re.M)

    def __getitem__(self, name):
        return float(self.figures[name].split()[0].rstrip("%s"))
