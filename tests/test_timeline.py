"""The timeline report."""

import random

import pytest
from traces import Trace


def bins(result, *knobs, options=(), column="CPU Time:Self"):
    words = [f"-report-knob={knob}" for knob in knobs]
    return [float(row[column]) for row in result.rows("timeline", *words, *options)]


@pytest.fixture
def phases(attune):
    """Of one second, a thread runs for the first half, and another for the middle half."""
    trace = Trace()
    trace.add("thread", id=2, process=1, tid=123, name="worker")
    trace.spend(500, "main load", samples=5)
    trace.spend(500, "work", thread=2, cpu=1, time_ns=750_000_000)
    return trace.write(attune)


def test_csv(phases):
    options = ["-report-knob", "column-by=CPUTime", "-report-knob", "bin-count=4"]
    assert phases.report("timeline", *options, "-csv-delimiter=,").splitlines() == [
        "timeBin,Bin Start Time,Bin End Time,CPU Time:Self",
        "0,0.0,0.250000,0.250000",
        "1,0.250000,0.500000,0.500000",
        "2,0.500000,0.750000,0.250000",
        "3,0.750000,1.000000,0.0",
    ]
    assert len(bins(phases)) == 30


def test_parts_of_the_run(phases):
    assert bins(phases, "start=0.2", "end=0.4", "bin-count=2") == [0.15, 0.2]
    assert bins(phases, "bin-count=2", options=["-time-filter=0.2:0.4"]) == [0.15, 0.2]
    assert bins(phases, "bin-count=2", options=["-filter=thread=worker"]) == [0.25, 0.25]


def test_counts_fall_where_samples_were_taken(phases):
    counts = bins(phases, "column-by=SampleCount", "bin-count=4", column="Sample Count:Self")
    assert counts == [2, 3, 1, 0]


def test_groups(phases):
    knobs = ["bin-count=2", "group-by=thread", "sort-column-by=SampleCount"]
    assert bins(phases, *knobs) == [0.5, 0, 0.25, 0.25]
    rows = phases.rows("timeline", "-group-by=function", "-report-knob=start=0.5", "-limit=1")
    assert [row["Function"] for row in rows] == ["work"] * 30


def test_time_that_is_known_only_as_a_total_is_spread_over_the_run(attune):
    trace = Trace().spend(400, "main")
    trace.spend(100, "[Unsampled]", event=0, thread=0, cpu=65536)
    result = trace.write(attune, time_ns=800_000_000)
    assert bins(result, "bin-count=2") == [0.45, 0.05]
    assert bins(result, "bin-count=2", options=["-time-filter=0.4:"]) == [0.025, 0.025]


def test_bins_add_up_and_fit_the_cpu(attune):
    """Three threads share a CPU in turns that are shorter than what a sample stands for."""
    trace, generator, ran_ns = Trace(), random.Random(1), [0, 0, 0]
    for thread in (2, 3):
        trace.add("thread", id=thread, process=1, tid=100 + thread, name="worker")
    total_ns, turn_ns = 0, 250_000
    for turn in range(1, 2001):
        thread = generator.randrange(3)
        ran_ns[thread] += turn_ns
        if ran_ns[thread] == 1_000_000:
            trace.spend(1, "work", thread=thread + 1, time_ns=turn * turn_ns)
            total_ns, ran_ns[thread] = total_ns + 1_000_000, 0
    times = bins(trace.write(attune, time_ns=2000 * turn_ns), "bin-count=250")
    assert sum(times) == pytest.approx(total_ns / 1e9)
    assert max(times) <= 0.002


@pytest.mark.parametrize(
    "knob, hint",
    [
        ("column-by=WaitTime", "choose from: CPUTime"),
        ("bin-count=0", "from 1 to"),
        ("bin-cuont=3", "did you mean 'bin-count'?"),
        ("start=5", "cannot start at 5.000s"),
        ("group-by=callstack", "function-stack=NAME"),
    ],
)
def test_mistakes(phases, knob, hint):
    done = phases.attune.run("-R", "timeline", "-r", phases.path, "-report-knob", knob, check=False)
    assert done.returncode == 2 and hint in done.stderr
