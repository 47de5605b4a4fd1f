"""The collector for Intel's ITT and JIT APIs, against Intel's own stub, libomp and oneTBB."""

import os
import re
import shutil
import struct
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from format_reader import read_records
from harness import ATTUNE, OUR_VARIABLES, TESTS, Result, need, run
from waiting import Lives, Waits

STUB = TESTS.parent / "build-extras" / "itt"
TASK, FRAME, MARK = 0, 1, 2
IS_OPEN, OVERLAPS = 1, 2


def build(attune, name="annotated", *flags):
    if not (STUB / "lib" / "libittnotify.a").exists():
        pytest.skip("needs Intel's ITT stub, which ./dev extras installs")
    stub = ["-I", STUB / "include", STUB / "lib" / "libittnotify.a", "-ldl"]
    return attune.build(f"programs/itt/{name}.c", flags=[*stub, *flags])


class Recorded:
    """The records of a result, as a reader of the format's manual sees them."""

    def __init__(self, result):
        self.all = defaultdict(list)
        for kind, fields in read_records(result.path / "trace"):
            self.all[kind].append(fields)
        self.topics, self.threads = self.by_id("topic"), self.by_id("thread")

    def by_id(self, kind):
        return {record["id"]: record for record in self.all[kind]}

    def intervals(self, kind=TASK):
        """By name; frames by domain."""
        found = defaultdict(list)
        for interval in self.all["interval"]:
            topic = self.topics[interval["topic"]]
            if topic["kind"] == kind:
                found[topic["name"] or topic["domain"]].append(interval)
        return found

    def counts(self, kind=TASK):
        return {name: len(intervals) for name, intervals in self.intervals(kind).items()}

    def readings(self, name):
        return [
            struct.unpack("d", struct.pack("Q", reading["value_bits"]))[0]
            for reading in self.all["reading"]
            if self.topics[reading["topic"]]["name"] == name
        ]


def test_tasks_match_what_the_program_timed(sampler):
    result = sampler.collect("sh", "-c", f"exec {build(sampler)} nested")
    recorded = Recorded(result)
    tasks = recorded.intervals()
    assert recorded.counts() == dict(outer=20, inner=60, brief=30, abandoned=30, unfinished=1)
    seconds = sum(task["duration_ns"] for task in tasks["inner"]) / 1e9
    assert result.truth["inside"] <= seconds <= result.truth["around"]
    assert {task["flags"] for task in tasks["abandoned"] + tasks["unfinished"]} == {IS_OPEN}

    # Each brief thread was gone before its messages were read, and none is there twice.
    names = Counter(thread["name"] for thread in recorded.threads.values())
    assert (names["a brief thread with a long name"], names["annotated"]) == (30, 1)
    assert len({task["thread"] for task in tasks["brief"]}) == 30
    assert recorded.threads[tasks["outer"][0]["thread"]]["name"] == "annotated"


def test_brief_threads_in_a_pid_namespace_keep_their_tasks(root_attune):
    if run("unshare", "--pid", "--fork", "true", check=False).returncode != 0:
        pytest.skip("needs pid namespaces")
    result = root_attune.collect("unshare", "--pid", "--fork", build(root_attune), "nested")
    recorded = Recorded(result)
    tasks = recorded.intervals()["brief"]
    assert len({task["thread"] for task in tasks}) == 30
    for task in tasks:
        thread = recorded.threads[task["thread"]]
        assert thread["begin_ns"] <= task["end_ns"] <= thread["end_ns"]


def test_tasks_of_microseconds_match_too(user_attune):
    result = user_attune.collect(build(user_attune), "quick")
    tasks = Recorded(result).intervals()["quick"]
    seconds = sum(task["duration_ns"] for task in tasks) / 1e9
    assert len(tasks) == 10000
    assert 0.995 * result.truth["inside"] <= seconds <= 1.005 * result.truth["around"]


