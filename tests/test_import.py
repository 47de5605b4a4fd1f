"""Importing perf.data: published files, fresh recordings, and files written to a purpose."""

import json
import os
import random
import shutil
import socket
import struct
import subprocess
from collections import Counter
from pathlib import Path

import perf_data as data
import pytest
from harness import Result, need, run, share_tolerance

COUNT = "Hardware Event Count:"


def imported(attune, source, *options, **run_options):
    if isinstance(source, bytes):
        (attune.directory / "written.data").write_bytes(source)
        source = "written.data"
    path = attune.new_result_path()
    return Result(attune, path, attune.run("import", source, "-r", path, *options, **run_options))


def events(result):
    """Each event's count and sample count, from the summary's table."""
    rows = [line.split("\t") for line in result.report("summary", "-format", "csv").splitlines()]
    start = next(i for i, row in enumerate(rows) if "Hardware Event Type" in row)
    table = {}
    for row in rows[start + 1 :]:
        if len(row) != len(rows[start]):
            break
        table[row[-3]] = (int(row[-2]), int(row[-1]))
    return table


def module_counts(result, event):
    rows = result.rows("hw-events", "-group-by", "module", "-call-stack-mode", "all")
    return {row["Module"]: int(row[COUNT + event]) for row in rows}


def module_paths(result):
    rows = result.rows("top-down", "-group-by", "module", "-call-stack-mode", "all")
    return [row["Module Stack"] for row in rows[1:]]


def said(result):
    return " ".join(result.done.stderr.split())


@pytest.fixture
def published():
    folder = Path(os.environ.get("ATTUNE_REFERENCE_DATA", "/nonexistent")) / "perfdata"
    if not folder.is_dir():
        pytest.skip("needs published perf.data files in $ATTUNE_REFERENCE_DATA/perfdata")
    return folder


def test_published_files_have_the_samples_of_their_manifest(attune, published):
    manifest = json.loads((published / "manifest.json").read_text())
    assert manifest
    for entry in manifest:
        result = imported(attune, published / entry["file"])
        summary = result.summary()
        assert int(summary["Sample Count"]) == entry["samples"], entry["file"]
        counts = {name: samples for name, (_, samples) in events(result).items() if samples}
        if expected := entry["perf61"].get("samples_by_event"):
            assert counts == dict(expected), entry["file"]
        else:
            assert list(counts.values()) == [entry["samples"]], entry["file"]
        assert "damaged" not in said(result) and "cut short" not in said(result), entry["file"]
        assert summary["Computer Name"] != socket.gethostname()


@pytest.mark.parametrize("name", ["snb-callgraph", "armv7-six-events", "snb-hw-and-sw"])
def test_counts_by_module_agree_with_perf(attune, published, name):
    need("perf")
    file = published / f"{name}.data"
    script = run("perf", "script", "-f", "-i", file, "-G", "-F", "event,period,ip,dso").stdout
    expected = Counter()
    for period, event, _, module in (line.split(maxsplit=3) for line in script.splitlines()):
        if event == "cycles:" and module.startswith("(/"):
            expected[Path(module[1:-1]).name] += int(period)
    counts = module_counts(imported(attune, file), "cycles")
    assert expected and {module: counts.get(module) for module in expected} == expected


def test_other_architecture_is_said_not_to_be_unwound(attune, published):
    result = imported(attune, published / "android-arm64-dwarf.data")
    assert "copies from aarch64 cannot be unwound" in said(result)
    assert float(result.summary()["Complete Stacks(%)"]) == 0


