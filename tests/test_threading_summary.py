"""The summary of a threading result: histograms, the ranking of waits, and the verdict."""

import json
import os
import platform
import random
import re
import shlex
import sys

import pytest
from harness import need
from timed_traces import Program
from traces import MS, OFF_CPU, PREEMPTED, SPINNING

END_DURATION = 5
AWAITS_BLAME = 1 << 2


class Summary:
    def __init__(self, result, *options):
        self.items, self.issues = {}, []
        self.gather(json.loads(result.report("summary", "-format", "json", *options)))

    def gather(self, parent):
        for item in parent.get("items", []):
            if "issue" in item:
                self.issues.append(f"{item['issue']}; {item.get('hint')}")
            else:
                self.items[item["name"]] = item
            self.gather(item)

    def __getitem__(self, name):
        return self.items[name]["value"]

    def column(self, table, title):
        return [row[title] for row in self.items.get(table, {"rows": []})["rows"]]

    def objects(self, table="Top Waiting Objects"):
        return [label.split()[-1] for label in self.column(table, "Sync Object")]

    def bins(self, name="CPU Utilization", field="amount"):
        return [entry[field] for entry in self.items[f"{name} Histogram"]["histogram"]["bins"]]


def contended(cores=2, **options):
    """The second thread waits 600 ms for a lock. The third is parked throughout."""
    program = Program(3, cores, **options).runs(1, 0, 1000, "holder")
    program.runs(2, 0, 200).waits(2, 200, 800, "Mutex queue", "main holder").runs(2, 800, 1000)
    return program.waits(3, 0, 1000, "Condition parked")


def test_histograms_count_running_and_runnable_threads(attune):
    program = Program(3).runs(1, 0, 900).waits(1, 900, 1000, "Sleep nap")
    program.waits(2, 300, 1000, "Condition more")
    program.waits(3, 0, 200, state=PREEMPTED)
    program.waits(3, 200, 1000, "Condition more", ready_ns=40 * MS)
    summary = Summary(program.write(attune))
    assert summary.bins() == [0.1, 0.6, 0.3]
    assert summary.bins("Thread Concurrency") == [0.06, 0.64, 0.1, 0.2]
    assert summary.bins("Thread Concurrency", "band") == ["Idle", "Poor", "Ideal", "Over"]
    assert summary["Thread Oversubscription"] == summary["Preemption Wait Time"] == 0.2
    assert summary["Wait Time"] == 1.6
    assert summary["Wait Time with poor CPU Utilization"] == 1.5


@pytest.mark.parametrize(
    "properties, target, bands",
    [
        ({}, 8, "Idle Poor Poor Poor Poor Ok Ok Ideal Ideal"),
        ({"allowed_cpus": "3"}, 3, "Idle Poor Ok Ideal"),
        ({"allowed_cpus": "3", "cpu_limit_millicpus": "1500"}, 1.5, "Idle Ok Ideal"),
        ({"cpu_limit_millicpus": "500"}, 0.5, "Idle Ideal Over"),
        ({"allowed_cpus": "1", "cpu_limit_millicpus": "4000"}, 1, "Idle Ideal Over"),
    ],
)
def test_bands_follow_affinity_and_quota(attune, properties, target, bands):
    summary = Summary(contended(8, **properties).write(attune))
    assert summary.items["CPU Utilization Histogram"]["histogram"]["target"] == target
    assert summary.bins(field="band") == bands.split()


def test_text_and_csv_of_a_histogram(attune):
    result = contended(64).write(attune)
    text = result.report()
    assert text[text.index("CPU Utilization H") : text.index("Thread Conc")].splitlines()[:7] == [
        "CPU Utilization Histogram: 1.40 on average, for 64 cores",
        "Busy Cores  Band   Elapsed Time",
        "----------  -----  ------------",
        "0           Idle             0s",
        "1 to 32     Poor         1.000s",
        "33 to 54    Ok               0s",
        "55 to 64    Ideal            0s",
    ]
    assert "1\t2\tPoor\t0.400000" in result.report("summary", "-format", "csv").splitlines()


