"""Loops, as finalizing finds them in compiled code and as reports show them."""

import platform
import re
import shlex

import pytest
from harness import ATTUNE, run
from resolved import code_addresses, function_symbols, resolve
from shapes import SHAPES, lines_marked
from traces import Trace

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 CPU")

MATRIX = ATTUNE.parent / "samples" / "matrix" / "matrix"
SHARED = ["-shared", "-fPIC"]
FIXED = ["-fno-pie", "-no-pie", "-nostartfiles", "-Wl,--unresolved-symbols=ignore-all,-e,nested"]


class Loops:
    def __init__(self, attune, binary, addresses=None):
        self.symbols = resolve(attune, binary, addresses)
        self.by_id = {loop.id: loop for loop in self.symbols.records["loop"]}

    def of(self, function):
        def name(loop):
            return self.symbols.functions[self.symbols.scopes[loop.scope].function].name

        return [loop for loop in self.by_id.values() if name(loop) == function]

    def around_calls(self, binary, mark):
        """The innermost loop of each call on a line with this mark."""
        calls = re.findall(r"(?m)^ *(\w+):.*\tcall", run("objdump", "-d", binary).stdout)
        places = (self.symbols.places.get(int(address, 16)) for address in calls)
        return {place.loop for place in places if place and place.line in lines_marked(mark)}