def test_every_kind_of_annotation(user_attune):
    result = user_attune.collect(build(user_attune), "kinds")
    recorded = Recorded(result)
    tasks = recorded.intervals()
    assert result.truth["same"] == 1
    assert recorded.counts() == dict(described=1, brief=1, clocked=1, overlapped=2, paired=1)
    assert tasks["described"][0]["details"] == "size=-3 4"
    assert tasks["brief"][0]["details"] == "size=large"
    assert {task["details"] for task in tasks["overlapped"]} == {"size=0.5", ""}
    assert {task["flags"] for task in tasks["overlapped"] + tasks["described"]} == {OVERLAPS}
    assert tasks["clocked"][0]["duration_ns"] == 1_500_000
    assert recorded.counts(MARK) == dict(early=1, alone=1)
    frames = recorded.intervals(FRAME)["test"]
    assert len(frames) == 3 and 777 in [frame["duration_ns"] for frame in frames]
    assert (recorded.readings("level"), recorded.readings("ratio")) == ([10, 9], [0.25])
    assert not recorded.all["sync_object"]


def test_a_lock_of_the_programs_own_has_its_waits_and_its_holder(sampler):
    result = sampler.collect(build(sampler, "own_lock"), analysis="threading")
    objects = Recorded(result).by_id("sync_object").values()
    own = [(found["type"], found["name"]) for found in objects if found["kind"] == 0]
    assert own == [("ticket", "queue lock")]
    waits = Waits(result)
    waits.check("await_lock", "queue lock", "hold_lock", result.truth["wait"], 0.3)
    assert waits.count("queue lock") == 3


def test_pause_ignore_and_detach_leave_work_out(sampler):
    result = sampler.collect(build(sampler), "steered")
    stacks = result.stacks()
    assert stacks.time("unwanted") == 0
    assert stacks.time("wanted") == pytest.approx(0.1, rel=0.25)
    assert Recorded(result).counts() == {"wanted": 1}
    assert "1 thread is left out" in result.done.stderr


def test_a_pause_by_the_program_leaves_its_waits_out(sampler):
    result = sampler.collect(build(sampler), "steered", analysis="threading")
    lives = Lives(result)
    assert lives.pauses and lives.waits and result.stacks().time("unwanted") == 0
    for wait in lives.waits:
        begin_ns = wait["end_ns"] - wait["duration_ns"]
        assert wait["span_ns"] or all(
            wait["end_ns"] <= first or last <= begin_ns for first, last in lives.pauses
        )


def test_forked_children_that_leave_by_exit(sampler):
    program = build(sampler)
    recorded = Recorded(sampler.collect(program, "forked"))
    assert recorded.counts() == {"parent": 1, "child": 5}
    owners = {recorded.threads[task["thread"]]["process"] for task in recorded.all["interval"]}
    assert len(owners) == 6
    alone = sampler.collect(program, "forked", options=["-no-follow-child"])
    assert Recorded(alone).counts() == {"parent": 1} and "dropped" not in alone.done.stderr


def test_fork_handlers_may_make_calls_and_wait_for_threads_that_do(user_attune):
    recorded = Recorded(user_attune.collect(build(user_attune), "handlers"))
    assert recorded.counts() == {"parent": 1, "child": 20}


def test_overlapped_tasks_and_frames_that_never_end_are_kept(sampler):
    recorded = Recorded(sampler.collect(build(sampler), "endless"))
    flags = sorted(task["flags"] for task in recorded.intervals()["request"])
    assert flags == [OVERLAPS, OVERLAPS | IS_OPEN, OVERLAPS | IS_OPEN]
    ended, endless = recorded.intervals(FRAME)["test"]
    assert (ended["flags"], endless["flags"]) == (0, IS_OPEN)
    assert endless["duration_ns"] >= 50e6


def test_legacy_calls_and_formatted_metadata(user_attune):
    recorded = Recorded(user_attune.collect(build(user_attune), "legacy"))
    [task] = recorded.intervals()["formatted"]
    assert task["details"] == "text=a 7 0.5"
    assert recorded.threads[task["thread"]]["name"] == "old name"
    assert recorded.counts(FRAME) == {"old frames": 1}


def test_a_program_resumes_a_collection_that_started_paused(sampler):
    result = sampler.collect(build(sampler), "resumed", options=["-start-paused"])
    assert result.stacks().time("unwanted") == 0 < result.stacks().time("wanted")
    assert Recorded(result).counts() == {"wanted": 1}


def test_tasks_of_fibers_end_on_another_thread(user_attune):
    tasks = Recorded(user_attune.collect(build(user_attune), "moved")).intervals()
    [first], [second], [scheduler] = tasks["first"], tasks["second"], tasks["scheduler"]
    assert first["end_ns"] + 2e6 <= second["end_ns"] <= scheduler["end_ns"] - 2e6
    assert not any(task["flags"] & IS_OPEN for task in (first, second, scheduler))


