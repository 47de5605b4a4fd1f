"""The target is left as it would be without Attune, and trouble leaves a message or a result."""

import os
import pty
import resource
import select
import signal
import subprocess
import time

import pytest
from harness import OUR_VARIABLES, TIMEOUT_S, Result, need, run


class Running:
    """A collection of signalled.c, in a process group of its own, that has got under way."""

    def __init__(self, attune, *wrapper):
        self.attune, self.path = attune, attune.new_result_path()
        program = attune.build("programs/signalled.c")
        self.process = subprocess.Popen(
            attune.command("collect", "-r", self.path, "--", *wrapper, program),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.target_pid = int(self.process.stdout.readline().split()[1])

    def finish(self):
        out, err = self.process.communicate(timeout=TIMEOUT_S)
        done = subprocess.CompletedProcess((), self.process.returncode, out, err)
        return Result(self.attune, self.path, done)


def cpu_seconds(pid):
    with open(f"/proc/{pid}/schedstat") as status:
        return int(status.read().split()[0]) / 1e9


def test_target_starts_in_the_state_that_we_were_given(attune):
    script = (
        "grep -E '^(SigBlk|SigIgn|Umask|Cpus_allowed):' /proc/self/status; "
        "cat /proc/self/limits; ls /proc/self/fd; nice; "
        f"env | grep -vE '^({'|'.join(OUR_VARIABLES)})='; cat"
    )

    def unusual_state():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 1000))

    options = {"preexec_fn": unusual_state, "input": "typed\n"}
    plain = run("bash", "-c", script, cwd=attune.directory, **options)
    assert attune.collect("bash", "-c", script, **options).done.stdout == plain.stdout


def test_exit_status_survives_an_ignored_sigchld(attune):
    ignore = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)}
    assert attune.collect("sh", "-c", "exit 9", check=False, **ignore).done.returncode == 9


def test_crashing_target_leaves_its_profile(any_attune):
    spin = any_attune.build("programs/spin.c")
    result = any_attune.collect(spin, 200, "sh", "-c", "kill -SEGV $$", check=False)
    assert result.done.returncode == 128 + signal.SIGSEGV
    assert "Segmentation fault" in result.done.stderr
    assert result.stacks().time("spin") == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_reaches_the_target_once(attune, send, number):
    running = Running(attune)
    send(running.process.pid, number)
    result = running.finish()
    assert (result.done.returncode, result.truth["signals"]) == (7, 1)
    assert result.stacks().time("work") > 0.25


def test_ctrl_c_on_a_terminal_ends_the_target_and_prints_the_summary(attune):
    command = attune.command("collect", "-r", attune.new_result_path(), "--")
    command.append(str(attune.build("programs/signalled.c")))
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvpe(command[0], command, {**os.environ, "TERM": "xterm"})
    screen = b""

    def read_until(text):
        nonlocal screen
        while text not in screen:
            assert select.select([terminal], [], [], TIMEOUT_S)[0]
            screen += os.read(terminal, 4096)

    read_until(b"ready")
    read_until(b" samples")  # the progress line
    os.write(terminal, b"\x03")
    read_until(b"Top Hotspots")
    assert b"truth signals 1.0" in screen
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
    os.close(terminal)


def test_second_signal_ends_the_wait_for_a_target_that_goes_on(attune):
    running = Running(attune, "env", "--block-signal=TERM")
    try:
        while running.process.poll() is None:
            running.process.terminate()
            time.sleep(0.3)
    finally:
        os.kill(running.target_pid, signal.SIGINT)
    result = running.finish()
    assert f"kill {running.target_pid}" in result.done.stderr
    assert result.truth["signals"] == 1
    assert result.stacks().time("work") > 0.09


def test_killing_attune_costs_at_most_a_second_and_spares_the_target(any_attune):
    running = Running(any_attune)
    time.sleep(0.5)
    a_second_before_s = cpu_seconds(running.target_pid)
    time.sleep(1)
    running.process.kill()
    running.process.wait()
    os.kill(running.target_pid, signal.SIGINT)
    result = running.finish()
    assert result.truth["signals"] == 1
    assert result.stacks().time("main", "work") > a_second_before_s
    assert "Warning" in any_attune.run("report", "hotspots", "-r", result.path).stderr


def test_process_that_outlives_the_target_is_mentioned_and_left_alone(attune):
    done = attune.collect("sh", "-c", "(sleep 2; echo alive) &").done
    assert "outlived" in done.stderr and done.stdout == "alive\n"


@pytest.mark.parametrize(
    "name, status, hint",
    [
        ("./absent", 127, "build it first"),
        ("orphan", 127, "./orphan"),
        ("./orphan", 127, "interpreter"),
        ("./text", 126, "executable"),
    ],
)
def test_target_that_cannot_run_is_explained_and_leaves_nothing(attune, name, status, hint):
    (attune.directory / "text").write_text("")
    (attune.directory / "orphan").write_text("#!/no/such/shell\n")
    (attune.directory / "orphan").chmod(0o755)
    result = attune.collect(name, check=False, env={"PATH": "/usr/bin:/bin"})
    assert result.done.returncode == status and hint in result.done.stderr
    assert not result.path.exists()


def test_refused_perf_events_name_the_step_that_unlocks_them(attune):
    attune.wrapper = [attune.build("workloads/no_perf_events.c")]
    result = attune.collect("touch", "ran", options=["-no-agent"], check=False)
    assert result.done.returncode == 1 and "seccomp" in result.done.stderr
    assert not result.path.exists() and not (attune.directory / "ran").exists()


def test_unwritable_directory_stops_us_before_the_target_runs(user_attune):
    done = user_attune.run("collect", "-r", "/usr/result", "--", "echo", "ran", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Permission denied" in done.stderr and "-r DIR" in done.stderr


@pytest.mark.parametrize("when", ["before", "during"])
def test_full_disk(root_attune, when):
    root_attune.need_perf_events()
    need("unshare")
    spin = root_attune.build("programs/spin.c")
    fill = "cat /dev/zero > disk/filler 2> /dev/null"
    target = f"{spin} 400; sleep 0.6; {fill}; {spin} 600; echo finished"
    script = f"""
        mkdir disk && mount -t tmpfs -o size=1m none disk || exit 77
        {fill if when == "before" else ""}
        {root_attune.executable} collect -r disk/result -- sh -c '{target}'
        status=$?; cp -r disk/result result; exit $status"""
    done = run("unshare", "-m", "sh", "-c", script, cwd=root_attune.directory, check=False)
    if done.returncode == 77 or "unshare failed" in done.stderr:
        pytest.skip("needs to mount a file system")
    assert "-r DIR" in done.stderr
    if when == "before":
        assert (done.returncode, done.stdout) == (1, "")
    else:
        assert (done.returncode, done.stdout) == (0, "finished\n")
        assert "stopped early" in done.stderr and "Top Hotspots" in done.stderr
        assert Result(root_attune, root_attune.directory / "result").stacks().time("spin") > 0.36


def test_result_is_private_to_the_user_behind_sudo(root_attune):
    environment = {**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65534"}
    path = root_attune.collect("true", env=environment).path
    for entry in (path, *path.iterdir()):
        assert (entry.stat().st_uid, entry.stat().st_mode & 0o077) == (65534, 0)
