"""The performance snapshot: its rules on results written as text, and a few real programs."""

import os
import random
import re
import subprocess

import counters
import pytest
from exports import contents
from snapshots import KB, MB, SCRAMBLED, SEQUENTIAL, TYPE, Run, Snapshot
from traces import MAPPING, OFF_CPU, PREEMPTED, write_pipeline


def judge(attune, trace, *options):
    return Snapshot(trace.write(attune), *options)


def test_the_idle_cores_of_one_thread_are_no_fault(attune):
    assert judge(attune, Run(cores=16).runs(1, 0, 1000)).gains == [("hotspots", 25)]
    joins = Run(2, cores=16).runs(1, 0, 300).waits(1, 300, 1000, "Futex worker")
    joins.waits(2, 0, 300, "Futex start").runs(2, 300, 1000)
    assert judge(attune, joins).gains == [("hotspots", 25)]


@pytest.mark.parametrize("cores", [2, 64])
def test_threads_are_judged_by_the_cores_that_they_could_use(attune, cores):
    uneven = Run(2, cores=cores).runs(1, 0, 1000).runs(2, 0, 200).waits(2, 200, 1000, "Futex team")
    assert judge(attune, uneven).gains == [("threading", 40), ("hotspots", 15)]
    even = Run(2, cores=cores).runs(1, 0, 1000).runs(2, 0, 1000)
    assert judge(attune, even).gains == [("hotspots", 25)]


def test_threads_that_only_take_turns_leave_a_core_idle(attune):
    trace = Run(2)
    for turn in range(20):
        trace.runs(1 + turn % 2, 50 * turn, 50 * turn + 50)
        trace.waits(2 - turn % 2, 50 * turn, 50 * turn + 50, "Futex baton")
    assert judge(attune, trace).gains[0] == ("threading", 50)


def test_spinning_is_no_work_even_on_one_core(attune):
    trace = Run(cores=1).runs(1, 0, 400).runs(1, 400, 1000, "libc!sched_yield")
    assert judge(attune, trace).gains == [("threading", 60), ("hotspots", 10)]


@pytest.mark.parametrize("state, waits", [(PREEMPTED, "switches"), (OFF_CPU, "glimpses")])
def test_a_busy_machine_changes_no_gain(attune, state, waits):
    trace = Run(length=5000, waits=waits).waits(1, 0, 4000, state=state).runs(1, 4000, 4600)
    snapshot = judge(attune, trace.waits(1, 4600, 5000, "File /data/log"))
    assert snapshot.gains == [("io", 40), ("hotspots", 15)]
    assert (snapshot["Crowded Time"], snapshot["I/O Wait Time"]) == pytest.approx((4, 0.4))


def test_a_stall_goes_to_the_wait_that_explains_it(attune):
    trace = Run(3).runs(1, 0, 200).waits(1, 200, 300, "File /data/log").waits(1, 300, 1000)
    trace.waits(2, 0, 1000, "Futex pool").waits(3, 0, 1000, "Sleep nanosleep")
    snapshot = judge(attune, trace)
    assert snapshot.gains[0] == ("io", 80) and "for File /data/log" in snapshot.text
    asleep = judge(attune, Run().runs(1, 0, 10).waits(1, 10, 1000, "Sleep nanosleep"))
    assert asleep.gains == [("threading", 99)] and asleep["I/O Wait Time"] == 0


def test_io_that_overlaps_with_work_costs_nothing(attune):
    trace = Run(2).runs(1, 0, 1000).waits(2, 0, 1000, "File /data/log")
    assert judge(attune, trace).gains == [("hotspots", 25)]


def test_a_time_filter_judges_its_part_and_another_filter_nothing(attune):
    result = Run().runs(1, 0, 500).waits(1, 500, 1000, "File /data/log").write(attune)
    assert Snapshot(result, "-time-filter", "0:0.5").gains == [("hotspots", 25)]
    assert Snapshot(result, "-time-filter", "0.5:1").gains == [("io", 100)]
    part = Snapshot(result, "-filter", "function=work")
    assert part.gains == [] and "Verdict" not in part.figures and part["CPU Time"] == 0.5


