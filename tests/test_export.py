"""Exports, as the tools that they are for read them."""

import json
import os
import pty
import re
import resource
import stat
import subprocess

import pytest
from exports import (
    READERS,
    Frame,
    Perfetto,
    contents,
    export,
    exported_stacks,
    perfetto_stacks,
    pprof,
    pprof_stacks,
    query,
    speedscope_stacks,
)
from harness import TESTS, TIMEOUT_S, need, run
from traces import MS, Trace

MANUAL = (TESTS.parent / "docs/guides/exporting.md").read_text()
SPEEDSCOPE = TESTS.parent / "build-extras/speedscope"
SOURCE = "\ufeffint a;\r\n\r  secret_formula();\n\x1b[2J"

every_reader = pytest.mark.parametrize("form", READERS)
every_format = pytest.mark.parametrize("form", ["folded", "html", *READERS])


@pytest.fixture
def solver(attune):
    trace = Trace(names={"dot": {"line": 2}})
    trace.add("property", key="program", value="./app")
    trace.add("property", key="arguments", value="--password hunter2")
    trace.add("property", key="host", value="private-host")
    trace.add("property", key="unheard-of", value="hunter2")
    trace.add("notice", message="cannot follow ./app --password hunter2")
    trace.add("thread", id=2, process=1, tid=123457, name="worker")
    trace.spend(500, "main:12 solve:30+dot:3", samples=4, cpu=1)
    trace.spend(200, "main:12 solve:31 libc!copy:7 libc!memcpy:9", samples=2)
    trace.spend(900, "work:50 fib:60 fib:60 fib:61", samples=3, thread=2)
    trace.spend(30, "[Kernel]", thread=2, event=0)
    trace.spend(4, "[Lost]", thread=0, event=0, count=4, cpu=2**32 - 1)
    trace.spend(7, "main:11", time_ns=0)
    trace.add("module", id=1, path="/nowhere/app", build_id=b"\x01\xab\xcd\xef")
    trace.add("source_file", id=1, path="/nowhere/app.c", state=1, text=SOURCE)
    trace.add("source_file", id=2, path="/nowhere/libc.c", state=2, text="edited since")
    return trace.write(attune)


@every_reader
def test_stacks_and_weights_are_exact(solver, form):
    assert exported_stacks(solver, form) == {
        ("main", "solve", "dot"): 500 * MS,
        ("main", "solve", "copy", "memcpy"): 200 * MS,
        ("work", "fib", "fib", "fib"): 900 * MS,
        ("[Kernel]",): 30 * MS,
        ("[Lost]",): 4 * MS,
        ("main",): 7 * MS,
    }


@every_reader
def test_modes_and_filters_apply(solver, form):
    modes = ["-call-stack-mode", "user-only", "-inline-mode", "off"]
    stacks = exported_stacks(solver, form, *modes, "-filter", "function=solve")
    assert stacks == {("main", "solve"): 700 * MS}
    stacks = exported_stacks(solver, form, "-time-filter", "0.7:1", "-filter", "module=app")
    assert stacks == {("work", "fib", "fib", "fib"): 300 * MS}


@every_format
def test_what_a_filter_removes_is_not_in_the_file(solver, form):
    assert b"memcpy" in contents(export(solver, form, "-call-stack-mode", "all"))
    data = contents(export(solver, form, "-call-stack-mode", "all", "-filter", "function=dot"))
    assert b"dot" in data and not re.search(b"memcpy|libc|worker", data)


@every_reader
def test_no_samples_make_an_empty_export(attune, form):
    assert exported_stacks(Trace().write(attune), form) == {}


@every_reader
def test_a_real_run_has_the_totals_of_the_report(attune, form):
    program = attune.build("programs/spin.c")
    result = attune.collect("sh", "-c", f"{program} 30 & exec {program} 60")
    options = ["-call-stack-mode", "all", "-format", "json"]
    expected, actual = {}, {}
    for row in json.loads(result.report("hotspots", *options))["rows"]:
        expected[row["Function"]] = expected.get(row["Function"], 0) + round(row["CPU Time"] * 1e9)
    for stack, weight in exported_stacks(result, form).items():
        actual[stack[-1]] = actual.get(stack[-1], 0) + weight
    assert actual == expected and sum(actual.values()) > 50 * MS


