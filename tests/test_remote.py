"""Collecting on another machine, through a real OpenSSH server and client."""

import os
import pty
import random
import re
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import threading
from subprocess import PIPE

import pytest
from conftest import open_directory
from harness import TESTS, TIMEOUT_S, Result, need, run, wait_until
from ssh_server import Server, write_script

SYSTEM = ["-target-system", "ssh:box"]
BRIEF = [*SYSTEM, "-finalization-mode", "none", "-knob", "sampling-interval=1000"]


@pytest.fixture(scope="module")
def running_server():
    directory = open_directory()
    try:
        server = Server(directory)
        yield server
        server.stop()
    finally:
        shutil.rmtree(directory)


@pytest.fixture
def server(running_server, monkeypatch):
    """Every test must leave no process and no file there."""
    monkeypatch.setenv("PATH", f"{running_server.directory}/bin:{os.environ['PATH']}")
    yield running_server
    wait_until(lambda: not running_server.processes())
    assert running_server.leftovers() == []


def start(attune, *arguments, **options):
    """Returns once the collection has started."""
    result = Result(attune, attune.new_result_path())
    command = attune.command("collect", "-r", result.path, *arguments)
    options = {"stdin": subprocess.DEVNULL, "stdout": PIPE, "stderr": PIPE, "text": True, **options}
    process = subprocess.Popen(command, cwd=attune.directory, **options)
    assert any("Collection started" in line for line in process.stderr)
    return process, result


def finish(process):
    return process.communicate(timeout=TIMEOUT_S)[1]


def sample_count(attune, result):
    return int(attune.run("command", "status", "-r", result.path).stdout.split()[8])


def drop_connection(attune):
    os.kill(int((attune.directory / "ssh-pids").read_text().split()[-1]), signal.SIGKILL)


def fetch_as_told(attune, message):
    words = shlex.split(re.search(r"run `attune (fetch .*)`", message)[1])
    assert "Elapsed Time" in attune.run(*words).stderr
    assert "nothing of" in attune.run(*words, check=False).stderr


@pytest.fixture
def busy_process(server):
    process = subprocess.Popen(["chroot", server.root, "/bin/spin", "60000"])
    wait_until(lambda: server.processes().get(process.pid) == "spin")
    yield process
    process.kill()
    process.wait()


@pytest.mark.parametrize("user", ["root", "guest"])
def test_a_profile_has_the_times_and_names_of_a_program_that_is_only_there(attune, server, user):
    attune.uses_perf_events = user == "root"
    system = f"ssh:{user}@box:{server.port}"
    result = attune.collect("spin", 300, options=["-target-system", system])
    assert "Elapsed Time" in result.done.stderr and f"`{result.path}'" in result.done.stderr
    assert ("CPU timers" in result.done.stderr) == (user == "guest")
    assert result.stacks().time("main", "spin") == pytest.approx(0.3, rel=0.15)
    brought = {path.name for path in result.path.glob("binaries/*/*")}
    assert "spin" in brought and "libc.so.6" not in brought
    assert sorted(os.listdir(result.path)) == ["binaries", "symbols", "trace"]


def test_the_recorder_works_out_addresses_there(attune, server):
    server.build("programs/stalls/structures.c")
    options = ["-target-system", f"ssh:root@box:{server.port}"]
    result = attune.collect("structures", 0.05, analysis="memory-access", options=options)
    rows = result.rows("hotspots", "-group-by", "memory-object", "-filter", "function=walk_global")
    assert rows[0]["Memory Object"] == "global_array"


def test_a_file_of_metrics_is_read_here_and_its_events_are_counted_there(attune, server):
    (attune.directory / "mine.txt").write_text('metric Cost = 2 * page-faults + 0 * "CPU Time"\n')
    options = ["-target-system", f"ssh:root@box:{server.port}", "-knob", "metrics=mine.txt"]
    result = attune.collect("sh", "-c", ":", analysis="runsa", options=options)
    faults = sum(int(row["Hardware Event Count:page-faults"]) for row in result.rows("hw-events"))
    assert float(result.summary()["Cost"]) == 2 * faults > 0


def test_kernel_names_and_a_separate_debug_file_come_along(attune, server):
    program = server.build("programs/spin.c", "-DSPIN=hidden", name="stripped")
    run("objcopy", "--only-keep-debug", program, f"{program}.dbg")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.dbg", program)
    script = "stripped 50; yes | head -c 3000000 >/dev/null"
    result = attune.collect("sh", "-c", script, options=[*SYSTEM, "-call-stack-mode", "all"])
    assert result.stacks().time("main", "hidden") > 0
    if int(open("/proc/kallsyms").readline().split()[0], 16) or result.times("module")["vmlinux"]:
        assert list(result.path.glob("binaries/*/kallsyms"))
        assert any("syscall" in name or "sys_" in name for row in result.stacks() for name in row)


