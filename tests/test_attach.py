"""Attaching to running processes, through perf events and through ptrace."""

import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest
from attaching import Collection, Target, refuse_perf_events
from format_reader import read_records
from harness import NOBODY, Result, need, only, run, share_tolerance, wait_until

OFTEN = ["-knob", "sampling-interval=0.25"]  # so that ptrace too samples each part of WORK well
WORK = {"in_main": 0.3, "in_old_thread": 0.2, "in_new_thread": 0.1, "in_child": 0.1}


def attachable(attune, start, idle_threads=0, **build):
    program = attune.build("programs/attachable.c", **build)
    return start(Target, *attune.prefix, program, idle_threads)


def assert_work(result, expected=None):
    stacks = result.stacks()
    for function, seconds in (expected or WORK).items():
        assert stacks.time(function) == pytest.approx(seconds, rel=0.15, abs=0.02), function


def test_old_and_new_threads_and_children_are_recorded(attacher, start):
    target = attachable(attacher, start, 200)
    collection = start(Collection, attacher, "-target-pid", target.pid, *OFTEN)
    target.do("w")
    target.stdin.close()
    result = collection.end(None)
    assert_work(result)
    assert result.stacks().time("main", "in_main") > 0.25
    assert ("Using ptrace" in collection.said) == bool(attacher.wrapper)
    assert "outlived" not in collection.said


@pytest.mark.parametrize("way", ["INT", "TERM", "KILL", "stop", "duration"])
@pytest.mark.parametrize("source", ["perf", "ptrace"])
def test_the_target_outlives_any_end_of_the_collection(user_attune, start, source, way):
    attune = refuse_perf_events(user_attune) if source == "ptrace" else user_attune
    target = attachable(attune, start)
    target.do("b")
    duration = ["-duration", 1] if way == "duration" else []
    collection = start(Collection, attune, "-target-pid", target.pid, *duration)
    target.await_cpu_time(0.8 if way == "KILL" else 0.1)
    if way == "stop":
        status = attune.run("command", "status", "-r", collection.path).stdout
        assert status.split()[-1] == str(attune.directory / "attachable")
        attune.run("command", "stop", "-r", collection.path)
    result = collection.end(signal.Signals.__members__.get(f"SIG{way}"))
    target.do(" ")
    wait_until(lambda: set(target.threads("TracerPid")) == {"0"})
    assert "t" not in target.threads("State")
    target.kill()
    assert result.stacks().share("without_break") > 0.8
    assert "ended before the target" not in result.report("summary")


def test_work_while_paused_is_absent(attacher, start):
    target = attachable(attacher, start)
    collection = start(Collection, attacher, "-target-pid", target.pid, "-start-paused", *OFTEN)
    target.do("w")
    attacher.run("command", "resume", "-r", collection.path)
    target.do("d")
    attacher.run("command", "pause", "-r", collection.path)
    result = collection.end()
    assert_work(result, {"at_bottom": 0.1})
    assert result.stacks().time() < 0.13


@pytest.mark.parametrize("starts_paused", [False, True])
def test_time_in_context_switches_is_counted(any_attune, start, starts_paused):
    script = """if True:
        import os
        there, back = os.pipe(), os.pipe()
        if os.fork() == 0:
            os.close(there[1])
            while os.read(there[0], 1):
                os.write(back[1], b"x")
            os._exit(0)
        print("ready")
        while os.read(0, 1):
            for _ in range(30000):
                os.write(there[1], b"x"), os.read(back[0], 1)
            print("done")
    """
    target = start(Target, *any_attune.prefix, sys.executable, "-Iuc", script)
    pause = ["-start-paused"] * starts_paused
    collection = start(Collection, any_attune, "-target-pid", target.pid, *pause)
    if starts_paused:
        target.do("x")
        any_attune.run("command", "resume", "-r", collection.path)
    before = target.cpu_time()
    target.do("x")
    truth = target.cpu_time() - before
    assert collection.end().stacks().time() == pytest.approx(truth, rel=0.03, abs=0.03)