def test_a_flood_of_tasks_is_counted_exactly(user_attune):
    result = user_attune.collect(build(user_attune), "flood", 1_000_000)
    rows = result.rows("hotspots", "-group-by", "task")
    counts = {next(iter(row.values())): row["Task Count"] for row in rows}
    dropped = re.search(r"(\d+) tasks or other ITT records", result.done.stderr)
    assert int(counts["tiny"]) + (int(dropped[1]) if dropped else 0) == 1_000_000


def test_tasks_without_room_are_counted_as_dropped(user_attune):
    """The limit on file size leaves the channel 16 blocks, and Attune is kept from reading."""
    script = f"ulimit -f 512; kill -STOP $PPID; {build(user_attune)} flood 50000; kill -CONT $PPID"
    result = user_attune.collect("sh", "-c", script)
    dropped = int(re.search(r"(\d+) tasks or other ITT records", result.done.stderr)[1])
    assert dropped > 0 and Recorded(result).counts() == {"tiny": 50000 - dropped}


def library_named_by(executable):
    return re.search(r"ITT library: (.*)", run(executable, "doctor").stdout)[1]


def test_the_doctor_names_the_installed_library(workdir):
    for folder in "bin", "lib/attune":
        (workdir / folder).mkdir(parents=True)
    executable = shutil.copy(ATTUNE, workdir / "bin")
    assert library_named_by(executable) == "no"
    library = shutil.copy(library_named_by(ATTUNE), workdir / "lib/attune")
    assert library_named_by(executable) == library