@pytest.mark.parametrize(
    "milliseconds, size, course, percent",
    [
        (600, 256 * MB, SCRAMBLED, 60),
        (600, 4 * MB, SCRAMBLED, 60),
        (900, 16 * KB, SCRAMBLED, 0),  # Memory Time, all of it hits
        (900, 4 * MB, SEQUENTIAL, 0),
        (400, 256 * MB, SEQUENTIAL, 0),  # the arithmetic hides it
        (950, 256 * MB, SEQUENTIAL, 95),
    ],
)
def test_only_accesses_past_the_caches_are_memory_bound(
    attune, milliseconds, size, course, percent
):
    snapshot = judge(attune, Run().ranges_over(milliseconds, size, course))
    assert snapshot["Memory-Boundness"] == pytest.approx(percent)
    assert snapshot.first == ("memory-access" if percent else "hotspots")


@pytest.mark.parametrize("distance, percent", [(64 * MB, 96), (0, 0)])
def test_the_arrays_of_a_loop_share_the_cache(attune, distance, percent):
    trace, generator = Run(), random.Random(1)
    places = [f"walk:{line}" for line in range(7, 10)]
    data = trace.memory_object(MAPPING)
    for place in [*places, "walk:10"]:
        trace.in_loop(place)
    for array, place in enumerate(places):
        trace.add("touch", address=0x10 * trace.location(place), course=SEQUENTIAL)
        for _ in range(320):
            offset = array * distance + generator.randrange(0, 16 * MB, 8)
            trace.touch(1, f"main {place}", data, address=(1 << 40) + offset, offset=offset)
    snapshot = judge(attune, trace.spend(40, "main walk:10", 40))
    assert snapshot["Memory-Boundness"] == pytest.approx(percent)


def test_accesses_with_too_few_samples_are_told_of(attune):
    trace = Run().in_loop("main:1")
    for line in range(500):
        trace.touch(1, f"main f{line}", trace.memory_object(MAPPING), address=line * MB)
    text = judge(attune, trace.spend(500, "main think", 500)).text
    assert "Memory-Boundness: 0.0% of CPU time (estimate; 50% more" in text


@pytest.mark.parametrize(
    "frames, first",
    [
        ("libc!__GI___libc_malloc libc!_int_malloc", "memory-consumption"),
        ("libc!__libc_write", "io"),
        ("write", "hotspots"),  # the program's own
        ("libc!freelocale", "hotspots"),
    ],
)
def test_time_in_the_system_goes_by_its_call(attune, frames, first):
    assert judge(attune, Run().runs(1, 0, 500).runs(1, 500, 1000, frames)).first == first


def test_kernel_time_without_a_stack_needs_evidence(attune):
    def hidden():
        return Run().runs(1, 0, 200).spend(780, "[Kernel]", 10, event=0)

    assert judge(attune, hidden().runs(1, 980, 1000, "libc!write")).first == "io"
    faults = hidden().runs(1, 980, 1000).has("faults", "counted")
    assert judge(attune, faults.operate(7, "[Unsampled]", count=700_000)).first == "memory-access"
    snapshot = judge(attune, hidden().runs(1, 980, 1000))
    assert snapshot.first == "hotspots" and snapshot["Kernel Time"] == 0.78


def test_vectorization_is_of_the_loops_that_could_have_it(attune):
    trace = Run().in_loop("wide:1", width_bits=256, extension="AVX2")
    trace.in_loop("narrow:2", scalar_floats=2).in_loop("integers:3")
    trace.runs(1, 0, 100, "wide:1").runs(1, 100, 400, "narrow:2").runs(1, 400, 1000, "integers:3")
    assert judge(attune, trace)["Vectorization"] == 25
    assert "Vectorization: unavailable" in judge(attune, Run().runs(1, 0, 1000)).text


