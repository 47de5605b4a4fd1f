"""The objects, fields and patterns of `collect memory-access`, and its summary."""

import random
import shlex

import pytest
from traces import (
    FAULT,
    HEAP,
    IS_ATOMIC,
    IS_ESTIMATE,
    LACKS_ADDRESS,
    MAPPING,
    READS,
    STACK,
    STATIC,
    Trace,
)

KB, MB = 1 << 10, 1 << 20
SEQUENTIAL, STRIDED, SCRAMBLED, INDIRECT, CHAINED, STEPPED = range(1, 7)
CALLS_ALLOCATOR, RETURNS, MAY_BE_HEADER = 1, 2, 4
BASE = 1 << 40
FAST_SAMPLES = ["-knob", "sampling-interval=0.25"]


def new_trace(**options):
    trace = Trace(**options).add("property", key="analysis", value="memory-access")
    return trace.add("property", key="cache-sizes", value=f"{32 * KB} {MB} {16 * MB}")


def describe(trace, record_kind, frame, **fields):
    """Adds what finalizing would have found out about the code of a frame."""
    trace.add(record_kind, address=0x10 * trace.location(frame), **fields)


def walk(trace, frames, memory_object, offsets, size, **fields):
    for offset in offsets:
        place = {"address": BASE + offset, "offset": offset, "size": size}
        trace.touch(1, frames, memory_object, **place, **fields)


def scattered(count, extent):
    generator = random.Random(extent)
    return [generator.randrange(0, extent, 8) for _ in range(count)]


def table(result, grouping, *options):
    return result.rows("hotspots", "-group-by", grouping, *options)


def milliseconds(result, grouping="memory-object", key="Memory Object", *options):
    rows = table(result, grouping, *options)
    return {row[key]: round(float(row["Memory Time"]) * 1000) for row in rows}


def test_all_memory_time_has_a_row_and_other_time_has_none(attune):
    trace = new_trace().spend(50, "main:1 think:2")
    trace.touch(1, "main:1", trace.memory_object(HEAP, "main:3 make:9 libc!malloc"))
    trace.touch(2, "main:1", trace.memory_object(STACK, thread=1))
    trace.touch(3, "main:1", trace.memory_object(MAPPING, name="/data/index"))
    trace.touch(4, "main:1", trace.memory_object(MAPPING, "main:4 libc!mmap"))
    trace.touch(5, "main:1", trace.memory_object(MAPPING))
    trace.touch(6, "main:1", trace.memory_object(MAPPING, name="[heap]"))
    trace.touch(7, "main:1", trace.memory_object(STATIC, module=trace.module("app")))
    trace.touch(8, "main:1", 0).touch(14, "main:1", 0, flags=LACKS_ADDRESS)
    result = trace.write(attune)
    assert milliseconds(result) == {
        "make at app.c:9": 1,
        "Stack of app (TID: 100)": 2,
        "Mapping of /data/index": 3,
        "main at app.c:4": 4,
        "[Anonymous mapping]": 5,
        "[Unnamed heap]": 6,
        "[Static data of app]": 7,
        "[Unknown object]": 8,
        "[Unknown address]": 14,
    }
    assert milliseconds(result, "function,memory-object", "Function").keys() == {"main"}
    summary = result.summary()
    assert (summary["Share of CPU Time(%)"], summary["Resolved Share(%)"]) == ("50.0", "56.0")


def test_static_data_is_split_by_variable_and_elements_share_a_field(attune):
    trace = new_trace()
    data = trace.memory_object(STATIC, module=trace.module("app"))
    for address, name, start, path, sure in [
        (0x1008, "table", 0x1000, "[0].hits", "[0].hits"),
        (0x1118, "table", 0x1000, "[17].hits", "[17].hits"),
        (0x1120, "table", 0x1000, "[18].tag.number", "[18].tag"),
        (0x5010, "sums", 0x5000, "[2]", "[2]"),
        (0x6010, "sums", 0x6000, "[2]", "[2]"),
    ]:
        fields = {"start": start, "size": 4096, "sure_length": len(sure), "is_described": 1}
        trace.add("variable", address=address, name=name, path=path, **fields)
        trace.touch(1, "main:1", data, offset=address)
    result = trace.write(attune)
    assert milliseconds(result) == {
        "table": 3,
        "sums in app at 0x5000": 1,
        "sums in app at 0x6000": 1,
    }
    fields = milliseconds(result, "memory-field", "Field", "-filter", "memory-object=table")
    assert fields == {"table[].hits": 2, "table[].tag": 1}