def test_a_program_joins_each_collection_that_attaches(attune):
    environment = {**os.environ, "INTEL_LIBITTNOTIFY64": library_named_by(ATTUNE)}
    command = [build(attune), "serve"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline() == b"ready\n"
            for _ in range(2):
                path = attune.new_result_path()
                attune.run("collect", "-r", path, "-target-pid", server.pid, "-duration", "1")
                recorded = Recorded(Result(attune, path))
                assert recorded.counts()["request"] > 0
                assert [thread["name"] for thread in recorded.threads.values()] == ["server"]
                assert min(recorded.readings("served")) > 1_000_000
            assert server.poll() is None
        finally:
            server.kill()


def test_generated_code_is_named_by_time(sampler):
    source = sampler.directory / "script.toy"
    source.write_text("enter\nthe hot line\nleave\nthe inlined line\n")
    result = sampler.collect(build(sampler, "generator"), source)
    times, truth = result.times(), result.truth
    assert times["first"] == pytest.approx(truth["first"], rel=0.2)
    assert times["leaf"] == pytest.approx(truth["leaf"], rel=0.2)
    assert result.times("module")["[JIT]"] == pytest.approx(truth["unreported"], rel=0.2)
    assert result.times("module")["engine"] >= times["leaf"]
    assert result.stacks().time("second", "middle", "leaf") == pytest.approx(times["leaf"], 0.01)

    for name, line, instruction in ("first", "the hot line", "imul"), ("second", None, "rol"):
        choice = ["-source-object", f"function={name}"]
        assert instruction in result.report("hotspots", *choice, "-group-by", "address")
        if line:
            rows = result.rows("hotspots", *choice)
            assert line in max(rows, key=lambda row: float(row["CPU Time:Self"] or 0)).values()


def test_a_method_in_parts_is_one_function_with_each_version_of_its_code(sampler):
    source = sampler.directory / "script.toy"
    source.write_text("hot\ncold\n")
    result = sampler.collect(build(sampler, "patcher"), source)
    choice = ["-source-object", "function=split"]
    rows = result.rows("hotspots", *choice)
    assert [float(row["CPU Time:Self"]) > 0 for row in rows] == [True, True]
    listing = result.report("hotspots", *choice, "-group-by", "address")
    assert all(instruction in listing for instruction in ("imul", "rol", "sar"))


@pytest.mark.parametrize("manner", ["busy", "idle"])
def test_an_attach_names_code_from_before_it_or_says_why_not(attune, manner):
    environment = {**os.environ, "INTEL_JIT_PROFILER64": library_named_by(ATTUNE)}
    command = [build(attune, "patcher"), "script.toy", manner]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as engine:
        try:
            assert engine.stdout.readline() == b"ready\n"
            path = attune.new_result_path()
            done = attune.run("collect", "-r", path, "-target-pid", engine.pid, "-duration", "2")
        finally:
            engine.kill()
    assert ("split" in Result(attune, path).times()) == (manner == "busy")
    assert ("did not join" in done.stderr) == (manner == "idle")


def build_regions(attune):
    need("clang")
    if not list(Path("/usr/lib").glob("llvm-*/lib/libomp.so")):
        pytest.skip("needs libomp")
    return attune.build("programs/itt/regions.c", flags=["-fopenmp"], compiler="clang")


def openmp(threads):
    return {**os.environ, "OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}


def test_openmp_gives_its_regions_and_no_noise(sampler):
    program = build_regions(sampler)
    recorded = Recorded(sampler.collect(program, 50, env=openmp(2)))
    [(domain, count)] = recorded.counts(FRAME).items()
    assert re.match(r"main\$omp\$parallel:2@.*regions\.c:18", domain) and count == 50
    assert len(recorded.all["interval"]) == 50 and not recorded.all["wait"]

    knob = ["-knob", "trace-runtimes=true"]
    recorded = Recorded(sampler.collect(program, 50, options=knob, env=openmp(2)))
    assert any("$omp$barrier" in domain for domain in recorded.counts(FRAME))
    assert recorded.counts(MARK)["omp_metadata_loop"] == 50


def test_the_library_idles_under_a_filter_that_the_program_added(sampler):
    if "Seccomp_filters" not in Path("/proc/self/status").read_text():
        pytest.skip("needs Linux 5.9")
    flags = ["-DCALL=SYS_socket", "-DACTION=SECCOMP_RET_KILL_PROCESS"]
    sandbox = sampler.build("programs/no_ptrace.c", flags=flags)
    result = sampler.collect(sandbox, build_regions(sampler), 50, env=openmp(2))
    assert result.truth["ns"] > 0 and not Recorded(result).counts(FRAME)


def test_openmp_regions_that_come_too_fast_stop_being_frames(user_attune):
    """On a busy machine they may not come that fast, and then all must be there."""
    result = user_attune.collect(build_regions(user_attune), 10_001, env=openmp(2))
    count = sum(Recorded(result).counts(FRAME).values())
    is_cut = "are not recorded as frames" in result.done.stderr
    assert is_cut or result.truth["ns"] > 50_000
    assert count >= 5000 and (is_cut or count == 10_001)
    assert count < 10_001 or result.truth["ns"] > 50_000


def test_tbb_gives_its_algorithms_and_no_noise(user_attune):
    if not Path("/usr/include/tbb/parallel_for.h").exists():
        pytest.skip("needs oneTBB")
    program = user_attune.build("programs/itt/loops.cpp", flags=["-O0", "-ltbb"], compiler="g++")
    recorded = Recorded(user_attune.collect(program))
    assert list(recorded.counts()) == ["tbb_parallel_for"] and not recorded.all["sync_object"]


def test_the_environment_gains_our_variables_unless_there_is_no_agent(attune):
    def added(*options):
        return set(attune.collect("env", options=options, env=bare).done.stdout.split()) - plain

    bare = {"PATH": os.environ["PATH"]}
    plain = set(run("env", env=bare).stdout.split())
    names = {entry.split("=")[0] for entry in added()}
    assert names == OUR_VARIABLES
    assert added("-no-agent") == set()


def test_a_launch_works_where_the_library_cannot_be_placed(root_attune):
    if run("unshare", "--mount", "true", check=False).returncode != 0:
        pytest.skip("needs mount namespaces")
    script = (
        "for place in /tmp /var/tmp /dev/shm; do mount --bind $place $place; done; "
        "mount -o remount,bind,noexec /var/tmp; mount -o remount,bind,noexec /dev/shm; "
        'mkdir -p /tmp/.attune-0; mount -t tmpfs -o ro none /tmp/.attune-0; exec env -u TMPDIR "$@"'
    )
    root_attune.wrapper = ["unshare", "--mount", "sh", "-ec", script, "sh"]
    done = root_attune.collect("sh", "-c", "echo ran$INTEL_LIBITTNOTIFY64").done
    assert done.stdout == "ran\n" and "ITT calls are not recorded" in done.stderr
