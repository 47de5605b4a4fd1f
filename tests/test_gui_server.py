"""`attune gui` as a server: its guards, its project, and the collections that it starts."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import ssh_server
from conftest import open_directory
from gui_server import Server, order_of
from harness import run, wait_until
from traces import TRACE_TOOL, Trace

UNTIL_TOLD = "echo ready; until [ -e go ]; do sleep 0.02; done"


@pytest.fixture
def serve(attune):
    servers = []

    def start(*arguments, **variables):
        servers.append(Server(attune, *arguments, **variables))
        return servers[-1]

    yield start
    for server in servers:
        if server.process.returncode is None:
            server.order("steer", verb="interrupt")
            wait_until(lambda: not server.ask("run").get("isProgramRunning"))
            server.end()


@pytest.fixture
def server(serve):
    return serve()


def write(path, milliseconds=5, end=True, started_s=1, **end_fields):
    trace = Trace()
    trace.add("property", key="program", value="app")
    trace.add("property", key="start-time-ns", value=str(started_s * 10**9))
    trace.spend(milliseconds, "main")
    if end:
        trace.add("end", time_ns=trace.time_ns, **end_fields)
    run(TRACE_TOOL, path, input="\n".join(trace.lines))
    return path


def test_every_request_needs_the_token(server):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", server.address)
    wrong = server.token[:-1] + ("0" if server.token[-1] != "0" else "1")
    for page in ("", "app.js", "api/project"):
        assert server.request(f"/{server.token}/{page}")[0] == 200
        for prefix in ("", f"/{wrong}", f"/{server.token[:-1]}", f"/x/{server.token}"):
            status, body = server.request(f"{prefix}/{page}")
            assert status == 403 and server.token.encode() not in body


def test_it_listens_on_loopback_alone(server):
    sockets = {os.readlink(fd) for fd in Path(f"/proc/{server.process.pid}/fd").iterdir()}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    own = [row[1] for row in rows if f"socket:[{row[9]}]" in sockets]
    assert own == [f"0100007F:{server.url.port:04X}"]


def test_another_site_can_neither_read_nor_start_anything(server):
    start, body = f"/{server.token}/api/start", json.dumps(order_of("touch", "ran"))
    strangers = [{"Origin": "null"}, {"Origin": "http://other.test"}]
    strangers += [{"Origin": f"http://127.0.0.1:{server.url.port + 1}"}]
    for host in ("other.test", "127.0.0.1.other.test", "localhost:1@other.test", ""):
        strangers.append({"Host": host, "Origin": f"http://{host}"})
    for headers in strangers:
        assert server.request(f"/{server.token}/api/project", **headers)[0] == 403, headers
        assert server.request(start, "POST", body, **headers)[0] == 403, headers
    assert server.request(start, "POST", body)[0] == 403
    assert server.request("/api/start", "POST", body, Origin=server.origin)[0] == 403
    assert server.request(start, "GET", body, Origin=server.origin)[0] == 400
    assert server.request(start, "PUT", body, Origin=server.origin)[0] == 405
    assert server.ask("run") == {"state": "none"} and not os.listdir(server.folder)
    assert server.request(f"/{server.token}/", Host="localhost:9000")[0] == 200  # through ssh


def test_bodies_have_a_limit(server):
    path, size = f"/{server.token}/api/remember", {"Content-Length": str(1 << 30)}
    assert server.request(path, "POST", Origin=server.origin, **size)[0] == 413
    chunks = [b'{"a": "', *[b"x" * 65536] * 8, b'"}']
    with pytest.raises(ConnectionError):
        server.request(path, "POST", iter(chunks), Origin=server.origin)
    for body in ("", "{", "[" * 100_000, "[]", '{"a": 1}'):
        assert server.request(path, "POST", body, Origin=server.origin)[0] == 400
    assert not os.listdir(server.folder)


def test_a_silent_connection_holds_up_no_other(server):
    with socket.create_connection(("127.0.0.1", server.url.port)) as silent:
        silent.sendall(b"GET /")
        assert server.results() == {}


def test_only_results_in_the_project_are_served(attune, serve):
    project, outside = attune.directory / "project", write(attune.directory / "outside")
    write(project / "inside")
    (project / "link").symlink_to(outside)
    (project / "hollow").mkdir()
    (project / "hollow/trace").symlink_to(outside / "trace")
    (write(project / "borrowed") / "symbols").unlink(missing_ok=True)
    (project / "borrowed/symbols").symlink_to(outside / "trace")
    server = serve(project)
    assert list(server.results()) == ["inside"]
    assert server.ask("result", r="inside")["program"] == "app"
    for name in ("../outside", outside, "link", "hollow", "borrowed", "..", ".", "", "inside/."):
        assert "error" in server.ask("result", r=name), name
        assert "error" in server.ask("result", r="inside", baseline=name), name
    for path in ("inside/trace", "../outside/trace", "%2e%2e/outside/trace"):
        assert server.request(f"/{server.token}/{path}")[0] == 404


def test_nothing_is_written_into_the_result_of_another_user(root_attune, server):
    for name in ("own", "theirs"):
        root_attune.run("collect", "-r", name, "-no-auto-finalize", "--", "true")
    run("chown", "-R", "65534", server.folder / "theirs")
    for name, result in server.results().items():
        assert result["isForeign"] == (name == "theirs")
        assert server.ask("result", r=name)["program"] == "true"
        assert (server.folder / name / "symbols").exists() == (name == "own")


def test_the_list_has_each_state_and_the_newest_first(server):
    write(server.folder / "whole", 250, started_s=3)
    write(server.folder / "failed", started_s=2, status=7)
    write(server.folder / "cut", end=False, started_s=4)
    (write(server.folder / "junk") / "trace").write_bytes(b"junk" * 100)
    (server.folder / "pipe").mkdir()
    os.mkfifo(server.folder / "pipe/trace")
    results = server.results()
    assert list(results)[2:] == ["cut", "whole", "failed"]
    assert {name: result["state"] for name, result in results.items()} == {
        **{name: name for name in ("whole", "failed", "cut")},
        **{name: "unreadable" for name in ("junk", "pipe")},
    }
    assert results["whole"]["elapsed"] == 0.25 and "elapsed" not in results["cut"]
    assert "status 7" in results["failed"]["detail"]
    assert "holds nothing that Attune wrote" in server.ask("result", r="junk")["error"]
    assert "not a regular file" in server.ask("result", r="pipe")["error"]


def test_damage_anywhere_is_survived(server):
    trace = write(server.folder / "r") / "trace"
    whole = trace.read_bytes()
    for at in range(0, len(whole), 7):
        for damaged in (whole[:at], whole[:at] + b"\xff" + whole[at + 1 :]):
            trace.write_bytes(damaged)
            assert len(damaged) == len(whole) or server.results()["r"]["state"] != "whole"
            assert {"error", "metrics"} & server.ask("result", r="r").keys()


def test_a_result_that_changes_is_read_again(server):
    path = write(server.folder / "r", 100)
    assert server.ask("result", r="r", baseline="r")["end"] == 0.1
    version = server.results()["r"]["version"]
    assert server.ask("result", r="r") and server.results()["r"]["version"] == version
    shutil.rmtree(path)
    write(path, 200)
    assert server.ask("result", r="r")["end"] == server.results()["r"]["elapsed"] == 0.2
    shutil.rmtree(path)
    assert "there is no result r" in server.ask("result", r="r")["error"]
    assert server.results() == {}


def test_opening_a_result_does_not_keep_changing_it(attune, server):
    """The page would load it without end."""
    trace = attune.collect("sleep", 0.3, options=["-no-auto-finalize"]).path / "trace"
    trace.write_bytes(trace.read_bytes()[:-5])
    versions = []
    for _ in range(3):
        assert server.ask("result", r=trace.parent.name)["program"] == "sleep"
        versions.append(server.results()[trace.parent.name]["version"])
    assert len(set(versions)) == 1


def test_the_address_opens_a_result_that_is_named(attune, serve):
    write(attune.directory / "runs/a b&c")
    for arguments in (["runs/a b&c/"], ["-r", "runs/a b&c"]):
        server = serve(*arguments)
        assert server.url.fragment == "r=a%20b%26c" and list(server.results()) == ["a b&c"]


def test_bad_arguments_are_explained(attune, server):
    for arguments, words in {
        ("nowhere",): "cannot open nowhere: No such file",
        ("-r", "nowhere"): "cannot open the result nowhere",
        ("-port", "65536"): "-port cannot be '65536'",
        ("-port", server.url.port): "Address already in use",
    }.items():
        done = attune.run("gui", *arguments, check=False)
        assert done.returncode != 0 and words in done.stderr and "Hint" in done.stderr


def test_the_browser_gets_a_private_file_and_not_the_token(attune, serve):
    opener, record = attune.directory / "xdg-open", attune.directory / "opened"
    opener.write_text(f'#!/bin/sh\n(echo "$@"; env) > {record}.new; mv {record}.new {record}\n')
    opener.chmod(0o755)
    desktop = {"DISPLAY": ":none", "PATH": f"{attune.directory}:{os.environ['PATH']}"}
    remote = serve(**desktop, SSH_CONNECTION="192.0.2.1 50000 192.0.2.2 2222")
    port = remote.url.port
    assert re.search(rf"ssh -N -L {port}:127.0.0.1:{port} -p 2222 \S+@192.0.2.2\n", remote.end())
    assert "ssh" not in serve("-no-open", **desktop).end()
    assert not record.exists()

    server = serve(**desktop)
    wait_until(record.exists)
    page = Path(record.read_text().splitlines()[0])
    assert server.token not in record.read_text()
    assert server.address in page.read_text() and page.stat().st_mode & 0o777 == 0o600
    server.end()
    assert not page.exists()


def test_a_target_gets_its_words_and_nothing_of_the_server(serve):
    server = serve(COLOUR="old")
    (server.folder / "sub").mkdir()
    script = 'printf "<%s>" "$@" "$COLOUR" "$PWD"; echo; ls -l /proc/$$/fd; env'
    words = ["a b", "$(touch ran)", "'", ""]
    more = {"environment": ["COLOUR=new one"], "options": ["-app-working-dir=sub"]}
    server.start("sh", "-c", script, "sh", *words, **more)
    done = server.await_run("done")
    assert "".join(f"<{w}>" for w in [*words, "new one", server.folder / "sub"]) in done["output"]
    assert re.findall(r" (\d+) -> ", done["output"]) == ["0", "1", "2"]
    assert server.token not in done["output"]
    assert (done["result"], done["exitStatus"]) == ("r000hs", 0)


def test_what_the_server_inherited_ends_with_it(attune, serve):
    script = (
        "import os, signal, sys; os.dup2(0, 77); signal.pthread_sigmask(signal.SIG_BLOCK, [10]);"
        "[signal.signal(number, signal.SIG_IGN) for number in (signal.SIGCHLD, signal.SIGHUP)];"
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    attune.wrapper = [sys.executable, "-c", script]
    server = serve()
    server.process.send_signal(signal.SIGHUP)
    server.start("sh", "-c", "ls /proc/$$/fd/77 2>&-; exit 3")
    done = server.await_run("done")
    assert "fd/77" not in done["output"] and done["exitStatus"] == 3
    server.start("grep", "-E", "Sig(Blk|Ign)", "/proc/self/status")
    masks = re.findall(r"Sig...:\t(\w+)", server.await_run("done")["output"])
    assert [int(mask, 16) & 0x7FFFFFFF for mask in masks] == [0, 0]


def test_no_result_is_recorded_into_a_folder_that_was_laid_out_for_it(root_attune, server):
    for name in ("theirs", "own"):
        (server.folder / name).mkdir()
    os.chown(server.folder / "theirs", 65534, 65534)
    (server.folder / "link").symlink_to("own")
    for name in ("theirs", "link"):
        assert "state" not in server.start("true", name=name)
        assert not os.listdir(server.folder / name)


def test_a_collection_is_steered_and_read_while_it_runs(attune, server):
    server.start("sh", "-c", UNTIL_TOLD, options=["-start-paused"], name="steered")
    server.await_run("paused", saying="ready")
    assert "already running" in server.start("true")["error"]
    for verb, state in (("resume", "recording"), ("pause", "paused"), ("resume", "recording")):
        server.order("steer", verb=verb)
        server.await_run(state)
    assert server.results()["steered"]["state"] == "recording"
    first = wait_until(lambda: server.ask("result", r="steered").get("end"))
    wait_until(lambda: server.ask("result", r="steered")["end"] > first)
    server.order("steer", verb="stop")
    assert server.await_run("done")["isProgramRunning"]
    summary = attune.run("report", "-r", "steered").stdout
    assert f"Elapsed Time: {server.results()['steered']['elapsed']:.3f}s" in summary
    server.order("steer", verb="interrupt")
    assert wait_until(lambda: server.ask("run").get("exitStatus")) == 128 + signal.SIGINT


@pytest.mark.parametrize("limit", ["-duration=0.1", "-data-limit=0.00001"])
def test_a_limit_gives_the_result_while_the_program_runs_on(server, limit):
    server.start("sh", "-c", UNTIL_TOLD, options=[limit])
    assert server.await_run("done")["isProgramRunning"]


def test_an_attached_process_runs_on(server):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as target:
        server.start(options=[f"-target-pid={target.pid}"])
        server.await_run("recording")
        server.order("steer", verb="stop")
        assert not server.await_run("done")["isProgramRunning"]
        assert target.poll() is None


def test_the_whole_system_is_recorded_until_it_is_stopped(root_attune, server):
    root_attune.need_perf_events()
    only_own = f"-strategy=:notrace:notrace,none{os.getpid()}:trace:trace"
    server.start(options=["-analyze-system", only_own])
    server.await_run("recording")
    server.order("steer", verb="stop")
    assert server.await_run("done")["exitStatus"] == 0


@pytest.fixture
def box():
    directory = open_directory()
    try:
        machine = ssh_server.Server(directory)
        yield machine
        machine.stop()
    finally:
        shutil.rmtree(directory)


def test_a_collection_on_another_machine_is_steered_too(box, serve):
    server = serve(PATH=f"{box.directory}/bin:{os.environ['PATH']}")
    target = ["sh", "-c", "echo there; exec sleep 600"]
    server.start(*target, options=["-target-system=ssh:box", "-start-paused"])
    server.await_run("paused", saying="there")
    server.order("steer", verb="resume")
    server.await_run("recording")
    server.order("steer", verb="stop")
    assert server.await_run("done")["isProgramRunning"]
    server.order("steer", verb="interrupt")
    assert wait_until(lambda: server.ask("run").get("exitStatus")) == 128 + signal.SIGINT


def test_the_list_has_the_elapsed_time_of_a_ring_buffer(attune, server):
    summary = attune.collect("sleep", 1, options=["-ring-buffer", 0.3]).summary()
    (result,) = server.results().values()
    assert result["elapsed"] == pytest.approx(float(summary["Elapsed Time"]), abs=1e-6)
    assert (result["program"], result["arguments"], result["state"]) == ("sleep", "1", "whole")


def test_ending_the_server_harms_neither_collection_nor_target(attune, server):
    server.start("sh", "-c", f"{UNTIL_TOLD}; seq 200000 && touch survived")
    server.await_run("recording", saying="ready")
    assert f"attune command stop -r {server.folder}/r000hs" in server.end()
    with socket.socket() as listener:  # nothing that runs on holds the port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("127.0.0.1", server.url.port))
    (server.folder / "go").touch()
    wait_until((server.folder / "r000hs/symbols").exists)
    wait_until(lambda: not (server.folder / "r000hs/control").exists())
    assert (server.folder / "survived").exists()
    assert "cut short" not in attune.run("report").stderr


def test_only_the_end_of_the_output_is_kept(server):
    server.start("sh", "-c", r"seq 500000; printf 'a\0b\377\n'; exit 3")
    done = server.await_run("done")
    numbers = "".join(f"{i}\n" for i in range(495_000, 500_001))
    assert numbers + "a b\\xff\n" in done["output"] and len(done["output"]) < 66_000
    assert done["droppedBytes"] > 3_000_000 and done["exitStatus"] == 3 and "error" not in done


def test_errors_come_with_their_hint_and_leave_no_result(attune, server):
    server.start("./missing")
    failed = server.await_run("failed")
    said = attune.run("collect", "--", "./missing", check=False).stderr
    assert said == f"attune: Error: {failed['error']}\nattune: Hint: {failed['hint']}\n"
    for wrong in (
        {"options": ["-custom-collector=touch ran"]},
        {"options": ["-result-dir=../elsewhere"]},
        {"name": "../elsewhere"},
        {"environment": ["novalue"]},
        {"analysis": "nonsense"},
        {"target": [1]},
    ):
        assert "state" not in server.start("true", **wrong), wrong
    assert not os.listdir(server.folder)


def test_the_catalog_has_every_knob_that_help_lists(attune, server):
    for analysis in server.ask("catalog")["analyses"]:
        text = attune.run("help", "collect", analysis["name"]).stdout
        listed = re.findall(r"^  ([a-z-]+)", text.split("Knobs")[1].split("\n\n")[0], re.M)
        assert [knob["name"] for knob in analysis["knobs"]] == listed != []


def test_settings_are_private_and_never_pass_through_a_link(serve, workdir):
    path, other = workdir / ".attune-settings.json", workdir / "other"
    other.write_text('{"program": "theirs"}')
    path.symlink_to(other)
    server = serve()
    assert server.ask("catalog")["settings"] == {}
    server.order("remember", program="mine")
    assert "theirs" in other.read_text() and path.lstat().st_mode & 0o777 == 0o600
    again = serve()
    assert again.ask("catalog")["settings"] == {"program": "mine"}
    assert again.ask("run") == {"state": "none"}
    path.chmod(0o644)  # as a checkout has it
    assert again.ask("catalog")["settings"] == {}
    path.chmod(0o600)
    path.write_text('{"program": ["not", "text"]}')
    assert again.ask("catalog")["settings"] == {}


def test_the_sample_has_its_source_without_the_checkout(user_attune):
    server = Server(user_attune)
    try:
        sample = server.ask("catalog")["sample"]
        for _ in range(2):  # whatever was there is replaced
            assert "error" not in server.order("unpack-sample")
            program = server.folder / sample["program"]
            assert program.read_bytes().startswith(b"\x7fELF")
            for variant in sample["variants"]:
                assert "is right" in run(program, variant["name"], 8).stdout
            program.write_text("replaced")
        server.order("unpack-sample")
        assert b"samples/matrix" not in program.read_bytes()
        server.start(sample["program"], "naive", "400")
        assert server.await_run("done")["exitStatus"] == 0
    finally:
        server.end()
    source = user_attune.run("report", "hotspots", "-source-object", "function=multiply_naive")
    assert "sum += a[i * n + k] * b[k * n + j];" in source.stdout