def test_arguments_streams_and_status_pass_unchanged(attune, server):
    words = ["a b", "it's", '"q"', "two\nlines", "$HOME", "`id`", "", "*", "\\", "-n", "é"]
    data = random.Random(1).randbytes(3 << 20)
    script = 'printf "%s\\0" "$@" "$PWD"; cat; printf oops >&2; exit 42'
    options = [*BRIEF, "-quiet", "-app-working-dir", "/dev"]
    done = attune.collect(
        "sh", "-c", script, "sh", *words, options=options, input=data, text=False, check=False
    ).done
    assert (done.returncode, done.stderr) == (42, b"oops")
    assert done.stdout == "\0".join([*words, "/dev", ""]).encode() + data


def test_a_reader_that_leaves_ends_the_target_with_sigpipe(attune, server):
    process, _ = start(attune, *BRIEF, "--", "yes")
    process.stdout.close()
    assert process.wait(TIMEOUT_S) == 128 + signal.SIGPIPE


def test_repeated_runs_share_one_login_and_odd_folders_work(attune, server):
    folder = server.root / "tmp/it's;odd"
    folder.mkdir()
    options = ["-target-tmp-dir", "/noexec", "-target-install-dir", "/tmp/it's;odd", "-repeat", 3]
    result = attune.collect("true", options=[*BRIEF, *options])
    assert len(list(result.path.glob("*/trace"))) == 3
    assert len((attune.directory / "ssh-pids").read_text().split()) == 1
    folder.rmdir()


def test_ctrl_c_reaches_the_target_once_behind_a_jump_host_and_a_password(attune, server):
    server.build("programs/signalled.c")
    keyboard, terminal = pty.openpty()
    attune.wrapper = ["setsid", "--ctty"]

    def type_password():
        seen = b""
        while b"password:" not in seen:
            seen += os.read(keyboard, 100)
        os.write(keyboard, b"sesame\n")

    threading.Thread(target=type_password, daemon=True).start()
    process, _ = start(attune, "-target-system", "ssh:inner", "--", "signalled", stdin=terminal)
    process.stdout.readline()
    os.write(keyboard, b"\x03")
    output, messages = process.communicate(timeout=TIMEOUT_S)
    os.close(keyboard), os.close(terminal)
    assert (process.returncode, float(output.split()[-1])) == (7, 1) and "Elapsed Time" in messages


def test_commands_steer_it(attune, server):
    options = ["-start-paused", "-ring-buffer", "60"]
    process, result = start(attune, *SYSTEM, *options, "--", "spin", "60000")
    assert "PAUSE" in attune.run("command", "status", "-r", result.path).stdout
    attune.run("command", "resume", "-r", result.path)
    wait_until(lambda: sample_count(attune, result) > 20)
    attune.run("command", "stop", "-r", result.path)
    assert (result.path / "symbols").exists() and result.stacks().time("main", "spin") > 0
    process.terminate()
    finish(process)
    assert process.returncode == 128 + signal.SIGTERM


def test_a_custom_collector_runs_there_and_its_files_come_back(attune, server):
    command = 'readlink /bin/sh >"$AMPLXE_DATA_DIR/note"'
    result = attune.collect("true", options=[*BRIEF, "-custom-collector", command])
    assert (result.path / "data.0/note").read_text() == "busybox\n"


def test_a_ring_buffer_replaces_what_was_streamed(attune, server):
    result = attune.collect("spin", 1000, options=[*SYSTEM, "-ring-buffer", "0.2"])
    assert 0 < result.stacks().time() < 0.25
    assert "damage" not in result.done.stderr


def test_a_dropped_connection_hangs_up_on_a_launched_target(attune, server):
    process, result = start(attune, *SYSTEM, "--", "spin", "60000")
    wait_until(lambda: result.times("module")["spin"] > 0)
    drop_connection(attune)
    message = finish(process)
    assert process.returncode == 1 and "lost the connection" in message
    wait_until(lambda: not server.processes())
    streamed_s = result.stacks().time()
    fetch_as_told(attune, message)
    assert result.stacks().time() >= streamed_s > 0 and result.stacks().share("main", "spin") > 0.5


def test_a_target_that_ignores_the_hang_up_outlives_a_killed_attune(attune, server):
    script = "trap '' HUP; echo ready; exec sleep 100"
    process, result = start(attune, *BRIEF, "-no-agent", "--", "sh", "-c", script)
    process.stdout.readline()
    process.kill()
    finish(process)
    wait_until(lambda: len(server.processes()) == 1)
    (pid,) = server.processes()
    os.kill(pid, signal.SIGKILL)
    attune.run("fetch", "-r", result.path, *SYSTEM)
    assert float(result.summary()["Elapsed Time"]) >= 2


def test_an_attached_target_outlives_a_dropped_connection(attune, server, busy_process):
    process, result = start(attune, *SYSTEM, "-target-pid", busy_process.pid)
    wait_until(lambda: sample_count(attune, result) > 20)
    drop_connection(attune)
    message = finish(process)
    wait_until(lambda: server.processes() == {busy_process.pid: "spin"})
    fetch_as_told(attune, message)
    assert result.stacks().share("main", "spin") > 0.5 and busy_process.poll() is None