def test_large_blocks_are_told_apart_by_their_callers_and_small_ones_are_not(attune):
    trace = new_trace(names={"allocator": {"name": "std::allocator<int>::allocate"}})
    for time, frames, size in [
        (1, "main:10 setup:30 new_matrix:5 xmalloc:2 libc!malloc", MB),
        (2, "main:10 setup:31 new_matrix:5 xmalloc:2 libc!malloc", MB),
        (3, "main:11 new_node:7 xmalloc:2", 32),
        (4, "main:12 new_node:7 xmalloc:2", 32),
        (5, "main:13+allocator:90", MB),
        (6, "main:14 split:20 split:21", MB),
        (7, "main:14 split:22 split:21", MB),
    ]:
        trace.touch(time, "main:1", trace.memory_object(HEAP, frames), size=size)
    result = trace.write(attune)
    assert milliseconds(result) == {
        "new_matrix at app.c:5 from setup at app.c:30": 1,
        "new_matrix at app.c:5 from setup at app.c:31": 2,
        "new_node at app.c:7": 7,
        "main at app.c:13": 5,
        "split at app.c:21": 13,
    }
    origins = milliseconds(result, "memory-object", "Origin", "-filter", "memory-object=new_matrix")
    assert origins["new_matrix at app.c:5 <- setup at app.c:30 <- main at app.c:10"] == 1


@pytest.mark.parametrize("flags, name", [(RETURNS, "outer"), (0, "inner")])
def test_a_callers_variable_names_a_block_only_if_it_is_returned(attune, flags, name):
    trace = new_trace()
    describe(trace, "receiver", "make:9", flags=CALLS_ALLOCATOR | flags, variable="inner")
    describe(trace, "receiver", "main:3", variable="outer")
    trace.touch(1, "main:1", trace.memory_object(HEAP, "main:3 make:9"), size=MB)
    assert milliseconds(trace.write(attune)) == {f"make at app.c:9 ({name})": 1}


@pytest.mark.parametrize(
    "type_flags, access, field",
    [
        (0, {"offset": 168, "size": 1600}, "pair.second"),
        (0, {"offset": 160, "size": 1600, "width": 16}, "[No field]"),
        (0, {"offset": 168, "size": 1608}, "[No field]"),
        (0, {"offset": 168, "size": 1600, "flags": IS_ESTIMATE}, "[No field]"),
        (MAY_BE_HEADER, {"offset": 168, "size": 1600}, "[No field]"),
        (MAY_BE_HEADER, {"offset": 0, "size": 16}, "pair.first"),
    ],
)
def test_a_blocks_type_gives_a_field_only_where_it_fits(attune, type_flags, access, field):
    trace = new_trace()
    layout = {
        "type": "pair",
        "type_size": 16,
        "members": b"\0\x08\x08.first\0\x08\x08\x08.second\0",
    }
    describe(trace, "receiver", "main:3", flags=CALLS_ALLOCATOR | type_flags, **layout)
    trace.touch(1, "main:1", trace.memory_object(HEAP, "main:3"), **access)
    assert milliseconds(trace.write(attune), "memory-field", "Field") == {field: 1}


