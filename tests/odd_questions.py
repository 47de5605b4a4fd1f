"""A seeded stream of questions for the GUI's server: well-formed, but as odd as an address can be.

Most values come from the server's own answers, so that questions get past its first checks."""

import random
from collections import defaultdict

WILD = ["", "0", "1", "-1", "4294967295", "4294967296", "18446744073709551615", "1e9", "1e300"]
WILD += ["nan", "0.000000001", "18446744073", "=", ",", ".", ";", "*", "~", "%s%n", b"\xff\xfe"]
WILD += ["[Unknown]", "x" * 3000, "1," * 600, "function," * 20 + "thread"]

SOURCE = "source-object source-object metric column"
TIMELINE = "rows start end"
PARAMETERS = {
    "result": "",
    "summary": "",
    "filters": "",
    "choices": "group-by metric search",
    "grid": "rows group-by focus metric column expand sort-asc sort-desc search open hot select "
    "first count whole",
    "flame": "metric inverted by-thread zoom search resolution",
    "stacks": "row metric role index callee caller skip",
    "source": SOURCE,
    "source-text": "file",
    "source-objects": "metric column search",
    "assembly": SOURCE + " first count",
    "assembly-of-line": SOURCE + " file line",
    "tracks": "rows metric",
    "timeline": TIMELINE + " tracks bin-count",
    "moment": TIMELINE + " track state",
}


class Asker:
    def __init__(self, server, seed):
        self.server, self.random = server, random.Random(seed)
        self.results = sorted(server.results())
        self.heard = defaultdict(lambda: defaultdict(list))  # by result, by key of an answer
        self.scope = []
        self.result = self.baseline = None

    def note(self, heard, key, value):
        if isinstance(value, dict):
            for name, part in value.items():
                self.note(heard, key if name == "name" and key == "groupings" else name, part)
        elif isinstance(value, list):
            for part in value[:60]:
                self.note(heard, key, part)
        elif isinstance(value, str) and len(value) < 500 and value not in heard[key]:
            heard[key].append(value)

    def any_of(self, *keys):
        heard = self.heard[self.result]
        return self.random.choice(heard[self.random.choice(keys)] or ["main"])

    def some(self, separator, make):
        return separator.join(make() for _ in range(self.random.choice([1, 1, 1, 2, 3, 5])))

    def number(self):
        return str(int(2 ** self.random.uniform(0, self.random.choice([2, 4, 13]))) - 1)

    def seconds(self):
        return f"{self.random.random() ** 4 * 2:.9f}"

    def condition(self):
        choose = self.random.choice
        grouping = choose([self.any_of("groupings"), "function", "function-stack", "thread"])
        made = f"{grouping}{choose(['=', '!=', '!='])}{self.any_of('name')}"
        return choose([made, made, self.any_of("filter", "object")])

    def value(self, question, name):
        choose = self.random.choice
        if self.random.random() < 0.04:
            return choose(WILD)
        if name == "rows":
            is_grid = question == "grid"
            return choose(
                (
                    "groups groups functions callees callers" if is_grid else "thread process cpuid"
                ).split()
            )
        makers = {
            "group-by": lambda: self.some(",", lambda: self.any_of("groupings")),
            "metric column expand": lambda: self.any_of("metric-title"),
            "sort-asc sort-desc": lambda: self.any_of("title"),
            "focus select": lambda: self.any_of("name", "thing", "key"),
            "search": lambda: self.any_of("name")[: choose([1, 3, 99])],
            "callee caller": lambda: self.any_of("name"),
            "open hot": lambda: self.some(".", lambda: self.any_of("key")),
            "zoom": lambda: self.some(";", lambda: self.any_of("step") + choose(["", "", "*3"])),
            "filter row": self.condition,
            "time-filter": lambda: ":".join(sorted([self.seconds(), self.seconds()])),
            "start end": self.seconds,
            "tracks": lambda: self.some(",", lambda: str(self.random.randrange(6))),
            "track state file": lambda: str(self.random.randrange(6)),
            "skip": lambda: choose("01"),
            "role": lambda: choose(["own", "blocker", "maker"]),
            "source-object": lambda: self.any_of("object"),
            "call-stack-mode": lambda: choose(["all", "user-only", "user-plus-one"]),
            "inline-mode": lambda: choose(["on", "off"]),
            "loop-mode": lambda: choose(["loop-only", "loop-and-function", "function-only"]),
        }
        return next((makers[names] for names in makers if name in names.split()), self.number)()

    def pairs(self, question, names, chance):
        counts = [
            self.random.random() < chance and self.random.choice([1] * 40 + [2, 2, 70])
            for _ in names
        ]
        return [
            (name, self.value(question, name)[: 9000 // count])
            for name, count in zip(names, counts)
            for _ in range(count)
        ]

    def wander(self):
        """Stays in one place for a while, so that what is kept is both used and pushed out."""
        if not self.result or self.random.random() < 0.04:
            self.result = self.random.choice(self.results)
            self.scope = []
            if not self.heard[self.result]:
                described = self.server.ask("result", r=self.result)
                self.note(self.heard[self.result], "", described | {"glossary": None})
                titles = [metric["title"] for metric in described.get("metrics", [])]
                self.heard[self.result]["metric-title"] = titles
                objects = self.server.ask("source-objects", r=self.result)
                self.note(self.heard[self.result], "", objects)
        if self.random.random() < 0.2:
            self.baseline = self.random.choice([None, self.random.choice(self.results)])
        if self.random.random() < 0.2:
            names = ["filter", "time-filter", "call-stack-mode", "inline-mode", "loop-mode"]
            self.scope = self.pairs("", names, self.random.choice([0, 0.3]))

    def next(self):
        """A question's name and its parameters."""
        self.wander()
        question = self.random.choice([*PARAMETERS, "grid", "grid", "grid", "flame"])
        pairs = [("r", self.result), *self.scope]
        pairs += [("baseline", self.baseline)] if self.baseline else []
        return question, pairs + self.pairs(question, PARAMETERS[question].split(), 0.4)

    def ask(self, question, pairs):
        answer = self.server.ask(question, *pairs)
        if question != "result":
            self.note(self.heard[self.result], "", answer)
        return answer
