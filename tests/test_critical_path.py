"""The critical path: exact on results written as text, and against a program's own clock."""

import random

import pytest
from traces import BLOCKED, MS, PREEMPTED, SPINNING, Trace

SYNC_SLEEP = 11
WAIT_WAS_CANCELLED = 2


class Run(Trace):
    """Threads by number, with times in milliseconds. Thread 1 makes the others."""

    def __init__(self, *lives, waits="switches hooks"):
        super().__init__()
        self.add("property", key="waits", value=waits)
        self.end_ms = max(end for _, end in lives)
        for thread, (begin, end) in enumerate(lives, 1):
            times = {"begin_ns": begin * MS, "end_ns": end * MS, "creator": int(thread > 1)}
            self.add("thread", id=thread, process=1, tid=99 + thread, name=f"t{thread}", **times)

    def runs(self, thread, begin, end, function):
        self.time_ns = begin * MS
        self.spend(end - begin, f"main {function}", samples=end - begin, thread=thread)
        return self

    def waits(self, thread, begin, end, blocker=0, function="wait", on="it", **fields):
        fields |= {"thread": thread, "end_ns": end * MS, "blocker_thread": blocker}
        return self.wait(end - begin, f"main {function}", on=on, **fields)

    def result(self, attune):
        return self.write(attune, time_ns=self.end_ms * MS)

    def path(self, attune, *options, column="Critical Time"):
        rows = self.result(attune).rows("critical-path", *options)
        return {next(iter(row.values())): round(float(row[column]) * 1e3) for row in rows}


def test_the_path_follows_who_was_waited_for(attune):
    run = Run((0, 100), (0, 90)).runs(1, 0, 20, "produce").runs(1, 92, 100, "finish")
    run.waits(2, 0, 20, blocker=1).runs(2, 20, 90, "consume")
    run.waits(1, 20, 92, blocker=2, ready_ns=2 * MS)
    assert run.path(attune) == {"consume": 70, "produce": 20, "finish": 8, "wait": 2}
    assert list(run.path(attune, "-group-by", "thread").values()) == [70, 30]
    assert run.path(attune, "-time-filter", "0.01:0.03") == {"consume": 10, "produce": 10}


@pytest.mark.parametrize("lost_at, expected", [(20, {"consume": 70}), (19, {"wake": 72})])
def test_a_waker_that_loses_its_cpu_at_once_waits_for_the_woken(attune, lost_at, expected):
    run = Run((0, 100), (0, 100)).runs(1, 0, lost_at, "produce").runs(1, 91, 100, "finish")
    run.waits(2, 0, 20, blocker=1).runs(2, 20, 90, "consume").waits(2, 90, 100)
    run.waits(1, lost_at, 91, function="wake", on=None, state=PREEMPTED)
    assert run.path(attune) == {"produce": lost_at, "finish": 9, "wake": 1} | expected


def test_a_wake_up_that_is_noted_late_does_not_hand_the_path_to_a_bystander(attune):
    run = Run((0, 100), (0, 99), (0, 100)).runs(2, 0, 97, "work").runs(3, 0, 100, "bystander")
    run.waits(1, 0, 97, blocker=2)
    run.wait(2.01, "main wake", state=PREEMPTED, thread=2, end_ns=99 * MS)
    run.waits(1, 99, 100, blocker=3, on="join").runs(1, 97, 99, "finish")
    assert run.path(attune) == {"work": 97, "finish": 2, "bystander": 1, "wake": 0}


def test_work_in_the_shadow_of_a_slower_thread_is_off_the_path_and_bounds_the_gain(attune):
    run = Run((0, 100), (10, 100)).runs(1, 0, 10, "setup").runs(1, 10, 80, "shadowed")
    run.runs(2, 10, 100, "slow").waits(1, 80, 100, blocker=2)
    assert run.path(attune) == {"slow": 90, "setup": 10}
    assert run.path(attune, column="Potential Gain") == {"slow": 20, "setup": 10}
    for narrowing in ("-filter", "function=slow"), ("-time-filter", "0.02:"):
        assert run.path(attune, *narrowing, column="Potential Gain") == {"slow": 20}
    assert list(run.path(attune, "-filter", "thread=t2", column="Potential Gain").values()) == [20]


def test_a_thread_without_a_creator_starts_from_the_oldest_living_one_of_its_process(attune):
    run = Run((0, 60)).runs(1, 0, 10, "shell").runs(1, 10, 60, "stranger")
    run.add("process", id=2, pid=200, name="child")
    for thread, begin, end in (5, 50, 100), (4, 35, 70), (3, 20, 70), (2, 10, 30):
        times = {"begin_ns": begin * MS, "end_ns": end * MS}
        run.add("thread", id=thread, process=2, tid=200 + thread, name="child", **times)
        run.runs(thread, begin, end, f"work{thread}")
    run.end_ms = 100
    assert run.path(attune) == {"work5": 50, "work3": 30, "work2": 10, "shell": 10}


def test_the_slowest_stage_of_a_pipeline_has_all_of_the_path(attune):
    run = Run((0, 203), (0, 200)).runs(2, 0, 200, "slow").waits(1, 0, 10, blocker=2)
    for start in range(10, 201, 10):
        run.runs(1, start, start + 3, "fast")
        if start < 200:
            run.waits(1, start + 3, start + 10, blocker=2)
    assert run.path(attune) == {"slow": 200, "fast": 3}


