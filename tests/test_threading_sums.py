"""Seeded threading results: every way to cut them adds up, and wild records break no report."""

import itertools
import random
from collections import Counter

import pytest
from exports import export
from timed_traces import Threaded
from traces import BLOCKED, MS, PREEMPTED, SPINNING

END = 200
THREADS = 1, 2, 3
WAIT_GROUPINGS = "sync-object", "blocker", "blocker-thread"
GROUPINGS = "function", "thread", "state", "region", "task", *WAIT_GROUPINGS
TIMES = {
    "CPU Time": "Running Spinning",
    "Wait Time": "Blocked",
    "Preemption Wait Time": "Preempted",
}


class Busy(Threaded):
    """Threads that work, spin, wait and are preempted at random, in regions and tasks."""

    def __init__(self, seed):
        super().__init__()
        self.chance, self.states = random.Random(seed), Counter()
        self.add("property", key="logical_cpus", value="4")
        self.add("thread", id=3, process=1, tid=102, name="third", creator=1)
        for thread in THREADS:
            edges = [0, *sorted(self.chance.sample(range(1, END), 24)), END]
            for begin, end in zip(edges, edges[1:]):
                self.live(thread, begin, end)
            self.task(f"task{thread}", 13 * thread, 50 * thread, thread=thread)
            self.part("early", thread, 20, 70).part("late", thread, 110, 170)
        self.time_ns = END * MS

    def live(self, thread, begin, end):
        pick = self.chance.choice
        state = pick(["Running", "Spinning", "Blocked", "Blocked", "Preempted"])
        self.states[state] += end - begin
        self.time_ns, stack = begin * MS, f"main f{pick(range(4))}"
        if state in ("Running", "Spinning"):
            self.spend(end - begin, stack, end - begin, thread=thread, cpu=thread)
        fields = {"thread": thread, "end_ns": end * MS}
        if state == "Preempted":
            self.wait(end - begin, stack, state=PREEMPTED, **fields)
        elif state != "Running":
            fields |= {"blocker": f"main h{pick(range(2))}", "blocker_thread": pick(THREADS)}
            fields["state"] = BLOCKED if state == "Blocked" else SPINNING
            self.wait(end - begin, stack, pick("ab"), **fields)

    def part(self, name, thread, begin, end):
        stack, length_ns = self.stack(f"main {name}:5"), (end - begin) * MS
        region, _ = self.define("region", name, stack=stack)
        fields = {"end_ns": end * MS, "duration_ns": length_ns, "elapsed_ns": length_ns}
        fields |= {"thread": thread, "opener": 1, "count": 1, "team_size": len(THREADS)}
        return self.add("region_part", region=region, stack=stack, imbalance_ns=6 * MS, **fields)


def total(rows, column):
    return round(sum(float(row[column] or 0) for row in rows) * 1e3, 2)


def test_any_two_groupings_keep_the_totals(attune):
    trace = Busy(1)
    result, states = trace.write(attune), trace.states
    truths = {column: sum(map(states.get, names.split())) for column, names in TIMES.items()}
    truths |= {"Spin Time": states["Spinning"], "CPU Time:Spin Time": states["Spinning"]}
    for pair in itertools.permutations(GROUPINGS, 2):
        rows = result.rows("hotspots", "-group-by", ",".join(pair))
        expected = {column: truths[column] for column in truths if column in rows[0]}
        if "Thread Time" in rows[0]:
            expected["Thread Time"] = len(THREADS) * END
        assert expected and {column: total(rows, column) for column in expected} == expected, pair
        if "region" in pair and "thread" not in pair and not set(pair) & set(WAIT_GROUPINGS):
            assert total(rows, "Elapsed Time") == END, pair
        if "region" in pair:
            assert total(rows, "Imbalance") == 12, pair


@pytest.mark.parametrize("seed", range(2))
def test_a_filter_and_its_opposite_add_up(attune, seed):
    result = Busy(seed).write(attune)
    conditions = "state=Blocked blocker=h1 blocker-thread=worker thread=third"
    conditions += " task=task2 function=f1 region=early@app.c:5"
    pairs = [("-filter", text, text.replace("=", "!=")) for text in conditions.split()]
    pairs.append(("-filter", "sync-object=Mutex a", "sync-object!=Mutex a"))
    columns = *TIMES, "CPU Time:Spin Time", "Critical Time", "Idle Core Time", "Wait Count"

    def totals(*options):
        rows = result.rows("hotspots", "-column", ",".join(columns), *options)
        return [total(rows, column) for column in columns]

    whole = totals()
    assert whole[columns.index("Critical Time")] == END
    for option, one, other in *pairs, ("-time-filter", ":0.0835", "0.0835:"):
        first, second = totals(option, one), totals(option, other)
        assert any(first) and any(second), one
        assert list(map(sum, zip(first, second))) == pytest.approx(whole, abs=0.05), one


def test_pauses_count_once_in_any_order(attune):
    trace = Busy(0)
    for begin, end in (150, 160), (10, 30), (25, 40), (190, 500):
        trace.add("pause", end_ns=end * MS, length_ns=(end - begin) * MS)
    result = trace.write(attune)
    assert result.summary()["Paused Time"] == "0.050000"
    assert total(result.rows("hotspots", "-group-by", "thread"), "Lifetime") == 3 * 150
    rows = result.rows("hotspots", "-group-by", "region", "-time-filter", "0.03:0.155")
    assert {row["OpenMP Region"][:4]: total([row], "Elapsed Time") for row in rows} == {
        "earl": 30,
        "late": 40,
        "[Ser": 40,
    }


WILD_FIELDS = {
    "thread": "id process continues creator begin_ns end_ns",
    "sync_object": "id kind process stack module",
    "wait": "end_ns duration_ns span_ns ready_ns thread state stack sync_object count flags "
    "blocker_thread blocker_stack",
    "region": "id stack",
    "region_part": "end_ns duration_ns elapsed_ns imbalance_ns lock_ns region thread opener stack "
    "count team_size flags",
    "counted": "id stack flags",
    "calls": "end_ns duration_ns counted thread count",
    "pause": "end_ns length_ns",
    "sample": "time_ns weight_ns thread stack event",
}


@pytest.mark.parametrize("seed", range(6))
def test_wild_records_break_no_report(attune, seed):
    trace = Busy(seed)
    chance, times = trace.chance, [0, 1, 5 * MS, 90 * MS, END * MS, 2**63, 2**64 - 1]
    for kind in chance.choices(list(WILD_FIELDS), k=chance.choice([10, 200])):
        fields = {
            name: chance.choice(times if name.endswith("_ns") else [0, 1, 2, 3, 4, 40])
            for name in WILD_FIELDS[kind].split()
        }
        trace.add(kind, **fields)
    if seed % 3 == 0:
        trace.add("property", key="ring-buffer-ns", value=str(120 * MS))
    result = trace.write(attune, end=seed % 2)
    for name in "summary", "critical-path", "hotspots", "top-down", "gprof-cc", "timeline":
        result.report(name)
        result.report(name, "-time-filter", "0.001:0.1")
    for grouping in (
        "sync-object,blocker,blocker-line,blocker-thread",
        "region,thread",
        "state,task",
    ):
        result.report("hotspots", "-group-by", grouping)
    for name in "summary", "hotspots":
        result.report(name, "-r", result.path)
    for form in "folded", "pprof", "perfetto", "speedscope", "sqlite":
        export(result, form, "-metric", "ThreadTime")