def test_pauses_and_filters(attune):
    result = contended().add("pause", end_ns=100 * MS, length_ns=100 * MS).write(attune)
    assert Summary(result).bins() == [0, 0.6, 0.3]
    part = Summary(result, "-time-filter", "0.7:0.9")
    assert part.bins() == [0, 0.1, 0.1]
    assert part.column("Top Waiting Objects", "Idle Core Time") == [0.1]
    # The cores that the other threads had do not become idle.
    one = Summary(result, "-filter", "thread-id=101")
    assert one.column("Top Waiting Objects", "Idle Core Time") == [0.6]
    assert not {"Verdict", "CPU Utilization Histogram"} & set(one.items)


def test_merged_waits_are_an_estimate_with_the_right_mean(attune):
    program = Program(2).runs(1, 0, 1000)
    program.waits(2, 750, 1000, "Mutex queue", span_ns=1000 * MS, count=5000)
    summary = Summary(program.write(attune))
    assert summary.bins() == [0, 0.25, 0.75]
    assert "an estimate" in summary.items["CPU Utilization Histogram"]["remark"]
    assert summary.column("Top Waiting Objects", "Idle Core Time") == [0.25]


def test_more_changes_than_slots_keep_their_totals(attune):
    program = Program(2, length=1400).runs(1, 0, 1400)
    lock, stack = program.sync_object("queue"), program.stack("main")
    program.lines += [
        f"wait end_ns={20_000 * turn} duration_ns=5000 thread=2 stack={stack} sync_object={lock}"
        for turn in range(1, 70_001)
    ]
    summary = Summary(program.write(attune))
    assert summary.bins() == pytest.approx([0, 0.35, 1.05], abs=1e-6)
    assert summary.column("Top Waiting Objects", "Idle Core Time") == pytest.approx([0.35], 1e-4)


def test_contention_ranks_by_idle_cores_and_parked_workers_stand_apart(attune):
    program = Program(6).runs(1, 0, 1000).waits(6, 0, 1000, "Condition parked")
    program.runs(2, 0, 600).waits(2, 600, 1000, "Condition parked")
    for thread in 3, 4, 5:
        program.waits(thread, 0, 600, "Mutex long")  # while both cores are busy
        program.waits(thread, 600, 900, "Mutex costly" if thread > 3 else "Mutex cheap", "main a")
        program.waits(thread, 900, 1000, "Condition parked")
    summary = Summary(program.write(attune))
    assert summary.objects() == ["costly", "cheap", "long"]
    assert summary.column("Top Waiting Objects", "Idle Core Time") == [0.2, 0.1, 0]
    assert summary.column("Top Waiting Objects", "Wait Time") == [0.6, 0.3, 1.8]
    assert summary.column("Top Waiting Objects", "Blocker") == ["a", "a", None]
    assert summary.objects("Waits for Work") == ["parked"]


def test_all_parts_of_a_long_wait_have_the_blocker_of_its_last(attune):
    program = (
        Program(2).runs(1, 0, 900, "holder").waits(1, 900, 1000, "Thread worker", blocker_thread=2)
    )
    program.waits(2, 0, 450, "Mutex queue", flags=AWAITS_BLAME)
    program.waits(2, 451, 890, "Mutex queue", count=0, flags=AWAITS_BLAME)
    program.waits(2, 891, 900, "Mutex queue", "main holder", count=0, blocker_thread=1)
    result = program.runs(2, 900, 1000).write(attune)
    rows = result.rows("hotspots", "-group-by", "blocker")
    assert {row["Blocker"]: float(row["Wait Time"]) for row in rows}["holder"] == 0.898
    assert Summary(result).column("Critical Path", "Critical Time") == [0.9, 0.1]


def test_a_spinning_thread_wastes_its_own_core(attune):
    program = Program(3).runs(1, 0, 1000).runs(2, 0, 1000)
    program.waits(2, 0, 400, "Spin flag", "main holder", SPINNING)
    program.waits(3, 0, 1000, "Mutex queue")
    summary = Summary(program.write(attune))
    assert summary.bins() == [0, 0.4, 0.6]
    assert summary.objects() == ["flag", "queue"]
    assert summary.column("Top Waiting Objects", "Idle Core Time") == [0.4, 0]