@pytest.mark.parametrize("layout", [SHARED, FIXED], ids=["shared", "fixed"])
@pytest.mark.parametrize("compiler, level", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O1")])
def test_nests_jump_tables_and_cold_parts(attune, compiler, level, layout):
    binary = attune.build(SHAPES, compiler=compiler, flags=[level, *layout])
    loops = Loops(attune, binary)
    outer, inner = sorted(loops.of("nested"), key=lambda loop: loop.line)
    assert [outer.line, inner.line] == lines_marked("nested")
    assert (outer.parent, inner.parent, outer.inner_loops, inner.calls) == (0, outer.id, 1, 1)
    for function, mark, inside in [
        ("dispatch", "dispatch loop", "in a case"),
        ("with_cold_part", "cold loop", "in the cold part"),
    ]:
        (loop,) = loops.of(function)
        assert [loop.line] == lines_marked(mark)
        assert loops.around_calls(binary, inside) == {loop.id}


def test_cold_part_of_a_stripped_library(attune):
    binary = attune.build(SHAPES, flags=SHARED)
    ((_, cold, _),) = function_symbols(binary, r"with_cold_part\.cold")
    addresses = code_addresses(binary, "with_cold_part")
    run("strip", binary)
    loops = Loops(attune, binary, addresses)
    (loop,) = loops.by_id.values()
    assert (loop.line, loop.calls, loops.symbols.places[cold].loop) == (0, 3, loop.id)


@pytest.mark.parametrize(
    "flags, extension, width",
    [
        ([], "SSE", 128),
        (["-mavx"], "AVX", 256),
        (["-mavx512f", "-mprefer-vector-width=512"], "AVX-512", 512),
    ],
)
def test_facts(attune, flags, extension, width):
    loops = Loops(attune, attune.build(SHAPES, flags=[*SHARED, "-O3", *flags]))
    widest = max(loops.of("vector_scale"), key=lambda loop: loop.width_bits)
    assert (widest.extension, widest.width_bits, widest.scalar_floats) == (extension, width, 0)
    (scalar,) = loops.of("scalar_sum")
    assert (scalar.width_bits, scalar.divides, scalar.locks) == (0, 1, 0)
    (locked,) = loops.of("count_up")
    assert (locked.width_bits, locked.divides, locked.locks) == (0, 0, 1)


@pytest.fixture
def looping(attune):
    """main loops over solve, whose outer loop holds the loop of an inlined dot."""
    trace = Trace().add("property", key="cpu-flags", value="sse2 avx avx2 avx512f")
    trace.module("app", machine=62)
    times = {"main:3 solve:12+dot:31": 60, "main:3 solve:13": 20, "main:3 leaf:1": 8, "main:9": 4}
    for frames, milliseconds in times.items():
        trace.spend(milliseconds, frames)
    trace.spend(2, "[Kernel]")
    scopes = {key[1:]: id for (kind, key), id in trace.ids.items() if kind == "scope"}

    def scope(name, call_line=0):
        return scopes[trace.ids["function", (1, name)], call_line]

    trace.add("loop", id=1, address=0xAB, scope=scope("main"), calls=2)
    trace.add("loop", id=2, address=0xB0, scope=scope("solve"), file=1, line=11, inner_loops=1)
    vector = {"extension": "AVX2", "width_bits": 256, "gathers": 1}
    trace.add("loop", id=3, parent=2, address=0xC0, scope=scope("dot", 12), line=30, **vector)
    for frame, loop in {"main:3": 1, "solve:13": 2, "solve:12+dot:31": 3}.items():
        start = f"place location={trace.location(frame)} "
        trace.lines.append(next(x for x in trace.lines if x.startswith(start)) + f" loop={loop}")
    return trace.write(attune)


MAIN, SOLVE, DOT = "[Loop@0xab in main]", "[Loop at line 11 in solve]", "[Loop at line 30 in dot]"


def test_flat_table_of_loops(looping):
    rows = looping.rows("hotspots", "-group-by", "loop")
    titles = ["Loop", "CPU Time", "Vector Instruction Set", "Vector Width", "Loop Facts"]
    assert [[row[title] for title in titles] for row in rows] == [
        [DOT, "0.060000", "AVX2", "256", "vector, 256 of the CPU's 512 bits; 1 gather"],
        [SOLVE, "0.020000", "Scalar", "0", "scalar; 1 inner loop"],
        [MAIN, "0.008000", "Scalar", "0", "scalar; 2 calls"],
        ["[Outside any loop]", "0.004000", "", "0", ""],
        ["[Kernel]", "0.002000", "", "0", ""],
    ]
    assert looping.times("function", "-loop-mode", "loop-only") == looping.times("loop")
    assert "uses 256-bit vectors, and this CPU has 512-bit" in looping.report("summary")


def test_loops_in_the_call_tree(looping):
    def tree(*options):
        rows = looping.rows("top-down", "-loop-mode", *options)
        return [row["Function Stack"] for row in rows if "[Kernel]" not in row["Function Stack"]]

    def chain(*names):
        return [" " * depth + name for depth, name in enumerate(["Total", *names])]

    leaf = ["   leaf"]
    assert tree("loop-and-function") == chain("main", MAIN, "solve", SOLVE, "dot", DOT) + leaf
    folded = tree("loop-and-function", "-inline-mode", "off")
    assert folded == chain("main", MAIN, "solve", SOLVE, DOT) + leaf
    assert tree("loop-only") == chain(MAIN, SOLVE, DOT) + [" [Outside any loop]"]


def test_a_filter_keeps_the_same_samples_in_every_view(looping):
    views = [["function"], ["loop"], ["function", "-loop-mode", "loop-and-function"]]
    for condition, seconds in {
        f"loop={SOLVE}": 0.020,
        f"loop-stack={SOLVE}": 0.080,
        f"function={DOT}": 0.060,
        "function=dot": 0.060,
        "function=leaf": 0.008,
        "function-stack=leaf": 0.008,
    }.items():
        for view in views:
            kept = looping.times(*view, "-filter", condition)
            assert sum(kept.values()) == pytest.approx(seconds), (condition, view)


def test_a_narrow_table_keeps_the_vector_width(looping):
    text = looping.report("hotspots", "-group-by", "loop", "-report-width", 60)
    assert text.splitlines()[2].split()[-2:] == ["AVX2", "256"]


def test_exports_show_loops_when_asked(looping):
    options = ["-r", looping.path, "-loop-mode", "loop-and-function"]
    folded = looping.attune.run("export", "folded", *options).stdout
    assert f"main;{MAIN};solve;{SOLVE};dot;{DOT} 60000" in folded.splitlines()
    assert DOT in looping.attune.run("export", "speedscope", *options).stdout


def test_another_architecture_gets_a_message(attune):
    trace = Trace().add("property", key="architecture", value="riscv64")
    trace.module("app", machine=243)
    result = trace.spend(1, "main:3").write(attune)
    source = ["-source-object", "function=main"]
    for options in (["-group-by", "loop"], [*source, "-group-by", "address"]):
        done = attune.run("report", "hotspots", "-r", result.path, *options, check=False)
        assert done.returncode == 1 and "riscv64" in done.stderr
    assert result.rows("hotspots", *source)[0]["CPU Time:Self"] == "0.001000"


def test_summary_leads_to_the_naive_inner_line(attune):
    result = attune.collect(MATRIX, "naive", 512, 1, options=["-loop-mode", "loop-and-function"])
    summary = result.summary()
    assert summary["Hottest Loop"] == "[Loop at line 11 in multiply_naive]"
    assert (summary["Loop Facts"], summary["Hottest Line"]) == ("scalar", "scalar.c:12")
    assert result.rows()[0]["Function"] == summary["Hottest Loop"]
    assert result.stacks().share("multiply_naive") > 0.5
    assert not any("[Loop" in frame for stack in result.stacks() for frame in stack)
    listing = attune.run(*shlex.split(summary["Source"])[1:], "-limit", 1).stdout
    assert "sum += a[i * n + k] * b[k * n + j];" in listing


def test_vectorised_matrix_shows_its_width(attune):
    flags = open("/proc/cpuinfo").read().split()
    width = 512 if "avx512f" in flags else 256 if "avx2" in flags else 128
    rows = attune.collect(MATRIX, "vectorised", 768, 1).rows("hotspots", "-group-by", "loop")
    hottest = next(row for row in rows if "add_scaled_vectors" in row["Loop"])
    assert hottest["Vector Width"] == str(width)
