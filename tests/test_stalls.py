"""`collect memory-access` on programs whose costly data is known, without privilege or counters."""

import subprocess
from collections import Counter

import pytest
from attaching import refuse_perf_events
from harness import ATTUNE, Result

STRUCTURES = {
    "walk_list": "make_list",
    "sum_list": "make_list",
    "walk_global": "global_array",
    "probe_table": "make_table",
    "walk_counters": "make_counters",
}


def collect(attune, *target, options=()):
    return attune.collect(*target, analysis="memory-access", options=options)


def objects(result, *options):
    """Memory Time by object."""
    rows = result.rows("hotspots", "-group-by", "memory-object", *options)
    return Counter({row["Memory Object"]: float(row["Memory Time"]) for row in rows})


def share(times, word):
    return sum(time for name, time in times.items() if word in name) / sum(times.values())


def assert_structures(result):
    cpu_times = result.times()
    for function, name in STRUCTURES.items():
        times = objects(result, "-filter", f"function={function}")
        assert share(times, name) >= 0.85, (function, times)
        assert sum(times.values()) > 0.6 * cpu_times[function], function
    computing = [row for row in result.rows() if row["Function"] in ("compute", "leaf")]
    assert computing and all(float(row["Memory Time"]) == 0 for row in computing)


def test_of_two_tables_that_are_read_alike_the_large_one_gets_the_time(sampler):
    times = objects(collect(sampler, sampler.build("workloads/memory.c"), "objects"))
    assert share(times, "make_big") >= 0.85, times


def test_a_list_a_global_array_and_a_hash_table_are_named(sampler):
    seconds = 0.06 if sampler.uses_perf_events else 0.2
    result = collect(sampler, sampler.build("programs/stalls/structures.c"), seconds)
    assert_structures(result)
    rows = {row["Function"]: row for row in result.rows("hotspots", "-column", "Memory Time")}
    chasing, indexing = rows["walk_list"], rows["walk_global"]
    assert float(chasing["Memory Time:Estimated"]) > 0.9 * float(chasing["Memory Time"])
    assert float(indexing["Memory Time:Estimated"]) == 0


@pytest.mark.parametrize(
    "compiler, flags, options",
    [
        ("clang", ["-O0"], []),
        ("clang", ["-O3", "-fno-pie", "-no-pie"], ["-knob", "stack-size=0"]),
    ],
)
def test_they_are_named_however_they_are_built_and_sampled(user_attune, compiler, flags, options):
    program = user_attune.build("programs/stalls/structures.c", compiler=compiler, flags=flags)
    assert_structures(collect(user_attune, program, 0.12, options=options))


def test_containers_go_by_the_function_that_filled_them(user_attune):
    program = user_attune.build("programs/stalls/containers.cpp", compiler="g++")
    result = collect(user_attune, program, 0.08)
    for kind in ("vector", "list", "map", "unordered_map"):
        times = objects(result, "-filter", f"function-stack=walk_{kind}")
        assert share(times, f"make_{kind} ") >= 0.85, (kind, times)


def test_the_fortran_array_that_is_read_across_is_named(user_attune):
    flags = ["-J", user_attune.directory]
    program = user_attune.build("programs/stalls/arrays.f90", compiler="gfortran", flags=flags)
    times = objects(collect(user_attune, program), "-filter", "function=grids::walk")
    assert share(times, "crossed") >= 0.85, times


def test_the_naive_product_names_the_matrix_that_it_walks_by_column(attune):
    result = collect(attune, ATTUNE.parent / "samples" / "matrix" / "matrix", "naive", 512, 1)
    times = objects(result, "-filter", "function=multiply_naive")
    assert share(times, "(b)") >= 0.7, times


def test_ptrace_gives_addresses_too(user_attune):
    attune = refuse_perf_events(user_attune)
    program = attune.build("programs/stalls/structures.c")
    command = [*attune.prefix, program, "600", "announce"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            result = Result(attune, attune.new_result_path())
            options = ["-target-pid", target.pid, "-duration", 1, "-r", result.path]
            attune.run("collect", "memory-access", "-knob", "sampling-interval=0.5", *options)
        finally:
            target.kill()
    assert share(objects(result), "global_array") >= 0.85


def test_code_that_cannot_be_decoded_is_owned_up_to(user_attune):
    flags = ["-g0", "-fno-asynchronous-unwind-tables"]
    result = collect(user_attune, user_attune.build("programs/spin.c", flags=flags), 100)
    assert "code which cannot be decoded" in result.done.stderr