@pytest.mark.parametrize(
    "function, is_lock",
    [("lock_contended", True), ("RwLock_read", True), ("clock_block", False), ("park", False)]
    + [("lock+Condvar_wait", False)],
)
def test_a_futex_is_a_lock_if_the_code_that_waits_on_it_is(attune, function, is_lock):
    program = Program(2).runs(1, 0, 1000).waits(2, 0, 500, "Futex word", at=function)
    assert Summary(program.write(attune)).objects() == (["word"] if is_lock else [])


def test_a_wait_on_the_critical_path_follows_the_contention(attune):
    program = Program(3).runs(1, 0, 300).waits(1, 300, 990, "File data", at="load")
    program.runs(1, 990, 1000).waits(2, 0, 10, "Mutex queue")
    program.waits(2, 10, 1000, "Condition parked").waits(3, 0, 1000, "Condition parked")
    summary = Summary(program.write(attune))
    assert summary.objects() == ["queue", "data"]
    assert summary.column("Critical Path", "Function") == ["load", "work"]
    assert re.match(r"I/O: for 69% of the time no thread .*data in load\.", summary["Verdict"])


def test_metrics_by_band_add_up(attune):
    chance, program = random.Random(5), Program(6, cores=4)
    for thread in range(1, 7):
        times = [0, *sorted(chance.sample(range(2, 1000, 2), 30)), 1000]
        for turn, (begin, end) in enumerate(zip(times, times[1:]), thread):
            (program.runs if turn % 2 else program.waits)(thread, begin, end)
    result = program.write(attune)
    for whole in "Wait Time", "CPU Time:Effective Time":
        parts = [f"{whole}:{band}" for band in ["Idle", "Poor", "Ok", "Ideal", "Over"]]
        for row in result.rows(
            "hotspots", "-group-by", "thread", "-column", ",".join(parts + [whole])
        ):
            amounts = [float(row[part]) for part in parts]
            assert sum(amounts) == pytest.approx(float(row[whole]), abs=1e-5)
            assert min(amounts[1:4]) > 0
    assert not any("Poor" in title for title in result.rows()[0])


def serial():
    program = Program(2).runs(1, 0, 700, "parse").runs(1, 700, 1000)
    return program.waits(2, 0, 700, "Condition more").runs(2, 700, 1000)


def uneven_at_barrier():
    program = Program(2).runs(1, 0, 1000, "heavy")
    return program.runs(2, 0, 200).waits(2, 200, 1000, "Barrier step")


def uneven_at_join():
    program = Program(1).lives(2, end=400).lives(3).waits(1, 0, 1000, "Thread worker")
    return program.runs(2, 0, 400).runs(3, 0, 1000, "heavy")


def many_locks():
    program = Program(3).runs(1, 0, 1000).waits(2, 0, 200, "Mutex log", "main write")
    for i in range(6):
        program.waits(2, 200 + 100 * i, 300 + 100 * i, f"Mutex bucket{i}", "main rehash")
    program.waits(3, 0, 800, "Condition parked").waits(3, 800, 1000, "Mutex free", "main other")
    return program.runs(2, 800, 1000)


def oversubscribed():
    program = Program(8)
    for thread in range(1, 9):
        program.runs(thread, 0, 250).waits(thread, 250, 1000, state=PREEMPTED, span_ns=1000 * MS)
    return program


def crowded():
    return Program(2).runs(1, 0, 1000).runs(2, 0, 500).waits(2, 500, 1000, state=PREEMPTED)


def throttled():
    return crowded().add("hindrance", time_ns=1000 * MS, throttled_ns=500 * MS)


def few_threads():
    return Program(2, cores=8).runs(1, 0, 1000).runs(2, 0, 1000)


