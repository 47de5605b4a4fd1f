"""CPU time and its shares, against what programs measure of themselves."""

import os

import pytest
from harness import share_tolerance
from machines import Machine

pytestmark = pytest.mark.alone

BUILDS = [
    ("gcc", "-O2", "-pie"),
    ("gcc", "-O0", "-no-pie"),
    ("clang", "-O2", "-no-pie"),
    ("clang", "-O0", "-pie"),
]


@pytest.mark.parametrize("compiler, level, linking", BUILDS)
def test_time_is_split_as_the_program_measured_it(any_attune, compiler, level, linking):
    program = any_attune.build("workloads/split.c", compiler=compiler, flags=[level, linking])
    check_split(any_attune.collect(program))


def test_time_is_split_right_by_samples_of_a_counter(any_attune):
    Machine().install(any_attune)
    result = any_attune.collect(any_attune.build("workloads/split.c"))
    assert "cycles" in result.summary()["Collector Type"]
    check_split(result)


def check_split(result):
    truth, stacks = result.truth, result.stacks()
    total = stacks.time()
    lines = {
        row["Source Line"]: float(row["CPU Time"])
        for row in result.rows("hotspots", "-group-by", "source-line")
        if row["Source File"] == "split.c"
    }
    measured = {
        "heavy": stacks.time("main", "heavy"),
        "light": stacks.time("main", "light"),
        "inlined": stacks.time("main", "inliner", "inlined"),
        "caller_a": stacks.time("main", "caller_a", "leaf"),
        "caller_b": stacks.time("main", "caller_b", "leaf"),
        "in_kernel": stacks.time("main", "in_kernel") + stacks.time("[Kernel]"),
    }
    assert total == pytest.approx(truth["cpu"], rel=0.02)
    for name, seconds in measured.items():
        assert seconds / total == pytest.approx(truth[name] / truth["cpu"], abs=0.02), name
    heavy_line = lines[str(int(truth["heavy_line"]))]
    assert heavy_line / total == pytest.approx(truth["heavy"] / truth["cpu"], abs=0.02)
    if result.attune.is_privileged:
        assert stacks.share("[Kernel]") < 0.005


def test_program_locked_to_a_millisecond_clock_gets_its_true_shares(attune):
    result = attune.collect(attune.build("programs/metronome.c"))
    stacks = result.stacks()
    early, late = stacks.time("early"), stacks.time("late")
    share = result.truth["early_share"]
    tolerance = share_tolerance(share, (early + late) * 1000)
    assert early / (early + late) == pytest.approx(share, abs=tolerance)


def test_bursty_sleeper_and_spinner_on_one_cpu_each_get_their_time(any_attune):
    result = any_attune.collect(any_attune.build("programs/threads.c"), "sleeper")
    threads = {name.split()[0]: seconds for name, seconds in result.times("thread").items()}
    for name in ("sleeper", "spinner"):
        assert threads[name] == pytest.approx(result.truth[name], rel=0.05), name
    assert result.stacks().time("spinner") == pytest.approx(result.truth["spinner"], rel=0.1)


def test_collector_keeps_up_while_every_core_is_busy(any_attune):
    deep = any_attune.build("workloads/deep.c")
    result = any_attune.collect("sh", "-c", f"for i in 1 2 3 4; do {deep} & done; wait")
    stacks, summary = result.stacks(), result.summary()
    assert int(summary["Lost Samples"]) < 0.005 * int(summary["Sample Count"])
    assert stacks.share("[Kernel]") < 0.02
    truth = sum(float(line.split()[2]) for line in result.done.stdout.splitlines())
    assert stacks.time() == pytest.approx(truth, rel=0.02)


@pytest.mark.parametrize("interval_ms", [0.2, 5])
def test_interval_sets_the_sample_count_and_not_the_time(attune, interval_ms):
    options = ["-knob", f"sampling-interval={interval_ms}"]
    result = attune.collect(attune.build("programs/spin.c"), 500, options=options)
    summary = result.summary()
    samples = int(summary["Sample Count"]) + int(summary["Lost Samples"])
    assert samples == pytest.approx(500 / interval_ms, rel=0.15)
    assert float(summary["CPU Time"]) == pytest.approx(0.5, rel=0.05)


def test_rate_above_the_kernels_cap_is_lowered_and_said(attune):
    if int(open("/proc/sys/kernel/perf_event_max_sample_rate").read()) > 100_000:
        pytest.skip("the cap is above the shortest interval")
    options = ["-knob", "sampling-interval=0.01", "-knob", "enable-stack-collection=false"]
    result = attune.collect(attune.build("programs/spin.c"), 200, options=options)
    assert "perf_event_max_sample_rate" in result.done.stderr
    assert "perf_event_max_sample_rate" in result.report("summary")
    assert result.stacks().time() == pytest.approx(0.2, rel=0.1)


def test_without_stacks_each_sample_is_its_innermost_function(attune):
    options = ["-knob", "enable-stack-collection=false"]
    stacks = attune.collect(attune.build("programs/spin.c"), 200, options=options).stacks()
    assert stacks[("spin",)] > 0.85 * stacks.time()


def test_target_that_leaves_our_affinity_is_followed(attune):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    attune.wrapper = ["taskset", "-c", cpus[0]]
    result = attune.collect(attune.build("programs/threads.c"), "roam", *cpus)
    times = result.times("cpuid")
    assert len(times) == 2 and min(times.values()) > 0.25 * result.truth["cpu"]
    assert sum(times.values()) == pytest.approx(result.truth["cpu"], rel=0.05)
