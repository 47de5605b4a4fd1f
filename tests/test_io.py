"""`collect io`, against strace, the kernel's counts and what programs know of themselves."""

import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from itertools import takewhile

import pytest
from harness import Result, need, run
from summaries import summary_table

READS = "read,readv,pread64,preadv,preadv2"
WRITES = "write,writev,pwrite64,pwritev,pwritev2"
COPIES = "sendfile,splice,copy_file_range"


def collect(attune, *target, **options):
    return attune.collect(*target, analysis="io", **options)


def table(result, group_by, *options):
    rows = result.rows("hotspots", "-group-by", group_by, *options)
    return {next(iter(row.values())): row for row in rows}


def moved(row):
    return int(row["Bytes Read"]), int(row["Bytes Written"])


def read_strace(logs):
    """Bytes by path and by direction, which is 0 for reading."""
    counts = Counter()
    for line in (line for log in logs for line in log.read_text().splitlines()):
        if call := re.fullmatch(r"(\w+)\((.*)\) += (\d+)", line):
            paths = re.findall(r"\d<(.*?)(?: \(deleted\))?>", call[2])
            ways = [0] if "read" in call[1] else [1] if "write" in call[1] else [0, 1]
            for path, way in zip(paths, ways[::-1] if call[1] == "sendfile" else ways):
                counts[path, way] += int(call[3])
    return counts


def check_against_strace(attune, *command, inputs=None):
    """Runs the command in the same folder under each tool, and compares the files in it."""
    need("strace")
    folder, logs = attune.directory / "files", attune.directory / "logs"

    def renew(path):
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
        path.chmod(0o777)
        for name, contents in (inputs or {}).items() if path == folder else ():
            (path / name).write_bytes(contents)

    renew(folder), renew(logs)
    calls = f"trace={READS},{WRITES},{COPIES}"
    strace = ["strace", "-ff", "-y", "-s0", "-e", calls, "-o", logs / "log"]
    run(*attune.prefix, *strace, *command, cwd=folder)
    sizes = {path.name: path.stat().st_size for path in folder.iterdir()}
    renew(folder)
    result = collect(attune, *command, options=["-app-working-dir", folder])
    assert {path.name: path.stat().st_size for path in folder.iterdir()} == sizes
    ours = {
        (path, way): count
        for path, row in table(result, "file").items()
        for way, count in enumerate(moved(row))
    }
    ours, theirs = (
        {key: count for key, count in counts.items() if count and key[0].startswith(f"{folder}/")}
        for counts in (ours, read_strace(logs.iterdir()))
    )
    assert theirs and ours == theirs
    return result


def some_files():
    numbers = random.Random(1)
    return {f"in{i}": numbers.randbytes(numbers.randrange(100_000)) for i in range(20)}


def test_tar_has_the_bytes_that_strace_sees(sampler):
    files = some_files()
    check_against_strace(sampler, "tar", "cf", "all.tar", *files, inputs=files)


def test_sqlite_has_the_bytes_that_strace_sees(sampler):
    need("sqlite3")
    rows = "".join(f"insert into t values (zeroblob({size}));" for size in range(1, 50_000, 9999))
    script = f"create table t (x); {rows} select sum(length(x)) from t;"
    result = check_against_strace(sampler, "sqlite3", "test.db", script)
    assert int(table(result, "io-call")["sync"]["Call Count"]) >= 12


def test_stdio_has_the_bytes_that_strace_sees(sampler):
    result = check_against_strace(sampler, sampler.build("programs/io/streams.c"))
    assert moved(table(result, "function")["inline_characters"]) == (30001, 30001)
    calls = table(result, "io-call", "-filter", "file=by-line")
    assert {name: int(row["Call Count"]) for name, row in calls.items()} == {
        "open": 1,
        "stdio write": 100,
        "close": 1,
    }