@pytest.mark.parametrize(
    "make, verdict",
    [
        (contended, r"Contention on .*queue, held by holder, costs up to 30% .* 1\.4 of 2 cores"),
        (lambda: contended(64), r"Contention on .*queue.* 1\.4 of 64 cores"),
        (many_locks, r"Contention, most of all on .*bucket. and 5 more, held by rehash, .* 40%"),
        (serial, r"Serial code: for 70% of the time only one thread had work, mostly in parse\."),
        (uneven_at_barrier, r"Imbalance costs up to 40% .* mostly in heavy\."),
        (uneven_at_join, r"Imbalance costs up to 30% .* mostly in heavy\."),
        (oversubscribed, r"Oversubscription: on average 8\.0 threads"),
        (crowded, r"Competition for cores.* 25%"),
        (throttled, r"The CPU quota"),
        (few_threads, r"Too few threads .* 2\.0 of 8 cores"),
    ],
)
def test_verdict_and_its_command(attune, make, verdict):
    result = make().write(attune)
    summary = Summary(result)
    assert re.match(verdict, summary["Verdict"])
    assert result.report().startswith("Verdict: ")
    assert summary["Verdict"].startswith(summary["Reason"].partition(" The report shows ")[0])
    assert result.report().splitlines()[-1] == f"    Reason: {summary['Reason']}"
    assert attune.run(*shlex.split(summary["Next Step"])[1:]).stdout


def test_the_next_step_for_contention_starts_with_the_lock(attune):
    command = shlex.split(Summary(contended().write(attune))["Next Step"])[1:]
    assert attune.run(*command).stdout.splitlines()[2].split()[:3] == ["Mutex", "queue", "holder"]


def test_a_lock_without_a_blocker_shows_its_waiter(attune):
    program = Program(2).runs(1, 0, 1000).waits(2, 0, 500, "Mutex queue", at="grab")
    table = program.write(attune).report().partition("Top Waiting Objects\n")[2].splitlines()
    assert "Blocker" not in table[0] and "grab" in table[2].split()
    assert "Waiter" not in contended().write(attune).report().partition("Waits for Work")[0]


def test_joins_are_the_last_waits_for_work(attune):
    program = Program(3).waits(1, 0, 1000, "Thread worker", blocker_thread=2).runs(2, 0, 1000)
    summary = Summary(program.runs(3, 0, 600).waits(3, 600, 1000, "Barrier step").write(attune))
    assert summary.objects("Waits for Work") == ["step", "worker"]


def test_a_run_of_a_moment_is_not_judged(attune):
    summary = Summary(Program(1, length=5).runs(1, 0, 5).write(attune))
    assert summary["Verdict"] == "The run is too short to judge."


def test_columns_that_text_leaves_out_keep_their_units(attune):
    result = contended().write(attune)
    assert "Potential Gain" not in result.report()
    columns = Summary(result).items["Critical Path"]["columns"]
    assert {"name": "Potential Gain", "unit": "seconds"} in columns


def test_advice_tells_a_holder_that_sleeps_from_one_that_works(attune):
    program = Program(2).waits(1, 0, 900, "Sleep nap", at="flush").runs(1, 900, 1000)
    program.waits(2, 0, 900, "Mutex log", "main flush", blocker_thread=1).runs(2, 900, 1000)
    assert Summary(program.write(attune)).issues[0].startswith("the holder itself waits")
    assert Summary(contended().write(attune)).issues[0].startswith("do less")


def test_a_healthy_program_gets_no_advice(attune):
    program = Program(3).runs(2, 0, 1000).runs(3, 0, 980).waits(3, 980, 1000, "Mutex queue")
    summary = Summary(program.waits(1, 0, 1000, "Thread worker", blocker_thread=2).write(attune))
    assert summary["Verdict"].startswith("Nothing")
    assert summary.issues == []


@pytest.mark.parametrize(
    "holders, start",
    [((2, 1), "Deadlock, since 0.200s: thread 100 waits in left"), ((0, 0), "Deadlock, it seems")],
)
def test_deadlock(attune, holders, start):
    program = Program(2).waits(1, 100, 1000, "Mutex b", at="left", blocker_thread=holders[0])
    program.waits(2, 200, 1000, "Mutex a", at="right", blocker_thread=holders[1])
    summary = Summary(program.write(attune, reason=END_DURATION))
    assert summary["Verdict"].startswith(start)
    assert attune.run(*shlex.split(summary["Next Step"])[1:]).stdout