@every_reader
def test_names_stay_text(attune, form):
    names = {
        b"'); DROP TABLE samples; --": "'); DROP TABLE samples; --",
        b'say "hi" \\': 'say "hi" \\',
        b"two\nlines \x1b[2J \xff": r"two\nlines \x1b[2J \xff",
        "größe".encode(): "größe",
        b"ns::vector<int>::operator()": "ns::vector<int>::operator()",
        b"007": "007",
    }
    trace = Trace(names={f"f{i}": {"name": name} for i, name in enumerate(names)})
    for i in range(len(names)):
        trace.spend(1, f"f{i}")
    assert exported_stacks(trace.write(attune), form) == {(name,): MS for name in names.values()}


@every_format
def test_arguments_and_source_leave_only_on_request(solver, form):
    secrets = re.compile(b"hunter2|secret_formula|private-host|edited since")
    assert not secrets.search(contents(export(solver, form)))
    found = set(secrets.findall(contents(export(solver, form, "-with-arguments"))))
    assert found == ({b"hunter2"} if form != "folded" else set())
    found = set(secrets.findall(contents(export(solver, form, "-with-source"))))
    assert found == ({b"secret_formula"} if form in ("html", "sqlite", "perfetto") else set())


def test_the_arguments_of_a_real_run_and_its_children_stay_behind(attune):
    program = attune.build("programs/spin.c")
    result = attune.collect("sh", "-c", f"{program} 20 true hunter2; : hunter2", "hunter2")
    for form in ["html", *READERS]:
        assert b"hunter2" not in contents(export(result, form))
        assert b"hunter2" in contents(export(result, form, "-with-arguments"))


def test_the_kernel_keeps_its_addresses(attune):
    trace = Trace().spend(1, "main vmlinux!vfs_read")
    trace.add("module", id=2, kind=1, path="[vmlinux]", build_id=b"boot")
    path = export(trace.write(attune), "sqlite")
    assert query(path, "SELECT function, address FROM named_frames ORDER BY 1") == [
        ("main", 0x10),
        ("vfs_read", None),
    ]
    assert query(path, "SELECT build_id FROM modules WHERE is_system") == [(None,)]


def test_a_page_names_no_other_process_kernel_address_or_folder(attune):
    trace = Trace(names={"vfs_read": {"address": 0xABCDEF0}})
    trace.add("process", id=2, pid=200, name="stranger")
    trace.add("thread", id=2, process=2, tid=200, name="stranger")
    trace.add("topic", id=1, kind=0, domain="app", name="errand")
    trace.spend(5, "main vmlinux!vfs_read").spend(5, "gossip", thread=2)
    trace.add("interval", topic=1, thread=2, end_ns=10 * MS, duration_ns=5 * MS)
    trace.add("module", id=2, kind=1, path="[vmlinux]")
    result = trace.write(attune)
    folder = re.escape(str(result.path.parent)).encode()
    names = re.compile(b"stranger|errand|gossip|vfs_read|abcdef0|%d|%s" % (0xABCDEF0, folder))
    found = set(names.findall(contents(export(result, "html", "-call-stack-mode", "all"))))
    assert found == {b"stranger", b"errand", b"gossip", b"vfs_read"}
    data = contents(export(result, "html", "-call-stack-mode", "all", "-filter", "process=app"))
    assert set(names.findall(data)) == {b"vfs_read"}


def test_an_export_says_that_it_is_cut_or_filtered(attune):
    result = Trace().spend(1, "main").write(attune, end=False)
    [(warning,)] = query(export(result, "sqlite"), "SELECT value FROM facts WHERE name = 'warning'")
    filtered = export(result, "sqlite", "-filter", "function=main")
    assert query(filtered, "SELECT name FROM facts WHERE value LIKE '%filtered%'") == [("warning",)]
    assert "cut short" in warning and warning in pprof(export(result, "pprof"), "-top")