def test_names_follow_descriptors(sampler):
    program = sampler.build("programs/io/descriptors.c", flags=["-D_FORTIFY_SOURCE=2"])
    result = check_against_strace(sampler, program)
    calls = table(result, "io-call", "-filter", "function-stack=use_each_call")
    counts = {name: int(calls[name]["Call Count"]) for name in ("copy", "sync", "resize", "open")}
    assert counts == {"copy": 4, "sync": 3, "resize": 2, "open": 2}
    parent = table(result, "file", "-filter", "function-stack=start_children")
    assert moved(parent[f"{sampler.directory}/files/parent"]) == (0, 1303)


def test_an_inode_that_comes_again_has_the_name_that_it_has_then(user_attune):
    program = user_attune.build("programs/io/reopen.c")
    script = f"mkdir folder; echo > folder/file; echo > one; ln one two; sleep 0.03; {program}"
    check_against_strace(user_attune, "sh", "-ec", script)


def test_jumps_from_signal_handlers_neither_end_nor_double_the_count(user_attune):
    result = collect(user_attune, user_attune.build("programs/io/jumps.c"))
    assert moved(table(result, "file")[f"{user_attune.directory}/afterwards"]) == (0, 5)
    calls = table(result, "io-call", "-filter", "function-stack=read_once")
    assert calls["read"]["Call Count"] == "1"


def test_common_tools_have_the_bytes_that_strace_sees(user_attune):
    python = "open('py', 'w').write(open('sorted').read() * 3)"
    script = f'cp in0 copy; seq 9999 | sort -o sorted; gzip -k in1; {sys.executable} -Ic "{python}"'
    check_against_strace(user_attune, "sh", "-ec", script, inputs=some_files())


@pytest.mark.parametrize(
    "source, compiler, file, function",
    [
        ("iostreams.cpp", "g++", "lines", "log_lines"),
        ("units.f90", "gfortran", "unformatted", "units"),
    ],
)
def test_other_languages_are_charged_to_their_own_code(
    user_attune, source, compiler, file, function
):
    program = user_attune.build(f"programs/io/{source}", compiler=compiler)
    result = check_against_strace(user_attune, program)
    row = table(result, "function", "-filter", f"file={file}")[function]
    assert moved(row)[1] == (user_attune.directory / "files" / file).stat().st_size


def test_sockets_are_named_and_blocked_calls_end_as_they_would(sampler):
    result = collect(sampler, sampler.build("programs/io/peers.c"))
    truth, files = result.truth, table(result, "file")
    tcp, udp = (f"127.0.0.1:{truth[name]:.0f}" for name in ("tcp", "udp"))
    sockets = {name: moved(row) for name, row in files.items() if name[0] in "TU"}
    assert sockets == {
        f"TCP to {tcp}": (18000, 2000),
        f"TCP {tcp} from 127.0.0.1": (2000, 18000),
        f"TCP {tcp} listening": (0, 0),
        "Unix socket to service": (18000, 2000),
        "Unix socket service": (2000, 18000),
        "Unix socket service listening": (0, 0),
        f"UDP to {udp}": (0, 107),
        f"UDP {udp}": (107, 0),
    }
    assert [moved(row) for name, row in files.items() if name.endswith("/ptmx")] == [(0, 5)]
    assert files["[Failed Opens]"]["Call Count"] == "1"
    functions = table(result, "function", "-filter", "io-call!=close")
    for name in ("interrupted", "jumping", "cancelled", "never_returning"):
        row = functions[name]
        most = truth.get(name, float(result.summary()["Elapsed Time"]))
        assert row["Call Count"] == "1" and 0.03 <= float(row["I/O Time"]) <= most + 1e-5, name