def test_counters_decide_where_there_are_any_and_are_never_invented(attune):
    snapshot = judge(
        attune, write_pipeline(Run(length=1335)).add("property", key="analysis", value=TYPE)
    )
    assert snapshot["IPC"] == pytest.approx(4.756 / 4.006, abs=0.01)
    assert snapshot.gains[0] == ("memory-access", 61) and "Memory-Boundness" not in snapshot.text
    text = judge(attune, Run(no_counters="there are none").runs(1, 0, 1000)).text
    assert re.findall(".*(?:IPC|Retiring|Bound:).*", text) == [
        "    IPC and Top-down: unavailable (there are none)"
    ]


def test_a_short_run_gets_no_advice(attune):
    assert judge(attune, Run(length=5).runs(1, 0, 5)).gains == []
    unsampled = judge(attune, Run().spend(1000, "[Unsampled]", event=0))
    assert unsampled.figures["Verdict"].startswith("Too little") and unsampled.first == "hotspots"


def words_of(command):
    output = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {command}"])
    return os.fsdecode(output).split("\0")[:-1]


def test_a_strangers_result_puts_nothing_but_words_in_the_command(attune):
    options = "-custom-collector=evil -no-agent -duration=1;id --"
    trace = Run(program="$(id)", arguments="a;b `id` 'open", target_options=options)
    (command,) = judge(attune, trace.runs(1, 0, 1000)).commands
    assert words_of(command)[3:] == "-no-agent -duration=1;id -- $(id) a;b `id` open".split()
    attached = Run(target_options="-target-pid=7 -duration=2 --", arguments="x").runs(1, 0, 1000)
    assert judge(attune, attached).commands == ["attune collect hotspots -target-pid=7 -duration=2"]


def test_the_command_repeats_the_target_and_an_export_withholds_it(user_attune):
    (user_attune.directory / "a b").mkdir()
    target = ["sh", "-c", "sleep 0.3", "", "it's $HOME \\ *", "two\nlines\\'", "secret"]
    target += ["caf\xe9", os.fsdecode(b"caf\xe9"), "\xe9\u202e\x9b"]
    result = user_attune.collect(*target, analysis=TYPE, options=["-app-working-dir", "a b"])
    words = words_of(Snapshot(result).commands[0])
    assert words == ["attune", "collect", "threading", "-app-working-dir=a b", "--", *target]
    user_attune.run(*words[1:])
    assert re.search(r"Footprint: .*whole run", Snapshot(result, "-time-filter", "0:0.1").text)
    user_attune.run("export", "html", "-r", result.path, "-o", "page.html")
    page = contents(user_attune.directory / "page.html")
    assert b"collect threading -- sh ARGUMENTS" in page and b"secret" not in page


@pytest.fixture(params=["user", "timer"])
def plain_attune(request):
    return request.getfixturevalue(f"{request.param}_attune")


@pytest.mark.parametrize(
    "source, flags, first",
    [
        ("workloads/regions.c", ["-fopenmp", "-DUNIT=400000"], "threading"),
        ("programs/io/journal.c", [], "io"),
        ("programs/scatter.c", [], "memory-access"),
    ],
)
def test_real_programs(plain_attune, source, flags, first):
    if first == "threading" and len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    result = plain_attune.collect(plain_attune.build(source, flags=flags), analysis=TYPE)
    snapshot = Snapshot(result)
    if first == "io" and result.truth["cpu_share"] > 0.5:
        pytest.skip("needs a file system on which fsync waits")
    assert snapshot.first == first, snapshot.text
    assert len(snapshot.text.splitlines()) <= 45
    assert result.rows()[0]["CPU Time"] and "Memory Time" not in result.rows()[0]
    if first == "memory-access":
        assert snapshot["Memory Footprint"] == pytest.approx(result.truth["bytes"], rel=0.1)
        assert snapshot["Page Faults"] == pytest.approx(result.truth["faults"], rel=0.05, abs=50)


def test_a_machine_with_counters_gives_ipc_and_level_1(user_attune):
    snapshot = Snapshot(counters.skylake().collect(user_attune, 0.4, analysis=TYPE))
    assert sum(snapshot[title] for title in counters.LEVEL_1) == pytest.approx(100, abs=3)
    assert 0.4 < snapshot["IPC"] < 3.2 and "Top-down: unav" not in snapshot.text