def test_a_holder_that_sleeps_is_no_deadlock(attune):
    program = Program(2).waits(1, 0, 1000, "Sleep nap").waits(2, 0, 1000, "Mutex a")
    assert Summary(program.write(attune, reason=END_DURATION))["Verdict"].startswith("Contention")


def test_without_switches_preemption_is_unavailable(attune):
    result = contended(waits="hooks").waits(1, 0, 10, state=OFF_CPU).write(attune)
    assert "    Preemption Wait Time: unavailable (only perf events" in result.report()
    summary = Summary(result)
    assert summary["Preemption Wait Time"] is None and summary["Other Off-CPU Time"] == 0.01
    assert not {"Thread Concurrency Histogram", "Thread Oversubscription"} & set(summary.items)


def test_doubtful_waits_are_counted(attune):
    program = Program(2).runs(1, 0, 1000).waits(2, 0, 500, "Mutex queue")
    program.waits(2, 500, 800, "File data", flags=1).waits(2, 800, 1000)
    summary = Summary(program.write(attune))
    assert (summary["Sampled Waits"], summary["Unnamed Waits"]) == (30, 20)
    assert any("as root" in issue for issue in summary.issues)


@pytest.mark.parametrize("second, bins", [((500, 1000), [0, 1, 0]), ((0, 1000), [0.0, 0.5, 0.5])])
def test_hotspots_estimate_utilization_from_samples(attune, second, bins):
    summary = Summary(Program(2, waits=None).runs(1, 0, 500).runs(2, *second).write(attune))
    assert summary.bins() == bins
    assert any("collect threading" in issue for issue in summary.issues) == (bins[2] == 0)


def test_hotspots_of_one_thread_have_no_histogram(attune):
    assert "Histogram" not in Program(1, waits=None).runs(1, 0, 500).write(attune).report()


@pytest.mark.parametrize("rights", ["root", "user", "timer"])
def test_the_contended_lock_heads_the_summary(request, rights):
    attune = request.getfixturevalue(f"{rights}_attune")
    result = attune.collect(attune.build("workloads/locks.c"), analysis="threading")
    summary = Summary(result)
    assert summary.objects()[0] == "queue_lock"
    assert summary.column("Top Waiting Objects", "Blocker")[0] == "slow_holder"
    wait = summary.column("Top Waiting Objects", "Wait Time")[0]
    assert wait == pytest.approx(result.truth["queue_lock"], rel=0.05)
    assert summary.objects("Waits for Work")[0] == "idle_cond"
    assert "stats_lock" not in summary.objects()
    assert (summary["Preemption Wait Time"] is None) == (rights == "timer")
    # The histogram comes from lifetimes and waits, and the CPU time from samples.
    busy = summary.items["CPU Utilization Histogram"]["histogram"]["mean"] * summary["Elapsed Time"]
    assert busy == pytest.approx(summary["Effective Time"], rel=0.15)


def test_cores_are_those_that_a_launcher_leaves(attune):
    need("taskset")
    cpu = str(min(os.sched_getaffinity(0)))
    result = attune.collect("taskset", "-c", cpu, "sleep", "1.5", analysis="threading")
    assert re.match(r"Waiting: .* of 1 core busy", Summary(result)["Verdict"])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 CPU")
def test_spinning_without_a_holder_is_said_to_be_on_the_path(attune):
    result = attune.collect(attune.build("programs/spin/loops.c"), analysis="threading")
    assert any("holder is unknown" in issue for issue in Summary(result).issues)


def test_waits_for_the_lock_of_python_are_contention(attune):
    script = """if True:
        import threading
        threads = [threading.Thread(target=lambda: [n for n in range(10**6)]) for _ in "abc"]
        [thread.start() for thread in threads]"""
    summary = Summary(attune.collect(sys.executable, "-c", script, analysis="threading"))
    rows = summary.items["Top Waiting Objects"]["rows"]
    costs = [row["Idle Core Time"] for row in rows if row["Sync Object"] == "Python GIL"]
    assert costs and None not in costs