def test_what_passes_no_hook_has_the_kernels_count(sampler):
    program = sampler.build("programs/io/plain.c", flags=["-static"])
    result = collect(sampler, program, "3000000")
    assert "statically linked" in result.done.stderr
    ((name, row),) = table(result, "file").items()
    assert (name, moved(row)[1], "I/O Time" in row) == ("[Unhooked]", 3000000, False)

    result = collect(sampler, "sh", "-c", f"{program} 3000000; echo hooked > out")
    files = table(result, "file")
    assert moved(files["[Unhooked]"])[1] == 3000000 and files["[Unhooked]"]["Mean Latency"] == ""
    assert moved(files[f"{sampler.directory}/out"]) == (0, 7)
    assert "Most bytes passed no hook" in result.summary()["Verdict"]


def test_the_reads_of_a_librarys_constructor_are_named(user_attune):
    library = user_attune.build(
        "programs/io/early.c", flags=["-shared", "-fPIC"], output="early.so"
    )
    program = user_attune.build("programs/io/plain.c", flags=["-Wl,--no-as-needed", library])
    check_against_strace(user_attune, program, inputs={"settings": b"x" * 100})


def test_an_attached_process_has_only_its_bytes_since_then(user_attune):
    program = user_attune.build("programs/io/plain.c")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*user_attune.prefix, program, "5000000", "70000"], **pipes) as target:
        assert target.stdout.readline() == "\n"
        path = user_attune.new_result_path()
        command = user_attune.command("collect", "io", "-r", path, "-target-pid", target.pid)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as attune:
            log = b"".join(takewhile(lambda line: b"Collection started" not in line, attune.stderr))
            print(file=target.stdin, flush=True)
            assert target.stdout.readline() == "\n"
            user_attune.run("command", "stop", "-r", path)
            attune.stderr.read()
    assert b"it was running already" in log
    # The kernel may count each of the two newlines a moment after it has been read here.
    assert moved(table(Result(user_attune, path), "file")["[Unhooked]"]) in [
        (1, 70000 + n) for n in range(3)
    ]


def test_a_pause_has_no_calls(user_attune):
    program = user_attune.build("programs/io/plain.c", flags=["-static"])
    script = f"echo paused > before; {program} 1000000; $0 command resume -r result1; echo > after"
    result = collect(
        user_attune, "sh", "-ec", script, user_attune.executable, options=["-start-paused"]
    )
    files = table(result, "file")
    assert moved(files[f"{user_attune.directory}/after"]) == (0, 1)
    assert sum(moved(row)[1] for row in files.values()) < 1000
    assert f"{user_attune.directory}/before" not in files


def disk_line(name, read=0, written=0, queued_ms=0):
    return f"   8  0 {name} 1 0 {read} 0 1 0 {written} 0 0 0 {queued_ms} 0 0 0 0\n"


def test_busy_disks_count_once(user_attune, monkeypatch):
    names = ["sda", "sda1", "sdaa", "nvme0n1", "nvme0n1p2", "nvme0n10", "loop1", "loop10"]
    before = [disk_line(name, 10, 20, 2**32 - 5) for name in names]
    after = [disk_line(name, 10 + 2048, 20 + 4096, 95) for name in names[:-2]] + before[-2:]
    for name, lines in (("diskstats", before), ("later", after)):
        (user_attune.directory / name).write_text("".join(lines))
    monkeypatch.setenv("ATTUNE_DISKSTATS", str(user_attune.directory / "diskstats"))
    options = ["-knob", "iommu=true", "-knob", "mmio=false", "-knob", "kernel-stack=false"]
    result = collect(user_attune, "sh", "-c", "sleep 0.1; mv -f later diskstats", options=options)
    disks = summary_table(result, "Disks of the Whole Machine")
    assert [disk["Disk"] for disk in disks] == ["sda", "sdaa", "nvme0n1", "nvme0n10"]
    elapsed = float(result.summary()["Elapsed Time"])
    for disk in disks:
        assert (disk["Disk Read"], disk["Disk Written"]) == (1 << 20, 2 << 20)
        assert disk["Mean Queue Depth"] == pytest.approx(0.1 / elapsed, rel=0.02)
