"""Waits that pass no hook: glimpses through /proc, and with privilege the kernel's own stacks."""

import os
import time
from collections import Counter
from pathlib import Path

import pytest
from attaching import Target
from format_reader import read_records
from harness import TESTS, Result, need, run, share_tolerance

PROGRAMS = TESTS / "programs" / "unhooked"
SYNC_FUTEX, WAIT_BLOCKED, WAIT_IS_SAMPLED = 8, 0, 1
OBJECTS = {
    "in_stdio": "Pipe",
    "in_futex": "Futex",
    "in_socket": "Socket",
    "in_child": "Process",
    "in_depth": "Sleep",
}


@pytest.fixture(params=["root", "user", "timer"])
def watcher(request):
    return request.getfixturevalue(f"{request.param}_attune")


def build(attune, *flags):
    """Static, so that nothing can be hooked; but CPU timers need a loader."""
    static = ["-static"] * attune.uses_perf_events
    return attune.build(PROGRAMS / "blocked.c", flags=[*static, *flags])


def collect(attune, *target):
    return attune.collect(*target, analysis="threading")


def waits(result, *filters, group_by="sync-object"):
    """Seconds of waiting by the first word of the row's name."""
    options = [word for item in filters for word in ("-filter", item)]
    times = Counter()
    for row in result.rows("hotspots", "-group-by", group_by, *options):
        times[next(iter(row.values())).split()[0]] += float(row["Wait Time"] or 0)
    return times


def under(function):
    """The filters for the whole stacks that hold the function."""
    return [f"function-stack={function}", "function-stack!=[Truncated]"]


def records(result, kind):
    return [record for name, record in read_records(result.path / "trace") if name == kind]


def witnesses(result):
    return [item for item in records(result, "property") if item["key"] == "waits"][-1]["value"]


def near(seconds):
    """On a busy machine, a call also waits for a CPU, and so does the next glimpse."""
    return pytest.approx(seconds, rel=0.1, abs=0.07)


@pytest.mark.parametrize("level", ["-O0", "-O2"])  # the first needs a frame pointer, never saved
def test_each_wait_has_its_whole_stack_and_its_object(watcher, level):
    result = collect(watcher, build(watcher, level))
    for function, kind in OBJECTS.items():
        found = waits(result, *under(function))
        assert found[kind] == near(result.truth[function]), (function, found)
    assert "glimpses" in witnesses(result)


def test_short_waits_are_shared_in_proportion(watcher):
    result = collect(watcher, build(watcher), "naps")
    often, seldom = (waits(result, *under(name))["Sleep"] for name in ("often", "seldom"))
    total = result.truth["often"] + result.truth["seldom"]
    # At least a glimpse in each 10 ms finds the thread asleep.
    tolerance = share_tolerance(0.75, total / 0.01)
    assert often / (often + seldom) == pytest.approx(result.truth["often"] / total, abs=tolerance)
    assert 0.6 * total < often + seldom < 1.05 * total
    if not watcher.is_privileged:
        named = [wait for wait in records(result, "wait") if wait["sync_object"]]
        assert all(wait["flags"] & WAIT_IS_SAMPLED for wait in named)


def test_with_privilege_a_wait_is_not_sampled_even_after_a_storm(root_attune):
    result = collect(root_attune, build(root_attune), "storm")
    futexes = {item["id"] for item in records(result, "sync_object") if item["kind"] == SYNC_FUTEX}
    parts = [wait for wait in records(result, "wait") if wait["sync_object"] in futexes]
    exact_ns = sum(wait["duration_ns"] for wait in parts if not wait["flags"] & WAIT_IS_SAMPLED)
    assert exact_ns / 1e9 == near(result.truth["in_futex"])


def test_thousands_of_parked_threads_are_named(any_attune):
    result = collect(any_attune, build(any_attune), "crowd")
    assert waits(result, *under("in_crowd"))["Futex"] == near(result.truth["in_crowd"])


def test_with_tracefs_the_waker_is_the_blocker(root_attune):
    if not Path("/sys/kernel/tracing/events/sched/sched_waking/format").exists():
        need("unshare")
        mount = 'mount -t tracefs nodev /sys/kernel/tracing && exec "$@"'
        root_attune.wrapper = ["unshare", "--mount", "sh", "-c", mount, "sh"]
        if run(*root_attune.wrapper, "true", check=False).returncode:
            pytest.skip("needs tracefs, or the right to mount it in a namespace of its own")
    result = collect(root_attune, build(root_attune))
    assert "wakes" in witnesses(result)
    blockers = waits(result, *under("in_futex"), group_by="blocker")
    assert blockers["open_gate"] + blockers["enter_kernel"] == near(result.truth["in_futex"])


def test_a_frame_of_unknown_size_is_not_guessed(user_attune):
    result = collect(user_attune, build(user_attune), "alloca")
    cut = waits(result, "function-stack=[Truncated]")
    assert cut["Sleep"] == near(result.truth["in_sized_frame"])


def test_a_mutex_of_rust(user_attune):
    need("rustc")
    program = user_attune.directory / "mutex"
    run("rustc", "-O", "-g", "-o", program, PROGRAMS / "mutex.rs")
    result = user_attune.collect(program, analysis="threading", options=["-no-agent"])
    found = waits(result, *under("mutex::contend"))
    assert found["Futex"] == near(result.truth["contend"]), found


def test_go_parks_its_threads_on_futexes(any_attune):
    need("go")
    program = any_attune.directory / "parked"
    environment = {**os.environ, "GO111MODULE": "off", "CGO_ENABLED": "0"}
    run("go", "build", "-o", program, "parked.go", cwd=PROGRAMS, env=environment)
    result = collect(any_attune, program)
    assert waits(result, *under("main.inCall"))["Pipe"] == near(result.truth["inCall"])
    parked = waits(result, *under("runtime.stoplockedm"))
    assert parked["Futex"] == near(result.truth["parked"])


def test_a_thread_that_was_blocked_before_the_attach(attacher, start):  # noqa: F811
    program = attacher.build(PROGRAMS / "blocked.c")
    target = start(Target, *attacher.prefix, program, "input")
    while target.threads("State") != ["S"]:
        time.sleep(0.01)
    switches, path = target.threads("voluntary_ctxt_switches"), attacher.new_result_path()
    attacher.run("collect", "threading", "-r", path, "-target-pid", target.pid, "-duration", "0.6")
    result = Result(attacher, path)
    elapsed = float(result.summary()["Elapsed Time"])
    assert waits(result, *under("in_stdio"))["Pipe"] == near(elapsed)
    assert target.threads("voluntary_ctxt_switches") == switches
    target.communicate("line\n")
    assert target.returncode == 0


def test_a_process_that_is_closed_to_us_is_reported_once(user_attune):
    result = collect(user_attune, build(user_attune), "closed")
    assert result.done.stderr.count("attune: Warning: the kernel does not show where") == 1
    assert waits(result)["[Unknown]"] >= 0.9 * result.truth["in_stdio"]
