"""What the addresses of samples are found to lie in, against a program that knows."""

import glob
import subprocess
from collections import defaultdict

import pytest
from format_reader import read_records
from harness import Attune, Result, run

HEAP, STATIC, STACK, MAPPING, THREAD_LOCAL = range(1, 6)
IS_ATOMIC = 4

# The allocating function, the offset and the sizes of what each case touches.
BLOCKS = {
    "in_first": ("make_first", 24, {3000}),
    "in_second": ("make_second", 32, {3000}),
    "in_grown": ("make_grown", 200000, {300000}),
    "in_aligned": ("make_aligned", 5000, {8192}),
    "in_new": ("make_new", 99, {100}),
    "in_nodes": ("make_node", 15, {16, 24, 32, 48}),
    "in_entries": ("make_entry", 40, {48}),
    "in_legacy": ("make_legacy", 70, {72}),
}


class Places:
    """The atomic accesses of each case, with the fields of their objects."""

    def __init__(self, result):
        self.result = result
        records = defaultdict(list)
        for file in "trace", "symbols":
            for name, record in read_records(result.path / file):
                records[name].append(record)
        self.properties = {record["key"]: record["value"] for record in records["property"]}
        self.places = {record["location"]: record for record in records["place"]}
        self.tables = {
            name: {record["id"]: record for record in records[name]}
            for name in ("stack", "scope", "function", "memory_object", "thread", "module")
        }
        stacks = {(each["time_ns"], each["thread"]): each["stack"] for each in records["sample"]}
        self.cases = defaultdict(list)
        for access in records["access"]:
            callers = self.functions(stacks.get((access["time_ns"], access["thread"])))
            if callers and access["flags"] & IS_ATOMIC:
                found = self.tables["memory_object"].get(access["object"], {"kind": 0})
                self.cases[callers[0]].append({**access, **found})

    def functions(self, stack):
        """Innermost first, without those that were inlined."""
        names = []
        while frame := self.tables["stack"].get(stack):
            scope = self.tables["scope"].get(self.places.get(frame["location"], {}).get("scope"))
            while scope and scope["parent"]:
                scope = self.tables["scope"][scope["parent"]]
            names += [self.tables["function"][scope["function"]]["name"]] if scope else []
            stack = frame["parent"]
        return names

    def seen(self, case, *fields):
        assert self.cases[case], case
        return {tuple(access.get(field) for field in fields) for access in self.cases[case]}

    def known(self, case, *fields):
        """Without hooks, a sample is unknown if its mapping has only just replaced another."""
        return {seen for seen in self.seen(case, "kind", *fields) if seen[0]}

    def makers(self, case):
        return {
            next((name for name in self.functions(stack) if name.startswith("make_")), None)
            for (stack,) in self.seen(case, "stack")
        }


@pytest.fixture(scope="module")
def build(executable, tmp_path_factory):
    """Links the program, which is compiled only once."""
    compiler = Attune(executable, tmp_path_factory.mktemp("places"))
    code = compiler.build("programs/places.cpp", compiler="g++", flags=["-c"], output="places.o")
    return lambda attune, *flags: attune.build(code, compiler="g++", flags=flags)


def collect(attune, *target, options=()):
    return Places(attune.collect(*target, analysis="memory-access", options=options))


def check_blocks(places, cases=BLOCKS):
    for case in cases:
        maker, offset, sizes = BLOCKS[case]
        assert places.seen(case, "kind", "offset") == {(HEAP, offset)}, case
        assert {size for (size,) in places.seen(case, "size")} <= sizes, case
        assert places.makers(case) == {maker}, case


def check_unnamed(places, cases=BLOCKS):
    for case in cases:
        assert places.seen(case, "kind", "stack") == {(MAPPING, 0)}, case