def test_pprof_has_lines_mappings_labels_and_metrics(solver):
    path = export(solver, "pprof")
    raw = pprof(path, "-raw")
    assert re.search(
        r": 0x20 M=1 dot /nowhere/app.c:3(:0)? s=2\b.*\n +solve /nowhere/app.c:30\b", raw
    )
    assert re.search(r"^1: \S+ /nowhere/app 01abcdef \[FN\]\[FL\]\[LN\]\[IN\]$", raw, re.M)
    for label in ["thread=worker", "tid=123457"]:
        assert "accounting for 930ms" in pprof(path, "-top", "-unit=ms", f"-tagfocus={label}")
    for label in ["process=app", "pid=100"]:
        top = pprof(path, "-top", "-unit=ms", "-nodefraction=0", f"-tagfocus={label}")
        assert "accounting for 1637ms" in top
    assert sum(pprof_stacks(path, "samples").values()) == int(solver.summary()["Sample Count"])
    assert pprof_stacks(path, "lost_samples") == {("[Lost]",): 4}


def test_perfetto_has_tracks_times_and_lines(solver):
    trace = Perfetto(export(solver, "perfetto", "-with-source"))
    unknown, nanoseconds = 1 << 22, 1
    assert trace.units["cpu"] == nanoseconds
    assert trace.processes == {100: "app", unknown: "[Unknown]"}
    assert trace.commands == {100: [b"./app"], unknown: []}
    assert trace.threads == {
        (100, 100): "app",
        (100, 123457): "worker",
        (unknown, unknown): "[Unknown]",
    }
    first, second = sorted(trace.samples, key=lambda sample: sample.time_ns)[:2]
    assert (first.time_ns, first.cpu, second.time_ns, second.cpu) == (0, 0, 125 * MS, 1)
    assert second.frames == [
        Frame(function, "/nowhere/app", "01abcdef", "/nowhere/app.c", line)
        for function, line in [("main", 12), ("solve", 30), ("dot", 3)]
    ]
    assert [sample.cpu for sample in trace.samples if sample.tid == unknown] == [None]
    assert trace.sources == {"/nowhere/app.c": SOURCE.encode()}


def test_speedscope_has_each_thread_in_order_of_time(solver):
    document = json.loads(export(solver, "speedscope").read_text())
    profiles = document["profiles"]
    assert {"name": "dot", "file": "/nowhere/app.c", "line": 2} in document["shared"]["frames"]
    assert [(each["name"], each["unit"], each["weights"]) for each in profiles] == [
        ("worker (TID: 123457)", "nanoseconds", [300 * MS] * 3 + [30 * MS]),
        ("app (TID: 100)", "nanoseconds", [7 * MS] + [125 * MS] * 4 + [100 * MS] * 2),
        ("[Unknown]", "nanoseconds", [4 * MS]),
    ]


def test_speedscope_fits_its_published_schema(solver):
    jsonschema = pytest.importorskip("jsonschema")
    schema = SPEEDSCOPE / "dist/release/file-format-schema.json"
    if not schema.exists():
        pytest.skip("needs the speedscope package, which ./dev extras fetches with npm")
    document = json.loads(export(solver, "speedscope").read_text())
    jsonschema.validate(document, json.loads(schema.read_text()))


def test_events_without_time_weigh_by_their_counts(attune):
    trace, hardware_without_time = Trace(), 15
    trace.add("event", id=1, name="instructions", flags=hardware_without_time)
    trace.add("event", id=2, name="cache-misses", flags=hardware_without_time)
    trace.spend(0, "main add", samples=2, count=5000).spend(0, "main load", event=2, count=70)
    result = trace.write(attune)
    instructions, misses = {("main", "add"): 10000}, {("main", "load"): 70}
    assert speedscope_stacks(export(result, "speedscope")) == instructions
    sql = "SELECT event, sum(event_count), sum(cpu_time_ns) FROM named_samples GROUP BY 1"
    assert query(export(result, "sqlite"), sql) == [
        ("cache-misses", 70, None),
        ("instructions", 10000, None),
    ]
    for form, read in [("perfetto", perfetto_stacks), ("pprof", pprof_stacks)]:
        path = export(result, form)
        assert (read(path, "instructions"), read(path, "cache-misses")) == (instructions, misses)


