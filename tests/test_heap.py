"""`collect memory-consumption`, against what programs know of their own allocations."""

import math
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from harness import NOBODY, Attune, Result, run
from traces import ALLOCATE, FREE, LIVE_AT_END, LIVE_AT_PEAK, Trace

SIZE, CALLS, LIVE, PEAK = (
    "Allocation Size",
    "Allocations",
    "Allocation/Deallocation Delta",
    "Peak Size",
)
PAGE = 4096
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"]
ROUNDS = 50000

# Of each function of forms.cpp: bytes, calls, and bytes that are live at exit.
FORMS = {
    "by_malloc": (1125, 4, 125),
    "by_calloc": (300, 1, 300),
    "by_realloc": (5080, 3, 70),
    "by_reallocarray": (56, 2, 40),
    "by_memalign": (100, 1, 100),
    "by_aligned_alloc": (128, 1, 128),
    "by_valloc": (10, 1, 10),
    "by_pvalloc": (PAGE, 1, PAGE),
    "by_posix_memalign": (77, 1, 77),
    "by_strdup": (12, 1, 12),
    "by_vector": (424, 2, 424),
    "by_new": (8191, 13, 4096),
    "by_mmap": (10 * PAGE, 1, 6 * PAGE),
    "by_mremap": (66 * PAGE, 2, 64 * PAGE),
    "by_reservation": (7 * PAGE, 2, 5 * PAGE),
    "by_jump": (64, 1, 64),
    "by_large_malloc": (100 << 20, 1, 0),
    "for_other_thread": (333, 1, 0),
}
OUT_OF_MEMORY = {"for_handler": (555, 1, 0), "after_bad_alloc": (99, 1, 99)}


def collect(attune, *target, **options):
    return attune.collect(*target, analysis="memory-consumption", **options)


def amounts(result, *options):
    """The four metrics, by the first column of the flat table."""
    return {
        next(iter(row.values())): {name: int(row[name]) for name in (SIZE, CALLS, LIVE, PEAK)}
        for row in result.rows("hotspots", *options)
    }


def totals(result):
    summary = result.summary()
    return {name: int(summary[name]) for name in (SIZE, CALLS, LIVE, PEAK)}


def check_forms(result, expected, *options):
    rows = amounts(result, "-inline-mode", "off", *options)
    found = {name: (row[SIZE], row[CALLS], row[LIVE]) for name, row in rows.items()}
    assert {name: found.get(name) for name in expected} == expected
    # Nothing that an allocator maps for itself is counted.
    assert sum(row[SIZE] for name, row in rows.items() if name not in expected) < 200_000
    assert rows["by_large_malloc"][PEAK] == 100 << 20


def need_library(name):
    if not (LIBRARIES / name).exists():
        pytest.skip(f"needs {name}")
    return LIBRARIES / name


@pytest.fixture(scope="module")
def workshop(executable):
    """Attune without privilege, in a folder whose programs and results the tests share."""
    directory = executable.parent / "heap"
    directory.mkdir(exist_ok=True)
    directory.chmod(0o777)
    return Attune(executable, directory, NOBODY if os.geteuid() == 0 else [])


@pytest.fixture(scope="module")
def forms_object(workshop):
    flags = ["-c", "-std=c++17", "-w"]
    return workshop.build("programs/heap/forms.cpp", compiler="g++", flags=flags, output="forms.o")


@pytest.fixture(scope="module")
def forms(workshop, forms_object):
    return workshop.build(forms_object, compiler="g++")


@pytest.fixture(scope="module")
def mix(workshop):
    return workshop.build("programs/heap/mix.c")


@pytest.fixture(scope="module")
def idle(workshop, mix):
    """What libc allocates for mix.c."""
    return totals(collect(workshop, mix, 0))


@pytest.fixture(scope="module")
def mixed(workshop, mix):
    return collect(workshop, mix, ROUNDS)


def check_totals(result, idle):
    own = {name.replace("_", " "): round(value) for name, value in result.truth.items()}
    assert {name: total - idle[name] for name, total in totals(result).items()} == own