def check_the_rest(places, program):
    """What needs no hooks."""
    lines = (line.split() for line in run("nm", "--defined-only", program).stdout.splitlines())
    symbols = {words[2]: int(words[0], 16) for words in lines}
    modules = places.tables["module"].values()
    (module,) = (module["id"] for module in modules if module["path"] == str(program))
    for case, kind, offset in [
        ("in_bss", STATIC, symbols["bss"] + 3000000),
        ("in_data", STATIC, symbols["data"] + 5),
        ("in_local", THREAD_LOCAL, symbols["local"] + 3),
    ]:
        assert places.seen(case, "kind", "module", "offset") == {(kind, module, offset)}, case
    for case, owner in ("in_own_stack", "other_tid"), ("in_first_stack", "pid"):
        ((kind, thread),) = places.known(case, "thread")
        assert (kind, places.tables["thread"][thread]["tid"]) == (STACK, places.result.truth[owner])
    ((kind, name, offset, size),) = places.known("in_file", "name", "offset", "size")
    assert (kind, offset, size) == (MAPPING, 4100, 8192)
    assert name.startswith(f"{program.parent}/mapped-")


@pytest.mark.parametrize("fixture", ["user_attune", "timer_attune"])
def test_each_kind_of_memory_is_told(request, build, fixture):
    attune = request.getfixturevalue(fixture)
    program = build(attune)
    places = collect(attune, "env", program)
    assert places.result.truth["reused"] > 10
    check_blocks(places)
    check_the_rest(places, program)
    assert places.seen("in_mapping", "kind", "offset", "size") == {(MAPPING, 1500000, 1 << 21)}
    assert places.makers("in_mapping") == {"make_mapping"}
    assert "unnamed-heap" not in places.properties


def test_the_blocks_of_a_replaced_allocator_are_named_from_a_size_on(attune, build):
    libraries = glob.glob("/usr/lib/*/libjemalloc.so.2")
    if not libraries:
        pytest.skip("needs libjemalloc2")
    options = ["-knob", "mem-object-size-min-thres=100"]
    places = collect(attune, "env", f"LD_PRELOAD={libraries[0]}", build(attune), options=options)
    small = {case for case, (_, _, sizes) in BLOCKS.items() if max(sizes) < 100}
    check_blocks(places, BLOCKS.keys() - small)
    check_unnamed(places, small)


@pytest.mark.parametrize("size", [64, 70000])
def test_blocks_go_unnamed_rather_than_wrong_if_the_collector_falls_behind(attune, build, size):
    places = collect(attune, build(attune), "swamp", size)
    assert places.result.truth["reused"]
    assert "faster than Attune could follow" in places.result.done.stderr
    check_unnamed(places, ["in_second"])
    # News of small blocks gives way to that of large ones. If even that is lost, all is in doubt.
    (check_blocks if size == 64 else check_unnamed)(places, ["in_grown"])


def test_a_static_program_has_all_but_its_heap_named(attune, build):
    program = build(attune, "-static")
    places = collect(attune, "env", program)
    check_the_rest(places, program)
    assert not any(each["kind"] == HEAP for case in BLOCKS for each in places.cases[case])
    assert places.seen("in_first", "name") == {("[heap]",)}
    assert "heap objects are not named" in places.result.done.stderr


def test_so_has_a_process_that_was_running_already(attune, build):
    attune.need_perf_events()
    program, path = build(attune), attune.new_result_path()
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=attune.directory)
    with subprocess.Popen([program, "wait"], **pipes) as target:
        command = attune.command("collect", "memory-access", "-r", path, "-target-pid", target.pid)
        with subprocess.Popen(command, stderr=subprocess.PIPE, **pipes) as collector:
            said = ""
            while "Collection started" not in said and (line := collector.stderr.readline()):
                said += line
            output = target.communicate("\n")[0]
            collector.communicate()
    assert "heap objects are not named" in said
    places = Places(Result(attune, path, subprocess.CompletedProcess([], 0, output)))
    check_the_rest(places, program)
    assert "a running process" in places.properties["unnamed-heap"]


@pytest.mark.parametrize("handler", ["new", "signal"])
def test_blocks_are_still_followed_after_a_jump_out_of_a_hook(attune, handler):
    program = attune.build("programs/heap/jumps.cpp", compiler="g++")
    result = attune.collect(program, handler, analysis="memory-access")
    objects = [
        row["Memory Object"] for row in result.rows("hotspots", "-group-by", "memory-object")
    ]
    assert any(name.startswith("make_afterwards at") for name in objects), objects
    rows = attune.collect(program, handler, analysis="memory-consumption").rows("hotspots")
    assert {row["Function"]: row["Allocation Size"] for row in rows}["make_afterwards"] == "300000"