def test_a_brief_wait_for_an_unrelated_thread_does_not_hand_it_the_path(attune):
    run = Run((0, 1000), (0, 1000)).runs(2, 0, 1000, "background")
    run.runs(1, 0, 500, "work").waits(1, 500, 502, blocker=2)
    run.runs(1, 502, 997, "work").waits(1, 997, 1000, blocker=2)
    assert run.path(attune) == {"work": 995, "background": 5}


def test_a_wait_in_parts_is_judged_whole(attune):
    run = Run((0, 1000), (0, 1000)).runs(2, 0, 1000, "slow").runs(1, 0, 500, "shadowed")
    run.waits(1, 500, 999).waits(1, 999, 1000, blocker=2, count=0)
    assert run.path(attune) == {"slow": 1000}


def test_spinning_is_waiting_and_preemption_goes_to_the_work(attune):
    run = Run((0, 100), (0, 60)).runs(2, 0, 30, "hold").runs(2, 40, 60, "hold")
    run.waits(2, 30, 40, function="hold", on=None, state=PREEMPTED)
    run.runs(1, 0, 60, "spin").waits(1, 0, 60, blocker=2, function="spin", state=SPINNING)
    run.waits(1, 60, 100, function="read", flags=WAIT_WAS_CANCELLED)
    assert run.path(attune) == {"hold": 60, "read": 40}
    assert run.path(attune, column="Critical Time:Preempted") == {"hold": 10, "read": 0}
    assert run.path(attune, column="Critical Time:Waiting") == {"hold": 0, "read": 40}


def test_a_parked_main_thread_does_not_end_the_run_but_a_sleeping_one_does(attune):
    run = Run((0, 100), (0, 100)).runs(2, 0, 100, "serve").waits(1, 0, 100)
    assert run.path(attune) == {"serve": 100}
    run = Run((0, 100), (0, 100)).runs(2, 0, 100, "serve")
    run.sync_object("timer", kind=SYNC_SLEEP)
    assert run.waits(1, 0, 100, function="sleep", on="timer").path(attune) == {"sleep": 100}


def test_the_order_in_which_threads_exit_does_not_choose_the_path(attune):
    run = Run((0, 985), (0, 1000)).runs(2, 0, 1000, "background")
    run.runs(1, 0, 980, "work").waits(1, 980, 985, function="flush")
    assert run.path(attune) == {"work": 980, "flush": 5}


def test_merged_waits_go_to_what_the_blocker_did_and_say_so(attune):
    run = Run((0, 100), (0, 100))
    for start in range(0, 100, 10):
        run.runs(2, start, start + 7, "pong").runs(1, start + 7, start + 10, "ping")
    run.waits(1, 30, 100, blocker=2, span_ns=100 * MS, count=5000)
    run.waits(2, 70, 100, blocker=1, span_ns=100 * MS, count=5000)
    assert run.path(attune) == {"pong": 70, "ping": 30}
    done = attune.run("report", "critical-path", "-r", run.result(attune).path)
    assert "0.070 s of the path is an estimate" in done.stderr


@pytest.mark.parametrize("seed", range(8))
def test_any_waits_give_a_path_as_long_as_the_run(attune, seed):
    """Blockers are drawn at random, so they may be waiting themselves, in circles."""
    draw = random.Random(seed)
    run = Run(*[(0, 300)] * 4)
    for thread in range(1, 5):
        edges = [0, *sorted(draw.sample(range(1, 300), 30)), 300]
        for i, (begin, end) in enumerate(zip(edges, edges[1:])):
            if i % 2 == 0:
                run.runs(thread, begin, end, f"work{thread}")
            else:
                run.waits(thread, begin, end, blocker=draw.randrange(5), state=BLOCKED)
    assert sum(run.path(attune).values()) == 300


def test_a_result_without_waits_says_what_to_collect(attune):
    result = Trace().spend(5, "main").write(attune)
    done = attune.run("report", "critical-path", "-r", result.path, check=False)
    assert done.returncode == 1 and "collect threading" in done.stderr


@pytest.mark.alone
def test_two_threads_that_take_turns_have_the_path_and_a_busier_one_does_not(any_attune):
    result = any_attune.collect(any_attune.build("workloads/handoff.c"), analysis="threading")
    rows = result.rows("critical-path")
    path = {row["Function"]: float(row["Critical Time"]) for row in rows}
    whole = sum(path.values())
    assert whole == pytest.approx(float(result.summary()["Elapsed Time"]), rel=0.05)
    # What a thread loses between its turns may go to the function that was sampled next to it.
    between = whole - result.truth["produce"] - result.truth["consume"]
    for function in "produce", "consume":
        truth = result.truth[function]
        assert 0.9 * truth < path[function] < 1.1 * truth + max(between, 0)
    assert path.get("bystander", 0) < 0.05 * whole
    assert result.times().most_common(1)[0][0] == "bystander"


def test_a_job_says_that_the_path_stays_in_one_rank(attune):
    run = Run((0, 100)).runs(1, 0, 100, "work").add("process", id=2, pid=200, name="app")
    for rank in range(2):
        run.add("rank", process=rank + 1, rank=rank, size=2)
    done = attune.run("report", "critical-path", "-r", run.result(attune).path)
    assert "does not follow MPI" in done.stderr