def test_the_queries_of_the_manual(solver):
    need("sqlite3")
    path = export(solver, "sqlite", "-with-source")
    functions, lines, seconds, callers, events = (
        run("sqlite3", "-bail", path, input=sql).stdout.splitlines()
        for sql in re.findall(r"```sql\n(.*?)```", MANUAL, re.S)
    )
    assert functions[:5] == [
        "fib|0.9|0.9",
        "dot|0.5|0.5",
        "memcpy|0.2|0.2",
        "[Kernel]|0.03|0.03",
        "main|0.007|0.707",
    ]
    assert lines[:3] == ["app.c|61|0.9|", "app.c|3|0.5|  secret_formula();", "libc.c|9|0.2|"]
    assert seconds == ["0|app|100|0.707", "1|[Unknown]||0.004", "1|worker|123457|0.93"]
    assert callers == ["copy|7|0.2"]
    assert events == ["cpu-clock|app|8", "cpu-clock|libc|2"]
    source = [text for (text,) in query(path, "SELECT text FROM source_lines ORDER BY line")]
    assert source == ["int a;", "", "  secret_formula();", r"\x1b[2J"]


def test_the_manual_lists_the_whole_schema(solver):
    path = export(solver, "sqlite")

    def columns(table):
        return [row[1] for row in query(path, f"PRAGMA table_info({table})")]

    for kind, name in query(path, "SELECT type, name FROM sqlite_master"):
        cells = re.findall(rf"^\| `{name}` \|(.*)", MANUAL, re.M)[-1].split("|")
        listed = ", ".join(re.findall(r"`(\w+)`", cells[kind == "view"]))
        listed = listed.replace("named_frames", ", ".join(columns("named_frames")))
        assert listed == ", ".join(columns(name))


@every_format
def test_standard_output_gets_the_same_bytes(solver, form):
    piped = solver.attune.run("export", form, "-r", solver.path, text=False).stdout
    assert piped == export(solver, form).read_bytes()


@pytest.mark.parametrize("form", ["html", "pprof", "perfetto", "sqlite"])
def test_binary_formats_are_refused_on_a_terminal(solver, form):
    ours, theirs = pty.openpty()
    command = solver.attune.command("export", form, "-r", solver.path)
    done = subprocess.run(command, stdout=theirs, stderr=subprocess.PIPE, timeout=TIMEOUT_S)
    os.write(theirs, b"nothing else")
    assert os.read(ours, 100) == b"nothing else"
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 2 and f"export {form} -o app.".encode() in done.stderr


@every_format
def test_a_failed_export_leaves_things_as_they_were(solver, attune, form):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    earlier = attune.directory / "earlier"
    earlier.write_text("precious")
    before = sorted(attune.directory.iterdir())
    options = {"check": False, "env": {**os.environ, "TMPDIR": str(attune.directory)}}
    for path in ["earlier", "new"]:
        words = ["export", form, "-r", solver.path, "-o", path]
        done = attune.run(*words, preexec_fn=limit_file_size, **options)
        assert done.returncode == 1 and "cannot" in done.stderr
    assert earlier.read_text() == "precious" and sorted(attune.directory.iterdir()) == before
    done = attune.run("export", form, "-r", solver.path, "-o", "/dev/full", **options)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_an_export_is_as_private_as_its_result(solver, attune):
    def mode_of_export(name, umask):
        attune.run("export", "pprof", "-r", solver.path, "-o", name, umask=umask)
        return stat.S_IMODE((attune.directory / name).stat().st_mode)

    assert mode_of_export("private", 0o022) == 0o600
    solver.path.chmod(0o755)
    assert mode_of_export("shared", 0o022) == 0o644
    assert mode_of_export("masked", 0o027) == 0o640
    assert mode_of_export("private", 0o022) == 0o600


def test_links_are_followed_and_a_log_is_not_replaced(solver, attune):
    link, target = attune.directory / "link", attune.directory / "target"
    target.write_text("old")
    link.symlink_to(target)
    attune.run("export", "folded", "-r", solver.path, "-o", link)
    once = target.read_text()
    assert link.is_symlink() and "main;solve;dot 500000\n" in once
    with target.open("a") as log:
        command = attune.command("export", "folded", "-r", solver.path, "-o", "/dev/stdout")
        subprocess.run(command, stdout=log, check=True, timeout=TIMEOUT_S)
    assert target.read_text() == 2 * once
