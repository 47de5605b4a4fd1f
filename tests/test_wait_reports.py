"""Waits in reports, filters and exports, on results that are written as text."""

import random
import re
from collections import Counter

import pytest
from exports import Message, export, exported_stacks, pprof, pprof_stacks, query, track_events
from terminal import on_terminal
from timed_traces import OUTSIDE, Threaded
from traces import MS, OFF_CPU, PREEMPTED, SPINNING, Trace

LOCK = "main:1 take:20 libc!pthread_mutex_lock"
HOLD = "start hold:40 libc!pthread_mutex_lock"
NO_BLOCKER = "[No known blocker]"
APP, WORKER = "app (TID: 100)", "worker (TID: 101)"
QUEUE, TICKET = "Mutex queue", "Spin Lock ticket"
SPIN_LOCK, SAMPLED = 3, 1


def contention(blocked_ms=40, sources="switches hooks"):
    """`app` works 20 ms, is blocked, spins 10 ms, is preempted 5 ms and sleeps 25 ms."""
    trace = Threaded(sources)
    trace.sync_object("ticket", SPIN_LOCK)
    trace.spend(20, "main:2 work:10", 20)
    trace.wait(blocked_ms, LOCK, "queue", HOLD, blocker_thread=2, ready_ns=2 * MS)
    spin = "main:1 take:21 libc!pthread_spin_lock"
    trace.spend(10, spin, 10)
    trace.wait(10, spin, "ticket", "start count", SPINNING, end_ns=trace.time_ns)
    trace.wait(5, "main:2 work:10", state=PREEMPTED if "switches" in sources else OFF_CPU)
    trace.wait(25, "main:3 nap:30 libc!nanosleep", flags=SAMPLED)
    end_ns, trace.time_ns = trace.time_ns, 0
    return trace.spend(end_ns / MS, "start hold:41", end_ns // MS, thread=2)


@pytest.fixture
def contended(attune):
    return contention().write(attune)


def table(result, columns, *options, name="hotspots", keys=1):
    """Rows by their first cells, with times in milliseconds."""

    def read(row, column):
        return round(float(row[column]) * (1 if "Count" in column else 1000), 3)

    rows = {}
    for row in result.rows(name, *options):
        key = tuple(cell.strip() for cell in row.values())[:keys]
        values = tuple(read(row, column) for column in columns.split(","))
        rows[key[0] if keys == 1 else key] = values[0] if len(values) == 1 else values
    return rows


def by_object(result, *options):
    return table(result, "Wait Time,Wait Count", "-group-by", "sync-object", *options)


def test_hotspots_has_both_times_and_orders_by_each_in_turn(contended):
    assert list(table(contended, "CPU Time,Wait Time").items()) == [
        ("hold", (100, 0)),
        ("work", (20, 0)),
        ("pthread_spin_lock", (10, 0)),
        ("pthread_mutex_lock", (0, 40)),
        ("nanosleep", (0, 25)),
    ]


def test_sync_objects_and_blockers(contended):
    rows = table(contended, "Wait Time,Wait Count,Spin Time", "-group-by", "sync-object")
    assert list(rows.items()) == [
        (QUEUE, (40, 1, 0)),
        ("[Unknown]", (25, 1, 0)),
        (TICKET, (0, 0, 10)),
    ]

    def waited(grouping, *options):
        rows = table(contended, "Wait Time", "-group-by", grouping, *options, keys=2)
        return next(iter(rows))

    blockers = table(contended, "Wait Time,Spin Time", "-group-by", "blocker")
    assert blockers == {"hold": (40, 0), NO_BLOCKER: (25, 0), "count": (0, 10)}
    assert waited("blocker-line") == ("app.c", "40")
    assert waited("thread,blocker-thread") == (APP, WORKER)
    assert waited("sync-object,function", "-call-stack-mode", "user-only") == (QUEUE, "take")
    assert waited("sync-object,blocker", "-call-stack-mode", "all")[1] == "pthread_mutex_lock"


def test_the_blocker_is_the_users_function_behind_library_wrappers(attune):
    trace = Threaded()
    trace.names = {"guard": {"name": "std::lock_guard<std::mutex>::lock_guard"}}
    trace.wait(5, LOCK, "queue", "main run+push+guard+__gthread_mutex_lock libc!pthread_mutex_lock")
    result = trace.write(attune)
    assert table(result, "Wait Time", "-group-by", "blocker") == {"push": 5}
    assert table(result, "Wait Time", "-group-by", "blocker", "-inline-mode", "off") == {"run": 5}


def test_a_wait_is_charged_to_the_caller_of_a_wrapper_but_a_sample_is_not(attune):
    wrapped = "main pop+__gthread_mutex_lock"
    result = Threaded().spend(1, wrapped).wait(5, wrapped, "queue").write(attune)
    assert table(result, "CPU Time,Wait Time") == {"__gthread_mutex_lock": (1, 0), "pop": (0, 5)}
    assert table(result, "Wait Time", "-call-stack-mode", "all") == {"__gthread_mutex_lock": 5}


def test_a_threads_states_add_up_to_its_life(contended):
    states = "CPU Time,Wait Time,Preemption Wait Time,Other Off-CPU Time,Lifetime"
    assert table(contended, states, "-group-by", "thread") == {
        WORKER: (100, 0, 0, 0, 100),
        APP: (30, 65, 5, 0, 100),
    }
    part = table(contended, states, "-group-by", "thread", "-time-filter", "0.05:0.072")
    assert part[APP] == (10, 10, 2, 0, 22)
    rows = table(contended, "Thread Time", "-group-by", "state", "-filter", "thread=app")
    assert rows == {"Blocked": 65, "Running": 20, "Spinning": 10, "Preempted": 5}


def test_without_switches_preemption_is_unavailable(attune):
    row = contention(sources="hooks").write(attune).rows("hotspots", "-group-by", "thread")[1]
    assert (row["Preemption Wait Time"], row["Other Off-CPU Time"]) == ("", "0.005000")


def test_a_result_without_waits_has_no_wait_columns(attune):
    result = Trace().spend(5, "main").write(attune)
    assert "Wait" not in result.report("hotspots", "-group-by", "thread", "-format", "csv")
    done = attune.run("report", "hotspots", "-r", result.path, "-group-by", "blocker", check=False)
    assert done.returncode == 1 and "collect threading" in done.stderr


def test_waits_change_no_figure_of_the_cpu(attune, contended):
    plain = contention()
    plain.lines = [line for line in plain.lines if not re.match('wait |property key="waits"', line)]
    plain = plain.write(attune)
    for name in "CPU Time", "Sample Count", "Lost Samples", "Complete Stacks", "Sampling Rate":
        assert contended.summary().get(name) == plain.summary().get(name)
    assert contended.times("cpuid") == plain.times("cpuid")
    assert contended.rows("hw-events") == plain.rows("hw-events")
    assert +contended.times("function", "-time-filter", "0.015:0.065") == plain.times(
        "function", "-time-filter", "0.015:0.065"
    )
    assert contended.stacks() == plain.stacks()
    for form in "speedscope", "perfetto", "sqlite":
        assert exported_stacks(contended, form) == exported_stacks(plain, form)


def test_trees_and_listings(contended):
    totals = table(contended, "Wait Time:Total", "-show-as", "values", name="top-down")
    assert (totals["Total"], totals["take"], totals["nap"], totals["hold"]) == (65, 40, 25, 0)
    stacks = table(contended, "Wait Time", name="callstacks", keys=2)
    assert stacks["nanosleep", ""] == stacks["", "nap"] == 25
    blocks = [row for row in contended.rows("gprof-cc") if row["% CPU Time:Total"]]
    waited = {row["Name"].strip(): float(row["Wait Time:Total"]) for row in blocks}
    assert (waited["main"], waited["nap"], waited["start"]) == (0.065, 0.025, 0)
    lines = table(contended, "CPU Time:Total,Wait Time:Total", "-source-object", "function=take")
    assert lines == {"20": (0, 40), "21": (10, 0)}


def test_filters(contended):
    assert by_object(contended, "-filter", f"sync-object={QUEUE}") == {QUEUE: (40, 1)}
    assert table(contended, "CPU Time", "-filter", "blocker=count") == {"pthread_spin_lock": 10}
    assert table(contended, "Wait Time", "-filter", f"blocker={NO_BLOCKER}") == {"nanosleep": 25}
    assert by_object(contended, "-filter", "blocker-thread=worker") == {QUEUE: (40, 1)}
    assert "hold" in table(contended, "CPU Time", "-filter", f"sync-object!={QUEUE}")
    column = "Sampled Wait Time"
    assert +Counter(table(contended, column, "-column", column)) == {"nanosleep": 25}


def test_time_ranges_and_bins_cut_waits_exactly(attune):
    trace = Threaded().wait(40, LOCK, "queue", end_ns=50 * MS)
    trace.wait(20, LOCK, "many", thread=2, count=1000, span_ns=100 * MS, end_ns=100 * MS)
    result = trace.write(attune, time_ns=100 * MS)
    early, late = (by_object(result, "-time-filter", part) for part in (":0.025", "0.025:"))
    assert early == {QUEUE: (15, 0), "Mutex many": (5, 250)}
    assert late == {QUEUE: (25, 1), "Mutex many": (15, 750)}

    def bins(column, *knobs):
        options = [word for knob in ("bin-count=4", *knobs) for word in ("-report-knob", knob)]
        return list(table(result, column, *options, name="timeline").values())

    assert bins("Wait Time:Self") == bins("Wait Time:Self", "column-by=WaitTime") == [20, 30, 5, 5]
    assert bins("Wait Count:Self", "column-by=WaitCount") == [250, 251, 250, 250]


def test_a_ring_buffer_cuts_the_waits_that_reach_into_it(attune):
    trace = Threaded().add("property", key="ring-buffer-ns", value=str(30 * MS))
    trace.wait(10, LOCK, "old").wait(80, LOCK, "queue")
    trace.wait(20, LOCK, "many", thread=2, count=100, span_ns=100 * MS, end_ns=100 * MS)
    result = trace.write(attune, time_ns=100 * MS)
    assert by_object(result) == {QUEUE: (20, 1), "Mutex many": (6, 30)}


def test_tasks_and_frames_cut_waits_exactly(attune):
    trace = Threaded().wait(80, LOCK, "queue", end_ns=90 * MS)
    trace.task("outer", 0, 50).task("inner", 20, 30).task("elsewhere", 0, 100, thread=2)
    result = trace.frame("draw", 5, 25).frame("draw", 40, 95).write(attune, time_ns=100 * MS)
    tasks = table(result, "Wait Time", "-group-by", "task")
    assert tasks == {OUTSIDE: 40, "outer": 30, "inner": 10, "elsewhere": 0}
    frames = table(result, "Wait Time", "-group-by", "frame")
    assert (frames["draw:1"], frames["draw:2"]) == (15, 50)
    assert by_object(result, "-filter", "task=outer") == {QUEUE: (40, 0)}
    assert by_object(result) == {QUEUE: (80, 1)}


def test_merged_spins_take_only_the_samples_inside_their_call(attune):
    trace = Threaded()
    for _ in range(10):
        trace.spend(3, "main:1 work", 3).spend(2, "main:2 libc!pthread_spin_lock:7", 2)
    merged = {"span_ns": 50 * MS, "end_ns": 50 * MS, "count": 10}
    trace.wait(20, "main:2 libc!pthread_spin_lock", "queue", "main", SPINNING, **merged)
    assert table(trace.write(attune), "Spin Time", "-group-by", "sync-object") == {QUEUE: 20}


def test_comparing_and_the_gate(attune, contended):
    faster = contention(blocked_ms=10).write(attune)
    row = faster.rows("hotspots", "-r", contended.path, "-group-by", "blocker", "-column", "e")[0]
    assert (row["Blocker"], row["Verdict"]) == ("hold", "faster")
    assert float(row["Difference:Wait Time"]) == 0.03
    for before, after, status in (contended, faster, False), (faster, contended, True):
        sides = "-baseline", before.path, "-r", after.path
        done = attune.run("report", *sides, "-fail-if", "Wait Time > +10%", check=False)
        assert (done.returncode != 0) == status and ("FAIL" in done.stdout) == status
    plain = Trace().spend(5, "main").write(attune)
    assert "Wait" not in plain.report("hotspots", "-r", contended.path, "-format", "csv")


def test_the_gate_knows_that_no_spinning_is_good_and_that_spinning_is_sampled(attune):
    def spinning(milliseconds):
        trace = Threaded().spend(1000 - milliseconds, "main work", 1000 - milliseconds)
        if milliseconds:
            trace.spend(milliseconds, LOCK, milliseconds)
            trace.wait(milliseconds, LOCK, "queue", state=SPINNING, end_ns=trace.time_ns)
        return trace.write(attune).path

    def fails(before, after, condition):
        sides = "-baseline", spinning(before), "-r", spinning(after)
        done = attune.run("report", *sides, "-fail-if", condition, check=False)
        assert done.returncode in (0, 3) and not re.search(r"cannot judge|inf%|nan%", done.stdout)
        return done.returncode == 3

    assert not fails(0, 0, "Wait Time > +5%") and not fails(0, 0, "Spin Time > +5%")
    assert not fails(200, 0, "Spin Time > +5%") and fails(200, 0, "Spin Time < -50%")
    assert fails(0, 200, "Spin Time > +5%") and fails(0, 200, "Spin Time > +0.1s")
    assert not fails(0, 50, "Spin Time > +0.1s")
    assert not fails(10, 12, "Spin Time > +5%") and fails(400, 480, "CPU Time:Spin Time > +5%")


def test_advice_is_one_line_in_a_pipe_unless_a_width_is_given(contended):
    def advice(*options):
        lines = contended.report("summary", *options).splitlines()
        return [line for line in lines if line.lstrip().startswith("|")]

    assert all(line.endswith(".") for line in advice()) and max(map(len, advice())) > 80
    assert max(map(len, advice("-report-width", "80"))) <= 80


def test_folded_by_other_metrics(contended):
    def folded(metric):
        lines = export(contended, "folded", "-metric", metric).read_text().splitlines()
        return {line.split()[0]: int(line.split()[1]) for line in lines}

    assert folded("WaitTime") == {
        "main;take;pthread_mutex_lock": 40000,
        "main;nap;nanosleep": 25000,
    }
    assert sum(folded("Thread Time").values()) == 200_000


def test_pprof(contended):
    path = export(contended, "pprof")
    assert sum(pprof_stacks(path).values()) == 130 * MS
    assert sum(pprof_stacks(path, "wait_time").values()) == 65 * MS
    tags = pprof(path, "-tags", "-sample_index=wait_time")
    assert re.search(r"40\.0ms.*: hold", tags) and re.search(rf"40\.0ms.*: {QUEUE}", tags)


def test_perfetto(contended):
    path = export(contended, "perfetto")
    assert sorted(track_events(path)[0]) == [
        ("Blocked", 75, 100, {"sampled": "true"}),
        (QUEUE, 20, 60, {"blocker": "hold"}),
        ("Preempted", 70, 75, {}),
        ("Wakes", 58, 58, {}),
        ("Woken", 60, 60, {}),
    ]
    events = [event for packet in Message(path.read_bytes()).parts(1) for event in packet.parts(11)]
    [wakes], [woken] = ([event for event in events if event[field]] for field in (47, 48))
    assert wakes[47] == woken[48] and wakes.one(11) != woken.one(11)


def test_sqlite(contended):
    path = export(contended, "sqlite", "-time-filter", "0.03:")
    assert query(path, "PRAGMA foreign_key_check") == []
    assert query(
        path,
        "SELECT begin_ns, duration_ns, sync_objects.name, blocker, tid, function FROM waits "
        "JOIN sync_objects ON sync_objects.id = sync_object_id "
        "JOIN threads ON threads.id = blocker_thread_id "
        "JOIN stack_frames USING (stack_id) WHERE depth = 1",
    ) == [(30 * MS, 30 * MS, QUEUE, "hold", 101, "take")]


@pytest.mark.parametrize("seed", range(4))
def test_wild_waits_break_no_report(attune, seed):
    chance, trace = random.Random(seed), contention().task("a", 10, 30).frame("f", 0, 50)
    times = [0, 1, 5 * MS, 90 * MS, 2**63, 2**64 - 1]
    for _ in range(300):
        ids = ("thread", "stack", "sync_object", "blocker_thread", "blocker_stack", "state")
        fields = {name: chance.choice([0, 1, 2, 3, 40]) for name in ids}
        for name in "end_ns", "duration_ns", "span_ns", "ready_ns":
            fields[name] = chance.choice(times)
        trace.add(
            "wait", count=chance.choice([0, 1, 2**32 - 1]), flags=chance.randrange(8), **fields
        )
    trace.add("sync_object", id=3, kind=999, stack=41, module=42, process=43)
    result = trace.write(attune, end=seed % 2)
    for name in "summary", "top-down", "callstacks", "gprof-cc", "timeline":
        result.report(name, "-time-filter", "0.001:0.05")
    for grouping in "sync-object,blocker,blocker-line,blocker-thread", "thread", "state,task":
        assert result.rows("hotspots", "-group-by", grouping)
    for form in "folded", "pprof", "perfetto", "speedscope", "sqlite":
        export(result, form, "-metric", "ThreadTime")


def test_a_terminal_keeps_the_long_waits_in_sight(attune):
    trace = contention()
    for number in range(100):
        trace.spend(0.5, f"main small{number}")
    result = trace.write(attune)
    for name in "hotspots", "top-down", "callstacks", "gprof-cc":
        text = on_terminal(attune, "report", name, "-r", result.path, NO_COLOR="1")
        note, *lines = text.splitlines()
        assert "38% of the Wait Time was sampled" in note
        assert "pthread_mutex_lock" in text and "nanosleep" in text and "…" not in text
        assert max(map(len, lines)) <= 80
        assert name != "hotspots" or text.index("nanosleep") < text.index("small")
    assert list(table(result, "CPU Time", "-limit", "4"))[-1] == "small0"


def test_critical_time_is_there_when_it_is_named(contended):
    column = "Critical Time"
    assert sum(table(contended, column, "-column", column).values()) == 100
