"""Finalizes chosen addresses of a binary without running it, and reads the records back."""

import re
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

from harness import ATTUNE, TESTS, run

TOOL = ATTUNE.parent / "tests" / "symbols_tool"
PROGRAMS = TESTS / "programs" / "symbols"
PAIR = [PROGRAMS / "first.c", PROGRAMS / "second.c"]
NO_FILE, EXPORTED, NAMES, LINES = range(4)
MISSING, FOUND, CHANGED = range(3)


def function_symbols(binary, pattern=""):
    """(name, address, size) of the functions that nm lists."""
    rows = (line.split(maxsplit=3) for line in run("nm", "-S", binary).stdout.splitlines())
    return [
        (row[3], int(row[0], 16), int(row[1], 16))
        for row in rows
        if len(row) == 4 and row[2] in "tTwW" and re.search(pattern, row[3])
    ]


def code_addresses(binary, pattern="^(?!_start)"):
    """Every byte of the functions whose symbols match."""
    symbols = function_symbols(binary, pattern)
    assert symbols
    return sorted({start + i for _, start, size in symbols for i in range(size)})


class Symbols:
    """A result's symbols file."""

    def __init__(self, path):
        self.path = path
        self.records = defaultdict(list)
        decode = {"n": int, "s": str, "b": bytes.fromhex}
        for line in run(TOOL, "dump", path).stdout.splitlines():
            kind, *fields = line.split("\t")
            pairs = (field.split(" ", 1) for field in fields)
            values = {name: decode[value[0]](value[1:]) for name, value in pairs}
            self.records[kind].append(SimpleNamespace(**values))
        self.files, self.functions, self.scopes, self.bodies = (
            {record.id: record for record in self.records[kind]}
            for kind in ("source_file", "function", "scope", "body")
        )
        self.places = {place.address: place for place in self.records["place"]}
        self.module = self.records["module_symbols"][0]
        self.names = [function.name for function in self.functions.values()]

    def file_name(self, file):
        return Path(self.files[file].path).name if file else None

    def source(self, name):
        (found,) = (file for file in self.files.values() if Path(file.path).name == name)
        return found

    def chain(self, place):
        """(function, file, line) from the innermost frame outwards, for a place or a span."""
        frames, scope, file, line = [], place.scope, place.file, place.line
        while scope:
            record = self.scopes[scope]
            frames.append((self.functions[record.function].name, self.file_name(file), line))
            scope, file, line = record.parent, record.call_file, record.call_line
        return frames

    def chains(self):
        return {address: self.chain(place) for address, place in self.places.items()}

    def stacks(self):
        """The distinct inline stacks, as names from the outermost."""
        return {tuple(name for name, _, _ in reversed(chain)) for chain in self.chains().values()}


def record(attune, binaries, addresses, uid=0):
    path = attune.new_result_path()
    run(TOOL, "record", path, uid, *binaries, input="".join(f"{a}\n" for a in addresses))
    return path


def finalize(attune, path, *options, **run_options):
    attune.run("finalize", "-r", path, *options, **run_options)
    return Symbols(path)


def resolve(attune, binary, addresses=None, *options, **run_options):
    path = record(attune, [binary], addresses or code_addresses(binary))
    return finalize(attune, path, *options, **run_options)