@pytest.mark.parametrize("fixture", ["user_attune", "timer_attune"])
def test_the_leak_and_the_churn_are_named(request, fixture):
    attune = request.getfixturevalue(fixture)
    result = collect(attune, attune.build("workloads/memory.c"), "heap")
    rows = amounts(result)
    assert next(iter(rows)) == "churny"
    assert rows["churny"][SIZE] == pytest.approx(result.truth["churny_bytes"], rel=0.05)
    assert rows["leaky"][LIVE] == pytest.approx(result.truth["leaky_bytes"], rel=0.05)
    assert rows["churny"][LIVE] == 0
    summary = result.summary()
    assert "from leaky (memory.c:" in summary["Verdict"] and "never freed" in summary["Verdict"]
    assert "churny (memory.c:" in summary["Verdict"] and "short-lived" in summary["Verdict"]
    assert int(summary["Largest Resident Size Seen"]) >= 0.95 * result.truth["leaky_bytes"]


def test_every_form_counts_once_and_exactly(workshop, forms):
    result = collect(workshop, forms)
    check_forms(result, FORMS | OUT_OF_MEMORY)
    assert result.summary()["Heap Figures"] == "Exact"
    assert amounts(result)["by_vector"][SIZE] == 424  # not the frames of std::allocator
    assert any("strdup" in name for name in amounts(result, "-call-stack-mode", "all"))


@pytest.mark.parametrize("way", ["preloaded", "before", "instead", "linked"])
@pytest.mark.parametrize("name", ALLOCATORS)
def test_another_allocator_gives_the_same_figures(workshop, forms, forms_object, name, way):
    library = need_library(name)
    # mimalloc's new aborts rather than throws.
    runs_out = "mimalloc" not in name
    environment = {**os.environ, **({} if runs_out else {"NEVER_RUNS_OUT": "1"})}
    target = [forms]
    if way == "preloaded":
        environment["LD_PRELOAD"] = str(library)
    elif way == "linked":
        target = [workshop.build(forms_object, library, compiler="g++", output="linked")]
    else:
        rest = ":$LD_PRELOAD" if way == "before" else ""
        target = ["sh", "-c", f"LD_PRELOAD={library}{rest} exec {forms}"]
    result = collect(workshop, *target, env=environment)
    check_forms(result, FORMS | (OUT_OF_MEMORY if runs_out else {}))


def test_a_library_in_the_executable_hides_no_function(workshop, forms_object):
    flags = ["-static-libstdc++"]
    program = workshop.build(forms_object, compiler="g++", flags=flags, output="with_library")
    rows = amounts(collect(workshop, program))
    assert (rows["by_new"][CALLS], rows["by_new"][LIVE]) == (13, 4096)


def test_libraries_count_from_their_constructors_on(workshop):
    shared = ["-shared", "-fPIC"]
    guest = workshop.build("programs/heap/guest.cpp", compiler="g++", flags=shared)
    for flags in ["-ldl"], ["-ldl", "-Wl,--no-as-needed", guest]:
        host = workshop.build("programs/heap/host.c", flags=flags)
        rows = amounts(collect(workshop, host, guest))
        assert (rows["load_guest"][LIVE], rows["run_guest"][LIVE]) == (777, 888)


def test_totals_are_exact_though_stacks_are_sampled(mixed, idle):
    check_totals(mixed, idle)
    assert mixed.summary()["Heap Figures"] == "Exact totals, estimated rows"
    rows = amounts(mixed).values()
    assert {name: sum(row[name] for row in rows) for name in idle} == totals(mixed)


def test_sampled_rows_are_near_the_truth(mixed):
    rows, calls = amounts(mixed), 4 * ROUNDS
    # A row's standard error is at most that of one sample for each 32 KB, and, with the
    # smallest quota that this program can get, 1/8 for each thread.
    for name, metric, size, threads in [
        ("middling", SIZE, calls * 1000, 4),
        ("tiny", SIZE, calls * 8, 4),
        ("dripping", LIVE, calls * 20, 4),
        ("piling", PEAK, 20000 * 500, 1),
    ]:
        error = min(math.sqrt(32768 / size), 1 / math.sqrt(64 * threads))
        assert rows[name][metric] == pytest.approx(size, rel=5 * error + 0.01), name
    assert rows["rare"] == {SIZE: 24, CALLS: 1, LIVE: 24, PEAK: 0}
    assert rows["spike"] == {SIZE: 3 << 20, CALLS: 1, LIVE: 0, PEAK: 3 << 20}
    assert rows["middling"][LIVE] == rows["tiny"][LIVE] == rows["piling"][LIVE] == 0


def test_the_heap_is_followed_over_time(mixed):
    bins = mixed.rows("timeline", "-report-knob", "column-by=Heap")
    sizes = [int(value) for row in bins for name, value in row.items() if "Heap" in name and value]
    assert max(sizes) == totals(mixed)[PEAK]


