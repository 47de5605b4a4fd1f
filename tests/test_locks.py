"""The hooks of `collect threading`, against what programs measure of their own waits."""

import os
import signal
import subprocess
from collections import defaultdict

import pytest
from format_reader import read_records
from harness import TESTS, need, run
from waiting import Waits

SYNC_THREAD, SYNC_PROCESS, SYNC_POLL = 9, 10, 12
IS_SAMPLED, AWAITS_BLAME = 1, 4


def threading(attune, *target, **options):
    return attune.collect(*target, analysis="threading", **options)


def test_a_contended_lock_is_blamed_on_its_holder(each_attune):
    result = threading(each_attune, each_attune.build("workloads/locks.c"))
    waits, truth = Waits(result), result.truth
    assert waits.total("Wait Time", "queue_lock") == pytest.approx(truth["queue_lock"], rel=0.05)
    blamed = waits.total("Wait Time", "queue_lock", "slow_holder")
    assert blamed >= 0.99 * waits.total("Wait Time", "queue_lock")
    idle = waits.total("Wait Time", "idle_cond", "main")
    assert idle == pytest.approx(truth["idle_cond"], rel=0.05)
    spun = waits.total("Spin Time", "spin", "spin_holder")
    assert spun == pytest.approx(truth["spin"], rel=0.1, abs=0.02)
    assert not any("stats_lock" in row["Sync Object"] for row in waits.rows)


KINDS = {
    "mutex": "Mutex mutex",
    "timed": "Mutex timed",
    "robust": "Mutex robust",
    "recursive": "Mutex recursive",
    "implicit": "Mutex implicit",
    "relock": "Mutex relock",
    "made": "make_mutex",
    "reading": "Lock reading",
    "writing": "Lock writing",
    "condition": "Variable condition",
    "semaphore": "Semaphore semaphore",
    "barrier": "Barrier barrier",
    "once": "Once once",
    "c11_mutex": "Mutex c11_mutex",
    "c11_condition": "Variable c11_condition",
    "futex": "Futex futex",
}
CALLS = {
    "join": "Thread",
    "clock_join": "Thread",
    "child": "Process",
    "sleep": "Sleep",
    "poll": "Poll",
    "checked_poll": "Poll",
}


def records_by_kind(result):
    found = defaultdict(list)
    for kind, fields in read_records(result.path / "trace"):
        found[kind].append(fields)
    return found


def test_every_kind_of_object(each_attune):
    result = threading(each_attune, each_attune.build("programs/locks/every_kind.c"))
    waits = Waits(result)
    for name, label in KINDS.items():
        waits.check(f"await_{name}", label, f"cause_{name}", result.truth[name])
    for name, label in CALLS.items():
        waits.check(f"await_{name}", label, None, result.truth[name])
    recorded = records_by_kind(result)
    sampled = {wait["sync_object"] for wait in recorded["wait"] if wait["flags"] & IS_SAMPLED}
    objects = {found["id"]: found["kind"] for found in recorded["sync_object"]}
    assert not {objects.get(number) for number in sampled} & {SYNC_THREAD, SYNC_POLL}
    tids = {thread["id"]: thread["tid"] for thread in recorded["thread"]}
    children = {
        tids.get(wait["blocker_thread"])
        for wait in recorded["wait"]
        if objects.get(wait["sync_object"]) == SYNC_PROCESS and not wait["flags"] & AWAITS_BLAME
    }
    assert children == {result.truth["child_pid"]}
    paths = {module["id"]: module["path"] for module in recorded["module"]}
    assert len(paths) == len(set(paths.values()))  # though several sources name each file
    never_ended = waits.select("-filter", "function-stack=await_for_ever")
    assert waits.total("Wait Time", "Mutex mutex", None, never_ended) > 0.05


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_classes_of_cpp(user_attune, level):
    flags = ["-std=c++20", level]
    program = user_attune.build("programs/locks/guards.cpp", flags=flags, compiler="g++")
    result = threading(user_attune, program)
    waits = Waits(result)
    for name, seconds in result.truth.items():
        label = "Futex" if name == "promised" else name
        waits.check(f"await_{name}", label, f"cause_{name}", seconds)
    assert len(result.truth) == 6


def test_many_wake_ups_are_all_recorded(each_attune):
    program = each_attune.build("programs/locks/traffic.c")
    result = threading(each_attune, program, "pingpong", 10000)
    waits = Waits(result)
    assert "dropped" not in result.done.stderr
    blocked = waits.total("Wait Time", "ping")
    assert 0 < blocked <= result.truth["waited"]
    assert waits.total("Wait Time", "ping", "serve") >= 0.9 * blocked


def test_thousands_of_threads(user_attune):
    result = threading(user_attune, user_attune.build("programs/locks/traffic.c"), "crowd", 3000)
    waits = Waits(result)
    assert "dropped" not in result.done.stderr and waits.count("gate") >= 2990
    blamed = waits.total("Wait Time", "gate", "crowd")
    assert blamed == pytest.approx(result.truth["waited"], rel=0.05)


def target_output(result):
    return result.done.stdout.split("Elapsed Time")[0].strip()


def test_corner_cases_return_what_they_do_without_hooks(each_attune):
    program = each_attune.build("programs/locks/corners.c")
    expected = run(program).stdout.strip()
    result = threading(each_attune, program)
    assert expected.endswith("done") and target_output(result) == expected
    assert Waits(result).count("Mutex mutex") >= 1


