"""Each thread's life is CPU time and waits, with nothing left over and nothing counted twice."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from harness import Result
from waiting import STATES, Lives


def collect(attune, *arguments, **options):
    program = attune.build("programs/waiting.c")
    return attune.collect(program, *arguments, analysis="threading", **options)


def test_states_add_up_across_fork_exec_and_a_parked_thread(each_attune):
    lives = Lives(collect(each_attune, "family"))
    lives.assert_all_add_up()
    # The parent, the child before and after its exec, and that one's four threads.
    assert len(lives.threads) == 7
    assert min(lives.lifetime(thread) for thread in lives.threads) > 0.2
    preempted = sum(seconds["preempted"] for seconds in lives.seconds.values())
    assert (preempted > 0) == each_attune.uses_perf_events


def test_heavy_switching_is_cpu_time_of_the_threads_that_switch(each_attune):
    result = collect(each_attune, "ping-pong", 30000)
    lives, truth = Lives(result), result.truth
    lives.assert_all_add_up()
    assert result.summary()["Lost Samples"] == "0" and "fell behind" not in result.done.stderr
    for name in ("main", "answer"):
        thread = lives.of_tid(truth[f"{name}_tid"])
        assert lives.seconds[thread]["cpu"] == pytest.approx(truth[f"{name}_cpu"], rel=0.1)
        if each_attune.uses_perf_events:
            own = [wait for wait in lives.waits if wait["thread"] == thread]
            count = sum(wait["count"] for wait in own if STATES[wait["state"]] == "blocked")
            assert count == pytest.approx(truth[f"{name}_blocks"], rel=0.01, abs=50)


def test_a_crowd_of_threads_has_its_true_time_off_the_cpu(each_attune):
    result = collect(each_attune, "crowd", 300)
    lives = Lives(result)
    lives.assert_all_add_up()
    assert len(lives.threads) == 301
    off_cpu = sum(lives.off_cpu(thread) for thread in lives.threads if thread > 1)
    # With timers, a thread's life begins only at its first turn on a CPU.
    tolerance = 0.03 if each_attune.uses_perf_events else 0.15
    assert off_cpu == pytest.approx(result.truth["off_cpu"], rel=tolerance)


def test_a_deadlock_is_recorded(each_attune):
    result = collect(each_attune, "deadlock", check=False)
    lives = Lives(result)
    lives.assert_all_add_up()
    assert [lives.seconds[thread]["blocked"] > 0.7 for thread in lives.threads] == [True, True]
    first, second = (thread["tid"] for thread in lives.threads.values())
    said = " ".join(result.report().split())
    assert f"{first} waits in hold for Mutex second_lock, held by thread {second}" in said
    assert f"{second} waits in take_both for Mutex first_lock, held by thread {first}" in said
    rows = result.rows("hotspots", "-group-by", "sync-object,blocker")
    blamed = {(row["Sync Object"], row["Blocker"]) for row in rows if "Mutex" in row["Sync Object"]}
    assert blamed == {("Mutex first_lock", "hold"), ("Mutex second_lock", "take_both")}


def test_a_long_wait_is_blamed_as_a_whole_though_it_is_written_in_parts(each_attune):
    result = collect(each_attune, "slow-lock")
    rows = result.rows("hotspots", "-group-by", "sync-object,blocker")
    (row,) = [row for row in rows if "first_lock" in row["Sync Object"]]
    assert (row["Blocker"], row["Wait Count"]) == ("hold", "1")
    assert float(row["Wait Time"]) == pytest.approx(result.truth["waited"], rel=0.05)


def test_no_wait_lies_in_a_pause(each_attune):
    lives = Lives(collect(each_attune, "slow-lock", options=["-resume-after", "0.4"]))
    resumed_ns = max(end for _, end in lives.pauses)
    assert resumed_ns >= 0.4e9 and lives.waits
    assert all(wait["end_ns"] - wait["duration_ns"] >= resumed_ns for wait in lives.waits)
    lives.assert_all_add_up(slack_s=0.005)


def test_a_cpu_that_is_not_selected_is_no_wait(user_attune):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    program = user_attune.build("programs/waiting.c")
    target = ["taskset", "-c", cpus[1], program, "ping-pong", 5000]
    result = user_attune.collect(*target, analysis="threading", options=["-cpu-mask", cpus[0]])
    lives = Lives(result)
    thread = lives.of_tid(result.truth["answer_tid"])
    assert lives.seconds[thread]["cpu"] == lives.seconds[thread]["off"] == 0
    ran_s = lives.lifetime(thread) - lives.off_cpu(thread)
    assert 0.3 < ran_s / result.truth["answer_cpu"] < 1.5


def test_a_thread_that_sleeps_through_an_attachment_waits_all_of_it(each_attune):
    with subprocess.Popen([*each_attune.prefix, "sleep", "100"]) as target:
        try:
            while Path(f"/proc/{target.pid}/comm").read_text() != "sleep\n":
                time.sleep(0.01)
            path = each_attune.new_result_path()
            options = ["-r", path, "-target-pid", target.pid, "-duration", "0.5"]
            each_attune.run("collect", "threading", *options)
        finally:
            target.kill()
    lives = Lives(Result(each_attune, path))
    assert len(lives.threads) == 1 and lives.off_cpu(1) > 0.45
    lives.assert_all_add_up(slack_s=0.01)


def test_time_whose_switches_were_lost_still_adds_up(any_attune):
    program = any_attune.build("programs/waiting.c")
    flood = f"taskset -c {min(os.sched_getaffinity(0))} {program} ping-pong 50000"
    script = f"kill -STOP $PPID; {flood}; kill -CONT $PPID; sleep 0.3"
    result = any_attune.collect("sh", "-c", script, analysis="threading", options=["-no-agent"])
    assert "fell behind" in result.done.stderr
    Lives(result).assert_all_add_up()


def test_a_filter_on_the_whole_system_holds_for_waits(root_attune):
    name = f"waiting{os.getpid()}"
    program = root_attune.build("programs/waiting.c", output=name)
    options = ["-analyze-system", "-strategy", f":notrace:notrace,{name}:trace:trace"]
    lives = Lives(root_attune.collect(program, "mixed", analysis="threading", options=options))
    waiters = [lives.threads[wait["thread"]] for wait in lives.waits]
    assert {thread["name"] for thread in waiters} == {name}
    assert len({thread["tid"] for thread in waiters}) == 5
    lives.assert_all_add_up()
