"""The built-in models of cores, as cores_tool.c shows them."""

import functools
from collections import defaultdict
from dataclasses import dataclass, field

from harness import ATTUNE, run

CORES_TOOL = ATTUNE.parent / "tests" / "cores_tool"


def rows(*arguments, **options):
    """Each line as its kind, its name, and the values of each key with the latest first."""
    for line in run(CORES_TOOL, *arguments, **options).stdout.splitlines():
        kind, name, *fields = line.split("\t")
        facts = defaultdict(list)
        for key, value in (text.split("=", 1) for text in fields):
            facts[key].append(value)
        yield kind, name, facts


@dataclass
class Model:
    name: str
    facts: dict
    events: dict = field(default_factory=dict)
    metrics: dict = field(default_factory=dict)

    @functools.cached_property
    def names(self):
        entries = (self.events | self.metrics).items()
        return {name: own for own, facts in entries for name in [own, *facts["alias"]]}

    def find(self, name):
        """The name of the event or metric that is so called, or None."""
        return self.names.get(name)

    def terms(self, event):
        pairs = (term.split("=") for term in self.events[event]["terms"][0].split(","))
        return {key: int(value, 0) for key, value in pairs if int(value, 0)}


@functools.cache
def models():
    found = {}
    for kind, name, facts in rows("tables"):
        if kind == "cpu":
            model = found[name] = Model(name, facts)
        else:
            (model.events if kind == "event" else model.metrics)[name] = facts
    return found


def evaluate(model, *sets_of_counts):
    """For each set of counts and constants, the metrics that can be worked out from it."""
    text = "".join(
        " ".join([model, *(f"{name}={value}" for name, value in counts.items())]) + "\n"
        for counts in sets_of_counts
    )
    return [
        {title: float(values[0]) for title, values in facts.items()}
        for _, _, facts in rows("evaluate", input=text)
    ]