def test_an_allocator_may_lock(user_attune):
    flags = ["-shared", "-fPIC", "-fno-builtin"]
    allocator = user_attune.build("programs/locks/locking_malloc.c", flags=flags)
    target = [user_attune.build("programs/locks/traffic.c"), "crowd", 2]
    result = threading(user_attune, *target, env={**os.environ, "LD_PRELOAD": str(allocator)})
    Waits(result).check("queue_up", "gate", "crowd", result.truth["waited"], 0.2)


def test_no_preloaded_library_asks_the_loader_for_thread_local_data(timer_attune):
    """That may call malloc, and a hook may have been called from there."""
    need("nm")
    script = "nm -D $(grep -o '/.*libattune-.*so' /proc/$$/maps | sort -u)"
    symbols = target_output(threading(timer_attune, "sh", "-c", script))
    assert "libattune-locks.so" in symbols and "__tls_get_addr" not in symbols


def test_exceptions_and_cancellation_pass_through_hooks(user_attune):
    result = threading(user_attune, user_attune.build("programs/locks/thrown.cpp", compiler="g++"))
    assert target_output(result).startswith("caught\nagain\nunwound\n")
    Waits(result).check("await_after", "after", "hold_after", result.truth["after"])


def test_a_mutex_of_rust_is_blamed_on_the_code_that_lets_go(user_attune):
    need("rustc")
    program = user_attune.directory / "mutex"
    run("rustc", "-O", "-g", "-o", program, TESTS / "programs/unhooked/mutex.rs")
    result = threading(user_attune, program)
    Waits(result).check("mutex::contend", "Futex", "mutex::main", result.truth["contend"], 0.2)


@pytest.mark.parametrize("compiler, flags", [("gcc", ["-m32"]), ("musl-gcc", [])])
def test_a_child_that_cannot_load_the_hooks_runs_as_usual(user_attune, compiler, flags):
    need(compiler)
    program = user_attune.directory / "foreign"
    source = ["-pthread", "-I", TESTS / "workloads", TESTS / "programs/locks/traffic.c"]
    if run(compiler, *flags, *source, "-o", program, check=False).returncode != 0:
        pytest.skip(f"needs {compiler} to build with {flags}")
    result = threading(user_attune, "sh", "-c", f"{program} storm 20000 2>&1; echo $?")
    assert target_output(result) == "truth waited 0.000000\n0"


def test_reports_without_room_are_counted_as_dropped(user_attune):
    """The limit on file size leaves the channel 16 blocks, and Attune is kept from reading."""
    flood = f"{user_attune.build('programs/locks/traffic.c')} pingpong 10000"
    script = f"ulimit -f 512; kill -STOP $PPID; {flood}; kill -CONT $PPID"
    result = threading(user_attune, "sh", "-c", script)
    assert "reports of waits were dropped" in result.done.stderr and result.truth["waited"] > 0


@pytest.mark.parametrize("flag", ["-fsanitize=address", "-fsanitize=thread", "-static"])
def test_programs_that_are_built_otherwise_run_as_usual(user_attune, flag):
    program = user_attune.build("programs/locks/traffic.c", flags=[flag])
    if run(program, "storm", 10, check=False).returncode != 0:
        pytest.skip(f"needs {flag} to work on this kernel")
    result = threading(user_attune, "sh", "-c", f"{program} storm 20000 2>&1; echo $?")
    assert target_output(result) == "truth waited 0.000000\n0"


def test_hooks_follow_an_exec_that_clears_the_environment(each_attune):
    program = each_attune.build("programs/locks/traffic.c")
    result = threading(each_attune, "env", "-i", program, "crowd", 2)
    Waits(result).check("queue_up", "gate", "crowd", result.truth["waited"], 0.2)


def test_only_threading_loads_the_hooks(user_attune):
    def is_loaded(**options):
        result = user_attune.collect("cat", "/proc/self/maps", **options)
        return "libattune-locks.so" in target_output(result)

    assert is_loaded(analysis="threading")
    assert not is_loaded() and not is_loaded(analysis="threading", options=["-no-agent"])


def test_the_target_outlives_a_killed_collector(user_attune):
    program = user_attune.build("programs/locks/traffic.c")
    script = f"echo started; read line; {program} pingpong 5000; echo $?"
    path = user_attune.new_result_path()
    command = user_attune.command("collect", "threading", "-r", path, "--", "sh", "-c", script)
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with subprocess.Popen(command, **pipes) as collector:
        assert collector.stdout.readline() == "started\n"
        collector.send_signal(signal.SIGKILL)
        collector.wait()
        assert collector.communicate("go\n", timeout=60)[0].endswith("\n0\n")


def test_no_deadlock_with_the_loader_malloc_or_exceptions(user_attune):
    library = user_attune.build("programs/spin.c", flags=["-shared", "-fPIC"], output="spin.so")
    program = user_attune.build("programs/storm.cpp", compiler="g++")
    assert Waits(threading(user_attune, program, library)).count("Thread") > 0


def test_hooks_stop_under_a_filter_that_the_program_adds(user_attune):
    flags = ["-DCALL=SYS_memfd_create", "-DACTION=SECCOMP_RET_KILL_PROCESS"]
    sandbox = user_attune.build("programs/no_ptrace.c", flags=flags)
    program = user_attune.build("programs/locks/traffic.c")
    assert threading(user_attune, sandbox, program, "crowd", 2).truth["waited"] > 0.2