def test_repeated_attaching_for_a_set_time_can_be_gated(attune, start):
    target = attachable(attune, start)
    target.do("b")
    attune.run("collect", "-target-pid", target.pid, "-duration", 0.5, "-repeat", 2, "-r", "runs")
    target.kill()
    sides = ["-baseline", "runs", "-r", "runs"]
    assert "PASS" in attune.run("report", "hotspots", *sides, "-fail-if", "CPU Time > +5%").stdout


def test_a_busy_server_is_not_disturbed(attacher, start):
    server = start(Target, *attacher.prefix, attacher.build("programs/touchy_server.c"))
    options = ["-target-pid", server.pid, "-knob", "sampling-interval=0.1"]
    for delay_s in (0.02, 0.05, 0.08):
        collection = start(Collection, attacher, *options)
        time.sleep(delay_s)
        collection.end(signal.SIGKILL)
    collection = start(Collection, attacher, *options)
    server.await_cpu_time(0.5)
    result = collection.end()
    truth = dict(line.split()[1:] for line in server.communicate(timeout=60)[0].splitlines())
    assert float(truth.pop("waits")) > 100
    assert {key: value for key, value in truth.items() if float(value)} == {}
    assert int(result.summary()["Sample Count"]) > 20


def test_ptrace_leaves_idle_threads_and_job_control_alone(user_attune, start):
    attune = refuse_perf_events(user_attune)
    attune.wrapper += ["prlimit", "--nofile=100"]
    target = attachable(attune, start, 200)
    wait_until(lambda: set(target.threads("State")) == {"S"})
    before = target.threads("voluntary_ctxt_switches")
    collection = start(Collection, attune, "-target-pid", target.pid)
    target.do("b")
    target.await_cpu_time(0.1)
    assert target.threads("voluntary_ctxt_switches")[1:203] == before[1:]
    for _ in range(10):
        target.send_signal(signal.SIGSTOP)
        assert os.WIFSTOPPED(os.waitpid(target.pid, os.WUNTRACED)[1])
        wait_until(lambda: set(target.threads("State")) == {"T"})
        target.send_signal(signal.SIGCONT)
        target.do(" ")
    assert collection.end().stacks().time("without_break") > 0


def test_brief_children_keep_their_time(attacher, start):
    spin = attacher.build("programs/spin.c")
    script = f"echo ready; read x; for i in $(seq 100); do {spin} 2; done; times; read x"
    target = start(Target, *attacher.prefix, "bash", "-c", script)
    collection = start(Collection, attacher, "-target-pid", target.pid)
    print(file=target.stdin, flush=True)
    times = re.findall(r"m([\d.]+)s", target.stdout.readline() + target.stdout.readline())
    assert collection.end().stacks().time() == pytest.approx(sum(map(float, times)), rel=0.25)


@pytest.mark.parametrize("own_cpu", [0, 1], ids=["same CPU", "another CPU"])
def test_ptrace_does_not_favour_system_calls_on_a_crowded_cpu(root_attune, start, own_cpu):
    """As root, since only then do perf events put the kernel's time under its caller."""
    attune, cpus = root_attune, sorted(os.sched_getaffinity(0))
    if own_cpu >= len(cpus):
        pytest.skip("needs two CPUs")
    command = [*attune.prefix, "taskset", "-c", cpus[0], attune.build("programs/self_timing.c")]
    target, *_ = [start(Target, *command) for _ in range(3)]

    def measure():
        attune.wrapper += ["taskset", "-c", cpus[own_cpu]]
        options = ["-target-pid", target.pid, "-knob", "sampling-interval=0.125"]
        collection = start(Collection, attune, *options)
        target.await_cpu_time(0.4)
        result = collection.end()
        return result.stacks().share("read_clock"), int(result.summary()["Sample Count"])

    truth, truth_count = measure()
    refuse_perf_events(attune)
    share, count = measure()
    assert count > 50
    # Unequal weights up to double the variance of the share through ptrace.
    tolerance = share_tolerance((truth + share) / 2, 1 / (2 / count + 1 / truth_count))
    assert share == pytest.approx(truth, abs=tolerance)


def test_ptrace_gives_whole_stacks(user_attune, start):
    attune = refuse_perf_events(user_attune)
    target = attachable(attune, start)
    collection = start(Collection, attune, "-target-pid", target.pid)
    target.do("d")
    stacks = [stack for stack in collection.end().stacks() if "at_bottom" in stack]
    assert {(stack.count("main"), stack.count("descend")) for stack in stacks} == {(1, 513)}