def test_patterns_come_from_the_code_and_the_addresses(attune):
    trace = new_trace()
    block = trace.memory_object(HEAP, "main:3")
    anywhere = scattered(40, 64 * MB)
    cases = {
        "sum": ({"course": SEQUENTIAL}, anywhere, {}, ("Sequential", "")),
        "field": ({"course": STRIDED, "stride": 96}, anywhere, {}, ("Strided", "96")),
        "column": ({"course": STEPPED}, anywhere, {"step": 7168}, ("Strided", "7168")),
        "unrolled": ({"course": STRIDED}, anywhere, {"step": 4 * 7168}, ("Strided", "")),
        "unit_step": ({"course": STEPPED}, anywhere, {"step": 8}, ("Sequential", "")),
        "hash": ({"course": SCRAMBLED}, anywhere, {}, ("Random", "")),
        "rare_hash": ({"course": SCRAMBLED}, anywhere[:3], {}, ("", "")),
        "tidy_list": ({"course": CHAINED}, sorted(anywhere), {}, ("Sequential", "")),
        "counter": ({}, [64] * 20, {}, ("One Place", "")),
        "accessor": ({}, anywhere, {}, ("", "")),
    }
    for name, (touch, offsets, fields, _) in cases.items():
        describe(trace, "touch", f"{name}:1", **touch)
        walk(trace, f"{name}:1", block, offsets, 64 * MB, **fields)
    rows = table(trace.write(attune), "memory-access")
    found = {row["Access"].split()[0]: (row["Pattern"], row["Stride"]) for row in rows}
    assert found == {name: case[-1] for name, case in cases.items()}


def test_the_working_set_is_what_is_touched_and_not_the_whole_object(attune):
    trace = new_trace()
    block = trace.memory_object(HEAP, "main:3")
    extents = {"small": 4 * KB, "middling": 300 * KB, "large": 200 * MB}
    for name, extent in extents.items():
        walk(trace, f"{name}:1", block, scattered(500, extent), 1024 * MB)
    walk(trace, "sweep:1", block, range(0, 600 * MB, 3 * MB), 1024 * MB)
    walk(trace, "rare:1", block, scattered(5, MB), 1024 * MB)
    echoes = [offset for offset in scattered(10, MB) for _ in range(10)]
    walk(trace, "late:1", block, echoes, 1024 * MB, flags=IS_ESTIMATE)
    rows = table(trace.write(attune), "memory-access")
    found = {row["Access"].split()[0]: row["Working Set"] for row in rows}
    assert found.pop("rare") == found.pop("late") == ""
    expected = {**extents, "sweep": 600 * MB}
    assert {name: int(size) for name, size in found.items()} == pytest.approx(expected, rel=0.35)


def test_time_goes_to_the_line_of_the_instruction_that_made_the_access(attune):
    trace = new_trace()
    block = trace.memory_object(HEAP, "main:3")
    trace.touch(2, "main:1 find:8", block, location=trace.location("find:9"))
    assert milliseconds(trace.write(attune), "source-line,memory-object", "Source Line") == {"9": 2}


@pytest.mark.parametrize(
    "touch, size, flags, think_ms, words",
    [
        (
            {"course": STRIDED},
            4 * MB,
            READS,
            0,
            ["with a stride", "exceeds the L2", "tile the loops"],
        ),
        ({"course": SCRAMBLED}, 64 * MB, READS, 0, ["at random", "exceeds the L3", "prefetch"]),
        ({"course": CHAINED}, 64 * MB, IS_ESTIMATE, 0, ["An estimated 100.0%", "interleave"]),
        ({"course": SCRAMBLED}, 2 * KB, READS, 0, ["fits in the L1", "fewer accesses"]),
        ({"field": "queue.head"}, 8, IS_ATOMIC, 0, ["atomically updates queue.head in one place"]),
        ({}, MB, READS, 1800, ["only 10.0% of the CPU time", "look at the computation"]),
    ],
)
def test_the_verdict_says_how_the_data_is_walked(attune, touch, size, flags, think_ms, words):
    trace = new_trace().spend(think_ms, "think:1")
    describe(trace, "touch", "use:7", **touch)
    walk(
        trace, "use:7", trace.memory_object(HEAP, "make:3"), scattered(200, size), size, flags=flags
    )
    result = trace.write(attune)
    text = " ".join(result.report("summary").replace("|", " ").split())
    assert text.startswith("Verdict:") and [word for word in words if word not in text] == []
    next_step = shlex.split(result.summary()["Next Step"])
    assert attune.run(*next_step[1:]).stdout