def test_vtunes_line_for_a_remote_attach(attune, server, busy_process):
    attune.need_perf_events()
    line = "-target-system=ssh:root@box -collect hotspots -target-tmp-dir=/tmp"
    line += f" -target-install-dir=/tmp/vtune -target-pid {busy_process.pid}"
    process = subprocess.Popen(attune.command(*line.split()), cwd=attune.directory, stderr=PIPE)
    assert any(b"Collection started" in line for line in process.stderr)
    result = Result(attune, attune.directory / "r000hs")
    wait_until(lambda: sample_count(attune, result) > 20)
    process.send_signal(signal.SIGINT)
    assert b"Elapsed Time" in finish(process) and process.returncode == 0
    assert result.stacks().share("main", "spin") > 0.5 and busy_process.poll() is None


@pytest.mark.parametrize(
    "options, status, message",
    [
        (["-target-system", "ssh:narrow@box"], 1, "narrow@box is Linux i686, and this Attune"),
        (["-target-system", "ssh:stranger@box"], 1, "cannot log in to .*Permission denied"),
        (["-target-tmp-dir", "/noexec"], 1, "cannot run the recorder from /noexec.*\n.*noexec"),
        (["-target-tmp-dir", "/full"], 1, "cannot copy the recorder to /full.*\n.*make room"),
        (["-target-tmp-dir", "/absent"], 1, "cannot make a folder in /absent on box: No such"),
        (["-knob", "sampling-interval=x"], 2, "sampling-interval"),
        ([], 127, "on box: cannot run absent"),
    ],
)
def test_trouble_is_named_and_leaves_nothing(attune, server, options, status, message):
    result = attune.collect("absent", options=[*SYSTEM, *options], check=False)
    assert result.done.returncode == status and re.search(message, result.done.stderr)
    assert not result.path.exists()


def test_counting_calls_is_refused(attune, server):
    result = attune.collect("true", options=[*SYSTEM, "-knob", "count-calls=f"], check=False)
    assert result.done.returncode == 2 and "in a remote collection" in result.done.stderr
    assert not result.path.exists()


@pytest.fixture
def mock_ssh(attune, monkeypatch):
    """Where a test puts a program that stands in for ssh."""
    attune.uses_perf_events = False
    monkeypatch.setenv("PATH", f"{attune.directory}:{os.environ['PATH']}")
    return attune.directory / "ssh"


@pytest.mark.parametrize(
    "system",
    ["box", "android:x", "ssh:", "ssh:-oX=y", "ssh:me@-v", "ssh:-l@box", "ssh:a b", "ssh:box:0"],
)
def test_a_bad_system_never_reaches_ssh(attune, mock_ssh, system):
    write_script(mock_ssh, "#!/bin/sh\nexit 255\n")
    done = attune.collect("true", options=["-target-system", system], check=False).done
    assert done.returncode == 2 and "ssh:USER@HOST:PORT" in done.stderr


def test_an_ipv6_address_and_a_port_reach_ssh(attune, mock_ssh):
    write_script(mock_ssh, '#!/bin/sh\necho "$*" >&2\nexit 255\n')
    done = attune.collect("true", options=["-target-system", "ssh:me@[::1]:22"], check=False).done
    assert "-p 22 -- me@::1 exec sh" in done.stderr


def test_names_from_there_cannot_write_outside_the_result(attune, mock_ssh):
    header = (TESTS.parent / "src/action/remote/link.h").read_text()
    kinds = re.findall(r"^ +FRAME_(\w+),", header, re.MULTILINE)

    def frame(kind, body=b""):
        return struct.pack("<II", kinds.index(kind), len(body)) + body

    names = f"\1../escaped\0{attune.directory}/escaped\0..\0symbols\0extra\0".encode()
    zstd_of_x = b"\x28\xb5\x2f\xfd\x20\x01\x09\x00\x00x"
    said = b"attune-recorder: send\nattune-recorder: ready\n"
    said += frame("OPEN", b"/tmp/attune-0\0") + frame("READY", names)
    said += (frame("PIECE", zstd_of_x) + frame("FILE_END", b"\1")) * 5
    script = f"import os, sys\nos.write(1, {said!r})\nsys.stdin.buffer.read()\n"
    write_script(mock_ssh, f"#!{sys.executable}\n{script}")
    result = attune.collect("true", options=SYSTEM, check=False)
    assert result.done.returncode == 1
    assert sorted(os.listdir(result.path)) == ["extra", "remote", "trace"]
    assert sorted(os.listdir(attune.directory)) == [result.path.name, "ssh"]


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_other_shells_start_the_recorder(attune, mock_ssh, shell):
    need(shell)
    write_script(mock_ssh, f"#!/bin/sh\nexec {shell}\n")
    result = attune.collect("echo", "hello", options=[*BRIEF, "-target-tmp-dir", "."])
    assert result.done.stdout == "hello\n"
    assert sorted(os.listdir(attune.directory)) == [result.path.name, "ssh"]