def test_a_knob_records_every_call(workshop, mix):
    result = collect(workshop, mix, 10000, options=["-knob", "record-all-allocations=true"])
    rows = amounts(result)
    assert result.summary()["Heap Figures"] == "Exact"
    assert rows["middling"] == {SIZE: 40000 * 1000, CALLS: 40000, LIVE: 0, PEAK: 0}
    assert rows["dripping"] == {SIZE: 800000, CALLS: 4000, LIVE: 800000, PEAK: 800000}


def test_small_blocks_can_go_without_stacks(workshop, mix):
    result = collect(workshop, mix, 100, options=["-knob", "mem-object-size-min-thres=200"])
    rows = amounts(result)
    assert "tiny" not in rows and rows["dripping"][CALLS] == 40
    assert rows["[Small Blocks]"][SIZE] == 400 * 8 + 24


def test_a_killed_program_keeps_its_totals(workshop, mix, idle):
    result = collect(workshop, mix, 10000, "kill", check=False)
    assert result.done.returncode == 128 + 9
    check_totals(result, idle)


def test_a_forked_child_has_only_its_own_blocks(workshop, mix):
    result = collect(workshop, mix, 100, "fork")
    rows = amounts(result)
    assert rows["in_child"] == {SIZE: 4321, CALLS: 1, LIVE: 4321, PEAK: 4321}
    assert rows["rare"][LIVE] == 24
    assert "Largest Processes" in result.report("summary")


def test_a_process_that_runs_another_program_counts_once(workshop, mix):
    verdict = collect(workshop, "sh", "-c", f"{mix} 0; exec {mix} 0").summary()["Verdict"]
    assert "The peaks of 2 processes" in verdict


def test_hooks_go_on_after_a_handler_jumps_out_of_them(workshop):
    program = workshop.build("programs/heap/jumps.c", flags=["-ldl"])
    heap, locks = collect(workshop, program), workshop.collect(program, analysis="threading")
    assert heap.truth["jumps"] >= 100 and locks.truth["jumps"] >= 100
    assert amounts(heap)["after_jumps"][LIVE] == 64 << 20
    assert "Semaphore" in locks.report("summary")


def test_a_recording_that_ends_first_says_so(workshop, mix):
    path = workshop.new_result_path()
    command = workshop.command("collect", "memory-consumption", "-r", path, "--", mix, 100, "hang")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as process:
        while "Peak_Size" not in process.stdout.readline():
            assert process.poll() is None
        time.sleep(0.05)
        workshop.run("command", "detach", "-r", path)
        process.communicate("\n")
    result = Result(workshop, path)
    assert amounts(result)["dripping"][LIVE] == 40 * 200
    assert "live at the end of the recording" in " ".join(result.report("summary").split())


def test_a_pause_is_left_out(workshop, mix):
    result = collect(workshop, mix, 100, options=["-start-paused"])
    assert totals(result) == {SIZE: 0, CALLS: 0, LIVE: 0, PEAK: 0}
    assert "allocated in a pause are left out" in result.report("summary")


@pytest.mark.parametrize(
    "sources, flags, options, reason",
    [
        (["programs/heap/own_malloc.c"], ["-fno-builtin"], [], "linked into the executable"),
        ([], ["-static"], [], "statically linked"),
        ([], ["-fsanitize=address"], [], "sanitizer"),
        ([], [], ["-no-agent"], "no library may be loaded"),
    ],
)
def test_a_heap_that_cannot_be_seen_is_not_zero(workshop, sources, flags, options, reason):
    program = workshop.build("programs/heap/mix.c", *sources, flags=flags, output="unseen")
    result = collect(workshop, program, 0, options=options)
    assert "truth Peak_Size" in result.done.stdout
    assert SIZE not in result.summary()
    assert reason in " ".join(result.report("summary").split())


def test_a_sanitizer_finds_what_it_did(workshop):
    program = workshop.build("programs/heap/mix.c", flags=["-fsanitize=address"], output="leaks")
    plain = run(*workshop.prefix, program, 10, check=False)
    done = collect(workshop, "sh", "-c", f"{program} 10", check=False).done
    findings = re.compile(r"SUMMARY.*|#\d \S+ in \w+")
    said = [re.sub(r"0x\w+", "", line) for line in findings.findall(done.stderr)]
    assert said == [re.sub(r"0x\w+", "", line) for line in findings.findall(plain.stderr)]
    assert done.returncode == plain.returncode != 0