def test_threads_that_start_while_attaching_count_once_with_few_descriptors(any_attune, start):
    need("prlimit")
    any_attune.need_perf_events()
    any_attune.wrapper = ["prlimit", f"--nofile={100 + 4 * os.cpu_count()}"]
    target = attachable(any_attune, start, 300)
    target.do("c")
    collection = start(Collection, any_attune, "-target-pid", target.pid)
    target.do("s")
    count = len(target.threads("State")) - 303
    target.do("g")
    result = collection.end()
    assert "ptrace" not in collection.said
    rows = result.rows("hotspots", "-group-by", "thread")
    times = [float(row["CPU Time"]) for row in rows if float(row["CPU Time"]) > 0.004]
    assert len(times) in range(count, count + 3)
    assert sorted(times)[count // 2] == pytest.approx(0.005, rel=0.2)
    assert int(result.summary()["Sample Count"]) < 1.1 * 1000 * sum(result.times().values())


def test_a_replaced_binary_keeps_its_own_names(attacher, start):
    target = attachable(attacher, start)
    (attacher.directory / "attachable").unlink()
    attacher.build("programs/spin.c", output="attachable")
    collection = start(Collection, attacher, "-target-pid", target.pid, *OFTEN)
    target.do("d")
    assert_work(collection.end(), {"at_bottom": 0.1, "spin": 0})


@pytest.mark.parametrize("source", ["perf", "ptrace"])
def test_a_process_in_other_namespaces(root_attune, start, source):
    attune = refuse_perf_events(root_attune) if source == "ptrace" else root_attune
    unshare = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
    need("unshare")
    if run(*unshare, "true", check=False).returncode:
        pytest.skip("needs namespaces")
    name, folder = f"boxed{os.getpid()}", attune.directory / "box"
    folder.mkdir()
    attune.build("programs/spin.c", output=f"box/{name}")
    program = attune.build("programs/attachable.c")
    script = 'mount -t tmpfs none "$1" && cp "$0" "$1/$2" && exec "$1/$2"'
    target = start(Target, *unshare, "sh", "-c", script, program, folder, name)
    collection = start(Collection, attune, "-target-process", name, *OFTEN)
    target.do("w")
    assert_work(collection.end())


def refusal(attune, *options, status=1):
    done = attune.run("collect", "-r", "refused", *options, check=False)
    assert done.returncode == status, done.stderr
    assert not (attune.directory / "refused").exists()
    return " ".join(done.stderr.split())


def test_a_name_must_match_one_process(attune, start):
    name = f"twin{os.getpid()}-with-a-long-name"
    first, second = (attachable(attune, start, output=name) for _ in range(2))
    message = refusal(attune, "-target-process", name)
    assert "2 processes" in message and str(first.pid) in message and str(second.pid) in message
    assert "no running process is named" in refusal(attune, "-target-process", name + "x")
    first.kill()
    assert "no running process" in (first.wait() and refusal(attune, "-target-pid", first.pid))
    assert name in start(Collection, attune, "-target-process", name).end().report("summary")
    thread = max(set(os.listdir(f"/proc/{second.pid}/task")) - {str(second.pid)})
    assert f"thread of process {second.pid}" in refusal(attune, "-target-pid", thread)


@pytest.mark.parametrize(
    "options, message",
    [
        (["-target-pid", "12x"], "cannot be '12x'"),
        (["-target-pid", "12", "--", "true"], "more than one target"),
        (["-strategy", "a:trace", "--", "true"], "NAME:SELF:CHILDREN"),
        (["-cpu-mask", "3-1", "--", "true"], "cannot be '3-1'"),
        (["-cpu-mask", "8000", "--", "true"], "names no CPU"),
    ],
)
def test_bad_options(attune, options, message):
    assert message in refusal(attune, *options, status=2)


def test_the_process_of_another_user_is_refused(root_attune, start):
    target = attachable(root_attune, start)
    root_attune.prefix = NOBODY
    message = refusal(root_attune, "-target-pid", target.pid)
    assert "another user" in message and "sudo" in message


def test_without_ptrace_launching_works_and_attaching_says_why_not(user_attune, start):
    attune = refuse_perf_events(user_attune)
    attune.wrapper.append(attune.build("programs/no_ptrace.c"))
    message = refusal(attune, "-target-pid", attachable(attune, start).pid)
    assert "ptrace is refused" in message and "SYS_PTRACE" in message and "launch" in message
    assert attune.collect(attune.build("programs/spin.c"), 100).stacks().time("spin") > 0.05


def test_a_traced_process_names_its_tracer(user_attune, start):
    attune = refuse_perf_events(user_attune)
    target = attachable(attune, start)
    seize = f"import ctypes; ctypes.CDLL(None).ptrace(0x4206, {target.pid}, 0, 0)"
    debugger = start(Target, sys.executable, "-uc", f"{seize}; print('ready'); input()")
    assert f"process {debugger.pid} traces it" in refusal(attune, "-target-pid", target.pid)


def spinners(attune, *names):
    """Programs whose names no other process has, each of which spins in a function of its own."""
    return [
        attune.build("programs/spin.c", flags=[f"-DSPIN={name}"], output=f"{name}{os.getpid()}")
        for name in names
    ]


@pytest.mark.parametrize("source", ["perf", "timers", "whole stacks"])
def test_strategy_chooses_by_name_and_ancestry(user_attune, source):
    attune = user_attune
    if source == "timers":
        attune.wrapper = [attune.build("workloads/no_perf_events.c")]
    kept, skipped, below = spinners(attune, "kept", "skipped", "below")
    script = f"{kept} 100; {skipped} 100 sh -c 'true'; ./boss -c '{below} 100; true'; true"
    (attune.directory / "boss").symlink_to("/bin/sh")
    rules = f"{skipped.name}:notrace:trace,boss:trace:notrace"
    knob = ["-knob", "stack-size=0"] * (source == "whole stacks")
    result = attune.collect("sh", "-c", script, options=["-strategy", rules, *knob])
    assert_work(result, {"kept": 0.1})
    assert result.stacks().time("skipped") == result.stacks().time("below") == 0
    assert result.stacks().time() < 0.16
    paths = [row["path"] for kind, row in read_records(result.path / "trace") if kind == "module"]
    modules = {Path(path).name for path in paths}
    assert kept.name in modules and not {skipped.name, below.name} & modules


@pytest.mark.parametrize("source", ["perf", "timers"])
def test_cpu_mask(user_attune, source):
    attune, cpus = user_attune, sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    if source == "timers":
        attune.wrapper = [attune.build("workloads/no_perf_events.c")]
    inside, outside = spinners(attune, "inside", "outside")
    script = f"taskset -c {cpus[0]} {outside} 100; taskset -c {cpus[1]} {inside} 100"
    result = attune.collect("sh", "-c", script, options=["-cpu-mask", cpus[1]])
    assert_work(result, {"inside": 0.1})
    assert result.stacks().time("outside") == 0 and result.stacks().time() < 0.16


def test_the_whole_system_without_a_target(root_attune, start):
    name = f"wide{os.getpid()}"
    target = attachable(root_attune, start, output=name)
    collection = start(Collection, root_attune, "-duration", 100, *only(name))
    target.do("w")
    time.sleep(0.3)
    result = collection.end()
    assert_work(result)
    assert result.stacks().time() < 0.85, "idle time is no CPU time"
    assert {row.split()[0] for row in result.times("process")} == {name}


def test_the_whole_system_while_a_program_runs(root_attune, start):
    (bystander,) = spinners(root_attune, "by")
    options = ["-analyze-system", *only(bystander.name)]
    collection = start(Collection, root_attune, *options, "--", "sh", "-c", "sleep 60 & wait")
    run(bystander, 100)
    os.killpg(collection.pid, signal.SIGTERM)
    collection.communicate()
    assert collection.returncode == 128 + signal.SIGTERM
    assert_work(Result(root_attune, collection.path), {"by": 0.1})


def test_the_whole_system_takes_privilege(user_attune):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("everyone may record the whole system here")
    message = refusal(user_attune, "-analyze-system", *only(f"none{os.getpid()}"), "--", "true")
    assert "CAP_PERFMON" in message and "sudo" in message