@pytest.mark.parametrize(
    "frames, fault_count, words",
    [
        ("[Kernel]", 0, "the kernel takes 90.0%. Look at the system calls"),
        ("[Kernel]", 90000, "the kernel takes 90.0%, with many page faults. Reuse large buffers"),
        ("[Unknown]", 0, "90.0% of the CPU time is in generated or 32-bit code"),
    ],
)
def test_time_that_could_show_no_access_does_not_clear_the_data(attune, frames, fault_count, words):
    trace = new_trace().spend(900, frames).has("faults", "sampled")
    trace.touch(100, "use:7", trace.memory_object(MAPPING, name="[heap]"), samples=100)
    if fault_count:
        trace.operate(FAULT, "use:7", count=fault_count)
    result = trace.write(attune)
    text = " ".join(result.report("summary").replace("|", " ").split())
    assert words in text and "look at the computation" not in text
    assert ("Top First Touches" in text) == bool(fault_count)
    assert result.summary()["Unnamed Share(%)"] == "100.0"
    assert attune.run(*shlex.split(result.summary()["Next Step"])[1:]).stdout


def test_the_crates_behind_the_library_of_rust_are_passed_over(attune):
    trace = new_trace()
    trace.touch(1, "main:1", trace.memory_object(HEAP, "main:3 rust/deps/hashbrown!resize:19"))
    assert milliseconds(trace.write(attune)) == {"main at app.c:3": 1}


def test_a_result_without_accesses_says_how_to_get_them(attune):
    path = Trace().spend(1, "main").write(attune).path
    done = attune.run("report", "hotspots", "-r", path, "-group-by", "memory-field", check=False)
    assert done.returncode == 1 and "attune collect memory-access" in done.stderr


def hottest_rows(result, grouping):
    """The row with the most time of each function."""
    return {row["Function"]: row for row in table(result, f"function,{grouping}")[::-1]}


@pytest.mark.parametrize(
    "compiler, flags", [("gcc", []), ("gcc", ["-O0"]), ("clang", ["-fno-vectorize"])]
)
def test_real_loops_over_known_data(attune, compiler, flags):
    program = attune.build("programs/memory/walks.c", compiler=compiler, flags=flags)
    result = attune.collect(program, analysis="memory-access", options=FAST_SAMPLES)
    accesses, fields = hottest_rows(result, "memory-access"), hottest_rows(result, "memory-field")
    column_stride = "" if flags else str(720 * 8)  # multiplied, or unrolled
    expected = {
        "by_rows": ("new_matrix at walks.c:39 (left)", "[No field]", "Sequential", ""),
        "by_columns": ("new_matrix at walks.c:39 (right)", "[No field]", "Strided", column_stride),
        "by_field": ("main at walks.c:107 (particles)", "particle.id", "Strided", "96"),
        "by_hash": ("table", "table.entries[].hits", "Random", ""),
        "by_links": ("make_list at walks.c:50", "node.next", "Random", ""),
    }
    for name, facts in expected.items():
        row = accesses[name]
        assert (row["Memory Object"], fields[name]["Field"], row["Pattern"], row["Stride"]) == facts


def test_containers_go_by_the_users_own_code(attune):
    program = attune.build("programs/memory/containers.cpp", compiler="g++")
    result = attune.collect(program, analysis="memory-access", options=FAST_SAMPLES)
    assert hottest_rows(result, "memory-field")["total"]["Field"] == "Account.balance"
    assert milliseconds(result).keys() >= {
        "main at containers.cpp:30 (accounts)",
        "Grid::Grid at containers.cpp:11 from main at containers.cpp:31 (Grid.cells)",
        "Grid::Grid at containers.cpp:11 from main at containers.cpp:32 (Grid.cells)",
    }
