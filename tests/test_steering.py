"""Pausing, stopping and bounding a collection, by options and by `attune command`."""

import fcntl
import os
import pty
import stat
import struct
import termios
import time

import pytest
from harness import NOBODY, TIMEOUT_S, Attune, need, run, wait_until
from steering import Live
from traces import MS, Trace

CHUNK_HEADER = struct.Struct("<4xII12xQ8x")
TIMED = 2


def test_work_done_while_paused_is_absent(sampler):
    with Live(sampler, "-start-paused") as live:
        live.await_line("Collection paused")
        began = time.monotonic()
        live.tell("unwanted 150")
        paused_s = time.monotonic() - began
        assert live.state() == "PAUSE"
        for _ in range(2):
            live.command("resume")
            live.await_line("Collection resumed")
            live.tell("wanted 100")
            assert live.state() == "RESUME"
            live.command("pause")
            live.await_line("Collection paused")
            live.tell("unwanted 100")
        result = live.finish()
    stacks, summary = result.stacks(), result.summary()
    assert stacks.time("unwanted") == 0
    assert stacks.time("[Unknown]") == 0
    assert stacks.time() == pytest.approx(0.2, abs=0.05)
    assert paused_s + 0.2 <= float(summary["Paused Time"]) <= float(summary["Elapsed Time"]) - 0.2
    assert "cannot sample" not in live.log


def test_resume_after_is_exact(sampler):
    with Live(sampler, "-resume-after", "0.3") as live:
        live.await_line("Collection resumed")
        live.tell("wanted 100")
        result = live.finish()
    assert float(result.summary()["Paused Time"]) == pytest.approx(0.3, abs=1e-6)
    assert result.stacks().time("wanted") == pytest.approx(0.1, abs=0.03)


def test_a_run_that_never_resumes_is_empty_and_says_why(sampler):
    done = sampler.collect(sampler.build("programs/spin.c"), 100, options=["-start-paused"])
    assert float(done.summary()["CPU Time"]) == 0
    assert "attune command resume" in done.done.stderr


@pytest.mark.parametrize("verb", ["stop", "detach"])
def test_stop_returns_with_the_result_ready_and_the_target_running(sampler, verb):
    with Live(sampler) as live:
        pid = live.tell("wanted 100")
        assert live.command("status").stdout.splitlines()[1].split()[0] == str(pid)
        live.command(verb)
        assert sorted(os.listdir(live.result.path)) == ["symbols", "trace"]
        live.await_line("Collection stopped")
        assert live.process.wait(TIMEOUT_S) == 0
        assert live.tell("unwanted 20") == pid
        assert "has already ended" in live.command("pause", check=False).stderr
    assert live.result.stacks().time() == pytest.approx(0.1, abs=0.03)


def test_duration_lets_a_script_go_on(sampler):
    with Live(sampler, "-duration", "0.2") as live:
        assert live.process.wait(TIMEOUT_S) == 0
        live.await_line("Elapsed Time")
        live.await_line(f"runs on as process {live.tell('wanted 1')}.")
    assert float(live.result.summary()["Elapsed Time"]) >= 0.2


def test_duration_can_wait_for_the_status(attune):
    with Live(attune, "-d", "0.1", "-return-app-exitcode") as live:
        live.await_line("waiting for it to end")
        assert "Elapsed Time" in live.log
        attune.run("finalize", "-r", live.result.path)
        live.finish(7)


def test_after_its_duration_the_target_keeps_the_terminal(attune):
    master, terminal = pty.openpty()

    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    options = {"stdin": terminal, "start_new_session": True, "preexec_fn": take_terminal}
    with os.fdopen(master, "w") as keyboard, Live(attune, "-d", "0.1", **options) as live:
        os.close(terminal)
        live.await_line("waiting for it to end")
        print("exit 5", file=keyboard, flush=True)
        assert live.process.wait(TIMEOUT_S) == 5


def test_the_data_limit_ends_the_recording_only(sampler):
    with Live(sampler, "-data-limit", "0.0001") as live:
        live.await_line("data limit")
        live.tell("unwanted 50")
        assert live.state() == "STOP"
        result = live.finish(3)
    assert result.stacks().time("unwanted") == 0
    assert "data limit" in result.report("summary")


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_ring_buffer_keeps_the_end(sampler, is_killed):
    def is_all_wanted(stacks):
        return stacks.time("wanted") > 0 and stacks.time("unwanted") == 0

    with Live(sampler, "-ring-buffer", "0.4") as live:
        live.tell("unwanted 100")
        live.tell("wanted 450")
        if is_killed:
            wait_until(lambda: live.tell("wanted 100") and is_all_wanted(live.result.stacks()))
            live.process.kill()
            live.process.wait()
        else:
            live.finish()
    stacks = live.result.stacks()
    assert is_all_wanted(stacks) and stacks.time() <= 0.42
    assert float(live.result.summary()["Elapsed Time"]) == pytest.approx(0.4, abs=1e-6)
    assert "ring buffer kept only" in live.result.report("summary")