def test_no_deadlock_with_the_loader_or_exceptions(workshop):
    library = workshop.build("programs/spin.c", flags=["-shared", "-fPIC"], output="spin.so")
    sums = totals(collect(workshop, workshop.build("programs/storm.cpp", compiler="g++"), library))
    assert sums[LIVE] < 200_000 < sums[SIZE]


def estimated(flags=1):
    """A process with one sure block and two estimates."""
    trace = Trace().has("heap", "32768").has("analysis", "memory-consumption")
    for name, size, count, is_estimate in ("sure", 500, 1, 0), ("a", 100, 10, 1), ("b", 200, 5, 1):
        for kind in ALLOCATE, LIVE_AT_END, LIVE_AT_PEAK:
            if flags or kind == ALLOCATE:
                trace.operate(kind, f"main {name}", bytes=size, count=count, flags=is_estimate)
    sums = {"allocation_count": 19, "allocated_bytes": 831, "live_bytes": 530, "peak_bytes": 5000}
    return trace.add("heap", time_ns=0, thread=1, flags=flags, **sums)


def test_estimates_are_scaled_to_the_totals_within_reason(attune):
    rows = amounts(estimated().write(attune))
    assert rows["sure"] == {SIZE: 500, CALLS: 1, LIVE: 500, PEAK: 500}
    assert rows["a"] == {SIZE: 110, CALLS: 12, LIVE: 10, PEAK: 200}
    assert rows["b"] == {SIZE: 221, CALLS: 6, LIVE: 20, PEAK: 400}
    assert rows["[Unsampled]"] == {SIZE: 0, CALLS: 0, LIVE: 0, PEAK: 3900}


def test_a_cut_trace_has_no_false_zero(attune):
    result = estimated(flags=0).write(attune, end=False)
    row = result.rows()[0]
    assert row[SIZE] == "500" and not row[LIVE].isdigit() and not row[PEAK].isdigit()
    assert "the recording was cut short" in result.report("summary")
    assert "peak" not in result.summary()["Verdict"]


@pytest.mark.parametrize(
    "steps, blocks, words",
    [
        (16, 100, "grew throughout the run"),
        (1, 100, "never freed 1.0 MB in 100 blocks."),
        (1, 1, None),
    ],
)
def test_growth_tells_a_leak_from_a_table(attune, steps, blocks, words):
    trace = Trace().has("heap", "0").has("analysis", "memory-consumption")
    for step in range(steps):
        trace.operate(ALLOCATE, "main grow", bytes=1 << 20, count=blocks, time_ns=step * 10**8)
    for kind in LIVE_AT_END, LIVE_AT_PEAK:
        trace.operate(kind, "main grow", bytes=steps << 20, count=steps * blocks)
    verdict = trace.write(attune, time_ns=16 * 10**8).summary()["Verdict"]
    assert words in verdict if words else "freed" not in verdict


def verdict_on_kept_blocks(attune, function, names=()):
    trace = Trace().has("heap", "0").has("analysis", "memory-consumption")
    trace.names.update(names)
    for kind in ALLOCATE, LIVE_AT_END, LIVE_AT_PEAK:
        trace.operate(kind, f"main {function}", bytes=400 << 20, count=100)
    result = trace.write(attune)
    return result.summary()["Verdict"], result.report("summary")


def test_the_arenas_of_go_are_no_leak(attune):
    verdict, summary = verdict_on_kept_blocks(attune, "x_cgo_mmap")
    assert "freed" not in verdict and "runtime/pprof" in summary


def test_the_library_of_rust_hides_no_function(attune):
    names = {"vec": {"name": "<alloc::raw_vec::RawVecInner>::try_allocate_in"}}
    assert "from grow" in verdict_on_kept_blocks(attune, "grow vec __rdl_alloc", names)[0]


def test_a_function_without_a_name_comes_with_its_module(attune):
    assert "from func@0x6e70 (" in verdict_on_kept_blocks(attune, "func@0x6e70")[0]


@pytest.mark.parametrize("life_ns, is_churn", [(100, True), (10**8, False)])
def test_churn_is_of_short_lived_blocks(attune, life_ns, is_churn):
    trace = Trace().has("heap", "0").has("analysis", "memory-consumption")
    blocks = {"bytes": 16 * 10**6, "count": 10**6}
    trace.operate(ALLOCATE, "main busy", **blocks)
    trace.operate(FREE, "main busy", duration_ns=life_ns * 10**6, **blocks)
    assert ("short-lived" in trace.write(attune).summary()["Verdict"]) == is_churn