def test_cut_file_gives_what_is_intact(attune, published):
    whole = (published / "snb-callgraph.data").read_bytes()
    result = imported(attune, whole[: len(whole) * 3 // 4])
    assert "cut short after" in said(result)
    assert 0 < int(result.summary()["Sample Count"]) < 1768


def test_file_layout_can_come_through_a_pipe(attune, published):
    whole = (published / "skl-group.data").read_bytes()
    result = imported(attune, "-", input=whole, text=False)
    assert result.summary()["Sample Count"] == "13"
    assert sorted(os.listdir(result.path)) == ["symbols", "trace"]


def perf_record(attune, *arguments, output="perf.data"):
    need("perf")
    attune.need_perf_events()
    home = f"HOME={attune.directory}"
    modes = [] if attune.is_privileged else ["--user-callchains"]
    command = [*attune.prefix, "env", home, "perf", "record", "--no-bpf-event", *modes]
    return [str(word) for word in (*command, "-F", "997", "-o", output, *arguments)]


SPLIT = {
    "heavy": ("main", "heavy"),
    "light": ("main", "light"),
    "inlined": ("main", "inliner", "inlined"),
    "caller_a": ("main", "caller_a", "leaf"),
    "caller_b": ("main", "caller_b", "leaf"),
}


def assert_split(result, truth):
    stacks = result.stacks()
    total = sum(stacks.time(*frames) for frames in SPLIT.values())
    true_total = sum(truth[name] for name in SPLIT)
    for name, frames in SPLIT.items():
        share = truth[name] / true_total
        tolerance = share_tolerance(share, total * 997)
        assert stacks.time(*frames) / total == pytest.approx(share, abs=tolerance), name
    # Unlike the program's own clock, perf's runs on while a hypervisor takes the CPU away.
    assert 0.9 < total / true_total < 1.5


def test_dwarf_recording_has_the_shares_of_attune_s_own(any_attune):
    program = any_attune.build("workloads/split.c")
    command = perf_record(any_attune, "-e", "cpu-clock", "--call-graph", "dwarf", program)
    done = run(*command, cwd=any_attune.directory)
    result = imported(any_attune, "perf.data")
    truth = Result(any_attune, None, done).truth
    assert_split(result, truth)
    if not any_attune.is_privileged:
        # What Attune's own sampler would have shown of this run, going by another.
        own = any_attune.collect(program)
        stacks = own.stacks()
        assert_split(result, {n: stacks.time(*SPLIT[n]) * truth[n] / own.truth[n] for n in SPLIT})
    assert float(result.summary()["Complete Stacks(%)"]) > 98
    if any_attune.is_privileged:
        rows = result.rows("hotspots", "-call-stack-mode", "all")
        in_kernel = [row["Function"] for row in rows if row["Module"] == "[vmlinux]"]
        assert in_kernel and in_kernel[0] != "[Unknown]"
    else:
        assert "in the kernel was not sampled" in said(result)


def test_compressed_pipe_imports_as_it_is_recorded(attune):
    program = attune.build("workloads/split.c")
    target = ["sh", "-c", f"exec {program} >truth"]
    command = perf_record(
        attune, "-e", "cpu-clock", "-z", "--call-graph", "dwarf", *target, output="-"
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=attune.directory) as perf:
        result = imported(attune, "-", stdin=perf.stdout)
    lines = (attune.directory / "truth").read_text().splitlines()
    assert_split(result, {line.split()[1]: float(line.split()[2]) for line in lines})


def test_frame_pointer_chains_and_a_second_event(attune):
    program = attune.build("workloads/split.c", flags=["-O0"])
    command = perf_record(attune, "-e", "page-faults/period=1/,cpu-clock", "-g", "-z", program)
    done = run(*command, cwd=attune.directory)
    result = imported(attune, "perf.data")
    assert_split(result, Result(attune, None, done).truth)
    script = run("perf", "script", "-G", "-F", "event", cwd=attune.directory).stdout
    expected = Counter(word[:-1] for word in script.split())
    assert {name: samples for name, (_, samples) in events(result).items()} == expected
    assert "follow frame pointers" in said(result)


def test_binary_is_used_only_if_it_is_the_build_that_ran(attune):
    program = attune.build("workloads/split.c")
    run(*perf_record(attune, "-e", "cpu-clock", program), cwd=attune.directory)
    (attune.directory / "kept").mkdir()
    shutil.move(program, attune.directory / "kept" / "renamed")
    attune.build("workloads/split.c", flags=["-O1"])

    def names(home, *options):
        return imported(attune, "perf.data", *options, env={"HOME": str(home)}).times()

    assert "heavy" not in names("/nonexistent")
    assert "heavy" in names("/nonexistent", "-search-dir", "kept")
    assert "heavy" in names(attune.directory)


@pytest.mark.parametrize("change", ["none", "inode", "host", "date"])
def test_binary_without_a_recorded_build_id_needs_its_inode_host_and_date(attune, change):
    program = attune.build("workloads/split.c")
    address = int(
        next(
            line for line in run("nm", program).stdout.splitlines() if line.endswith(" heavy")
        ).split()[0],
        16,
    )
    if change == "date":
        os.utime(program, (2**32, 2**32))
    file = data.pipe(
        data.event(1, data.CLOCK),
        data.feature(3, "elsewhere" if change == "host" else socket.gethostname()),
        data.mapping(1, 0x400000, program, 0x10000, program.stat().st_ino + (change == "inode")),
        data.sample(2, 0x400000 + address),
    )
    assert list(imported(attune, file).times()) == ["heavy" if change == "none" else "[Unknown]"]


def test_records_are_ordered_across_rounds(attune):
    file = data.pipe(
        data.event(1, data.FAULTS),
        data.mapping(10, 0x1000, "/absent/first"),
        data.ROUND,
        data.sample(40, 0x1010, period=7),
        data.ROUND,
        data.sample(20, 0x1010, period=5),
        data.mapping(30, 0x1000, "/absent/second"),
        data.ROUND,
    )
    result = imported(attune, file)
    assert module_counts(result, "page-faults:HG") == {"first": 5, "second": 7}


def test_result_without_time_reports_its_first_event(attune):
    file = data.pipe(
        data.event(1, data.FAULTS),
        data.event(2, data.INSTRUCTIONS),
        data.sample(1, 0x10, period=3),
        data.sample(2, 0x10, period=500, number=2),
    )
    result = imported(attune, file)
    assert not result.summary().get("CPU Time")
    assert list(result.rows()[0].items())[1] == (COUNT + "page-faults:HG", "3")
    assert not any(
        "CPU Time" in result.report(name)
        for name in ("hotspots", "top-down", "callstacks", "gprof-cc")
    )
    assert events(result) == {"page-faults:HG": (3, 1), "instructions:HG": (500, 1)}
    assert result.stacks().time() == 3e-6


def test_group_members_count_what_they_gained_since_the_last_sample(attune):
    group = 8 | 4  # PERF_FORMAT_GROUP and PERF_FORMAT_ID
    file = data.pipe(
        data.event(1, data.FAULTS, data.READ, group),
        data.event(2, data.CLOCK, data.READ, group),
        data.mapping(1, 0x1000, "/absent/a"),
        data.mapping(1, 0x2000, "/absent/b"),
        data.sample(2, 0x1000, rest=data.words(2, 10, 1, 1000000, 2)),
        data.sample(3, 0x2000, rest=data.words(2, 25, 1, 4000000, 2)),
    )
    result = imported(attune, file)
    assert module_counts(result, "page-faults:HG") == {"a": 10, "b": 15}
    assert result.times("module") == {"a": 0.001, "b": 0.003}
    assert result.summary()["Sample Count"] == "2"


def cycles_file(gaps_ms, *more_events):
    """A thread that runs for a millisecond at 3 GHz between any two samples."""
    times = [10**6 * sum(gaps_ms[: i + 1]) for i in range(len(gaps_ms))]
    samples = [data.sample(time, 0x10, period=3 * 10**6) for time in times]
    return data.pipe(data.event(1, data.CYCLES), *more_events, *samples)


def test_cycles_give_an_estimate_of_time_that_leaves_out_waits(attune):
    result = imported(attune, cycles_file([1, 1, 1, 50] * 25))
    assert float(result.summary()["CPU Time"]) == pytest.approx(0.1)
    assert "estimate: cycles at the 3.00 GHz" in said(result)


@pytest.mark.parametrize(
    "file",
    [
        cycles_file([1] * 5),
        cycles_file([2, 30, 9, 70, 300] * 20),
        cycles_file([1] * 100, *(data.event(n, (0, n)) for n in range(2, 7))),
    ],
    ids=["few", "always waiting", "multiplexed"],
)
def test_cycles_give_no_time_where_the_rate_is_in_doubt(attune, file):
    assert not imported(attune, file).summary().get("CPU Time")


def test_idle_cpus_weigh_nothing_and_losses_count_once(attune):
    file = data.pipe(
        data.event(1, data.CLOCK),
        data.sample(1, 0x10, period=2 * 10**6),
        data.sample(2, 0x10, period=2 * 10**6, pid=0, mode=data.KERNEL),
        data.side_record(2, data.words(1, 3), 3),
        data.side_record(13, data.words(5), 0),
    )
    result = imported(attune, file)
    assert result.summary()["Lost Samples"] == "5"
    assert +result.times() == {"[Unknown]": 0.002, "[Lost]": 0.005}


def test_chains_and_branch_records_give_callers(attune):
    mappings = [data.mapping(1, 0x1000 * n, f"/absent/{name}") for n, name in enumerate("abc", 1)]
    chain = [
        data.CONTEXT_KERNEL,
        2**63,
        data.CONTEXT_USER,
        0x3010,
        0x3000,
        0x1010,
        0xBAD0,
        0x2010,
    ]
    chained = data.sample(2, 2**63, rest=data.words(len(chain), *chain), mode=data.KERNEL)
    file = data.pipe(data.event(1, data.CLOCK, data.CHAIN), *mappings, chained)
    assert module_paths(imported(attune, file)) == [" a", "  b", "   c", "    [vmlinux]"]

    call_stack, hw_index = 1 << 11, 1 << 17
    branched = data.sample(2, 0x3010, rest=data.words(2, 0, 0x2010, 0x3000, 0, 0x1010, 0x2000, 0))
    event = data.event(1, data.CLOCK, data.BRANCHES, branch_type=call_stack | hw_index)
    assert module_paths(imported(attune, data.pipe(event, *mappings, branched))) == [
        " a",
        "  b",
        "   c",
    ]


@pytest.mark.parametrize("source", ["large.data", "-"])
def test_memory_does_not_grow_with_the_records(attune, source):
    bulk = bytes(60000)
    samples = (data.sample(2000 - i, 0x10, period=i, rest=bulk) for i in range(1, 2000))
    file = data.pipe(data.event(1, data.FAULTS), *samples)
    (attune.directory / "large.data").write_bytes(file if source != "-" else b"")
    attune.wrapper = ["time", "-f", "%M", "-o", "peak"]
    need("time")
    result = imported(attune, source, input=file if source == "-" else b"", text=False)
    assert int((attune.directory / "peak").read_text()) * 1024 < len(file) * 0.75
    attune.wrapper = []
    assert events(result) == {"page-faults:HG": (sum(range(2000)), 1999)}


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "is empty"),
        (b"\x7fELF" + bytes(200), "not of a kind"),
        (b"2ELIFREP" + bytes(200), "big-endian"),
        (b"PERFILE2" + data.words(104), "header is cut short"),
        (data.pipe(), "before it names any event"),
        (data.pipe(*[data.event(1, data.CLOCK)] * 5000), "limit of 4096 events"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_file_is_refused_and_leaves_no_result(attune, content, message):
    result = imported(attune, content, check=False)
    assert result.done.returncode == 1 and message in said(result)
    assert not result.path.exists()


def mutate(generator, original):
    file = bytearray(original)
    for _ in range(generator.choice([1, 3, 20])):
        place = generator.randrange(generator.choice([400, len(file) - 8])) & ~3
        value = generator.choice(
            [0, 1, 2**16 - 1, 2**31, 2**64 - 1, generator.getrandbits(64)]
        )
        size = generator.choice([1, 2, 8])
        file[place : place + size] = struct.pack("<Q", value)[:size]
    return bytes(file[: generator.choice([len(file), len(file), generator.randrange(len(file))])])


def assert_survives_mutations(attune, original, count):
    generator = random.Random(len(original))
    for number in range(count * int(os.environ.get("ATTUNE_MUTATION_FACTOR", "1"))):
        result = imported(attune, mutate(generator, original), check=False, errors="replace")
        failed = result.done.returncode == 1 and "attune: Error" in result.done.stderr
        assert failed or result.done.returncode == 0, (number, result.done.stderr)
        assert result.path.exists() != failed


def test_mutated_file_gives_a_result_or_an_error(attune):
    chain = data.words(2, 10, 1, 20, 2, 3, data.CONTEXT_USER, 0x1010, 0x1020)
    events = [data.event(1, data.CYCLES, data.READ | data.CHAIN, 12), data.event(2, data.CLOCK)]
    samples = [data.sample(time, 0x1010, rest=chain) + data.ROUND for time in range(2, 12)]
    file = data.pipe(*events, data.feature(6, "x86_64"), data.mapping(1, 0x1000, "/a"), *samples)
    assert_survives_mutations(attune, file, 60)


@pytest.mark.parametrize(
    "name", ["skl-group", "zstd2", "pipe-zstd-arm64", "simpleperf-x86-sample-read"]
)
def test_mutated_published_file_gives_a_result_or_an_error(attune, published, name):
    assert_survives_mutations(attune, (published / f"{name}.data").read_bytes(), 25)


def test_hw_events_report_of_an_own_result(attune):
    result = attune.collect(attune.build("workloads/split.c"))
    name = f"{result.path}/{result.path.name}.amplxe"
    text = attune.run(
        "-R", "hw-events", "-r", name, "-group-by=function", "-csv-delimiter=,"
    ).stdout
    header, first = (line.split(",") for line in text.splitlines()[:2])
    assert header[0] == "Function" and header[1] in (COUNT + "cpu-clock", COUNT + "cycles")
    assert header[2:] == ["Module", "Function (Full)", "Source File", "Start Address"]
    assert first[0] == "heavy"
    lines = result.rows("hw-events", "-group-by", "source-line")
    assert int(lines[0]["Source Line"]) == result.truth["heavy_line"]