def chunks(result):
    """The kind, last time and packed records of each whole chunk of the trace."""
    data, offset = (result.path / "trace").read_bytes(), 16
    while offset + CHUNK_HEADER.size <= len(data):
        kind, size, end_ns = CHUNK_HEADER.unpack_from(data, offset)
        offset += CHUNK_HEADER.size + size
        yield kind, end_ns, data[offset - size : offset]


def test_a_ring_buffer_gives_its_room_back(attune):
    def oldest_ns(result):
        return min((end_ns for kind, end_ns, _ in chunks(result) if kind == TIMED), default=0)

    with Live(attune, "-ring-buffer", "0.2") as live:
        wait_until(lambda: live.tell("wanted 50") and oldest_ns(live.result) > 600 * MS)
        assert "still being recorded" in attune.run("report", "-r", live.result.path).stderr
        result = live.finish()
    newest_ns = max(end_ns for _, end_ns, _ in chunks(result))
    assert newest_ns - oldest_ns(result) <= 250 * MS
    assert sorted(os.listdir(result.path)) == ["symbols", "trace"]


def test_the_summary_counts_pauses_and_hindrances(attune):
    trace = Trace().spend(1000, "main", samples=10)
    for key, value in {"logical-cpus": 2, "physical-cores": 2, "cpu-limit-millicpus": 500}.items():
        trace.add("property", key=key, value=str(value))
    trace.add("pause", end_ns=3000 * MS, length_ns=2000 * MS)
    trace.add("hindrance", time_ns=500 * MS, throttled_ns=300 * MS, stolen_ns=20 * MS)
    trace.add("hindrance", time_ns=3500 * MS, throttled_ns=100 * MS, stolen_ns=180 * MS)
    result = trace.write(attune, time_ns=4000 * MS)
    text = result.report("summary")
    for line in ["Paused Time: 2.000s", "Throttled Time: 0.400s", "Stolen Time: 0.200s"]:
        assert line in text
    assert "(0.500 out of 2)" in text and "limit of 0.5 CPUs" in text
    text = result.report("summary", "-time-filter", "0:1.5")
    assert "Paused Time: 0.500s" in text and "Throttled Time: 0.300s" in text
    assert "Stolen" not in text


def test_a_report_reads_a_result_that_is_being_written(sampler):
    with Live(sampler) as live:
        live.tell("wanted 100")
        wait_until(lambda: live.result.stacks().time("wanted") > 0.05)
        assert "still being recorded" in sampler.run("report", "-r", live.result.path).stderr
        live.tell("unwanted 50")
        assert live.finish().stacks().time("unwanted") > 0


def test_commands_find_the_running_collection_at_any_depth(attune):
    folder = attune.directory / ("long" * 50)
    with Live(attune, path=folder / "a") as live:
        inside = Attune(attune.executable, folder)
        inside.run("-command", "mark", "warm cache")
        assert "steered" in inside.run("command", "status").stdout
        with Live(attune, path=folder / "b"):
            assert "2 collections are running" in inside.run("-C", "stop", check=False).stderr
        result = live.finish()
    need("zstd")
    packed = b"".join(payload for _, _, payload in chunks(result))
    assert b"warm cache" in run("zstd", "-d", input=packed, text=False).stdout


def test_only_the_owner_can_steer(root_attune):
    path = root_attune.directory / "open"
    path.mkdir(0o755)
    with Live(root_attune, path=path) as live:
        assert stat.S_IMODE((path / "control").stat().st_mode) == 0o600
        other = Attune(root_attune.executable, root_attune.directory, NOBODY)
        done = other.run("command", "pause", "-r", path, check=False)
        assert done.returncode == 1 and "only the user who started it" in done.stderr
        assert live.state() == "RESUME"


def test_under_sudo_the_invoking_user_can_steer(root_attune):
    environment = {**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65534"}
    with Live(root_attune, env=environment) as live:
        Attune(root_attune.executable, root_attune.directory, NOBODY).run("command", "pause")
        assert live.state() == "PAUSE"


def test_a_stale_socket_is_explained(attune):
    with Live(attune) as live:
        live.process.kill()
        live.process.wait()
    done = live.command("stop", check=False)
    assert done.returncode == 1 and "Attune was killed" in done.stderr


@pytest.mark.parametrize(
    "words, message",
    [
        ("collect -duration 0 -- true", "would record nothing"),
        ("collect -duration 5s -- true", "without a unit"),
        ("collect -ring-buffer nan -- true", "cannot be 'nan'"),
        ("collect -resume-after 2 -d 1 -- true", "before it resumes"),
        ("command stop r000hs", "-r DIR"),
        ("command pause", "no collection is running"),
    ],
)
def test_slips_are_refused(attune, words, message):
    done = attune.run(*words.split(), check=False)
    assert done.returncode != 0 and message in done.stderr
    assert os.listdir(attune.directory) == []
