"""Reports, filters, comparisons and exports of allocations, I/O calls and accesses."""

import pytest

from exports import Message, export, pprof, query, speedscope_stacks
from traces import FAULT, HEAP, IN_BYTES_PER_S, OTHER_IO, SOCKET, WRITE, Trace

KB, MB = 1 << 10, 1 << 20
LIVE = "Allocation/Deallocation Delta"


def heap(churn=64 * MB, leak=3 * MB, step="0"):
    trace = Trace().has("heap", step).gauge("Memory", "Resident Size", 2 * MB)
    trace.spend(100, "main:1 compute:5", samples=100)
    trace.allocate(churn, "main:2 churny:10", freed=churn, peak=KB, count=1000)
    trace.gauge("Memory", "Heap", 8 * MB).gauge("Memory", "Heap", MB, time_ns=trace.time_ns + 1)
    trace.spend(100, "main:1 compute:5", samples=100)
    return trace.allocate(leak, "main:3 setup:20 leaky:30", live=leak, peak=leak, count=3)


def io(folder="/tmp/a", written=MB):
    trace = Trace().spend(100, "main:1 compute:5", samples=100)
    trace.transfer(400, "main:2 load:10", f"{folder}/in.txt", size=8 * KB)
    trace.transfer(20, "main:3 save:20", f"{folder}/out.txt", WRITE, written, count=4)
    trace.transfer(80, "main:3 save:21", f"{folder}/out.txt", OTHER_IO)
    peer = "TCP to 127.0.0.1:80"
    trace.open_file(peer, SOCKET)
    trace.transfer(200, "main:4 ask:30", peer, size=100)
    return trace.gauge("Disks", "sda Read", 3 * MB, IN_BYTES_PER_S)


def accesses(line=7, milliseconds=300):
    trace = Trace().spend(50, "main:1 compute:5", samples=50)
    big = trace.memory_object(HEAP, f"main:2 make_big:{line}")
    small = trace.memory_object(HEAP, "main:3 make_small:15")
    trace.touch(milliseconds, "main:4 walk:20", big, samples=milliseconds, offset=64)
    return trace.touch(100, "main:4 walk:21", small, samples=100)


def table(result, *options, report="hotspots"):
    """The CSV's rows by their first cell, in order."""
    return {next(iter(row.values())).strip(): row for row in result.rows(report, *options)}


def column(result, title, *options, report="hotspots"):
    rows = table(result, *options, report=report)
    return [(name, float(row[title])) for name, row in rows.items()]


def test_operations_are_neither_samples_nor_time(attune):
    for trace, seconds in (heap(), 0.2), (io(), 0.1):
        result = trace.write(attune)
        summary = result.summary()
        assert float(summary["CPU Time"]) == seconds
        assert int(summary["Sample Count"]) == 1000 * seconds
        assert "few samples" not in result.report("summary")
        assert f"compute\tapp\t{seconds}00000\t100.0" in result.report("summary", "-format", "csv")
        assert column(result, "CPU Time", "-column", "CPU Time") == [("compute", seconds)]
        assert list(table(result, "-column", "CPU Time", report="top-down")) == [
            "Total",
            "main",
            "compute",
        ]
        assert list(table(result, "-show-as", "samples")) == ["compute"]
        assert list(table(result, report="hw-events")) == ["compute"]
        assert column(result, "CPU Time", "-group-by", "cpuid") == [("0", seconds)]
        assert result.stacks() == {("main", "compute"): seconds}


def test_a_column_goes_by_the_short_title_that_text_shows(attune):
    result = heap().write(attune)
    rows = result.rows("hotspots", "-sort-desc", "Live at Exit", "-column", "Live at Exit,Allocs")
    assert list(rows[0]) == ["Function", LIVE, "Allocations"] and rows[0]["Function"] == "leaky"


def test_sizes_are_scaled_for_people_and_bytes_for_scripts(attune):
    result = heap().write(attune)
    assert column(result, "Allocation Size")[:2] == [("churny", 64 * MB), ("leaky", 3 * MB)]
    words = result.report("hotspots").splitlines()[2].split()
    assert " ".join(words[:10]) == "churny 64.0 MB 64.0 MB 1000 0 B 1.0 KB"
    told = attune.run("report", "hotspots", "-r", result.path, "-filter", "function=leaky").stderr
    assert "4.5% of the Allocation Size: 3.0 MB of 67.0 MB" in told


def test_the_metric_that_is_sorted_by_leads(attune):
    result = heap().write(attune)
    assert column(result, "Peak Size", "-column", "Peak") == [("leaky", 3 * MB), ("churny", KB)]
    stacks = result.rows("callstacks", "-sort-desc", LIVE)
    assert [row["Function"] or row["Function Stack"] for row in stacks] == [
        "leaky",
        "setup",
        "main",
    ]
    assert stacks[0][LIVE] == str(3 * MB)
    calls = result.rows("gprof-cc", "-sort-desc", "Deallocation Size")
    assert {row["Name"].strip() for row in calls} == {"main", "churny"}


def test_a_file_has_just_the_metrics_of_io(attune):
    result = io().write(attune)
    rows = table(result, "-group-by", "file")
    assert dict(list(rows["/tmp/a/out.txt"].items())[:5]) == {
        "File": "/tmp/a/out.txt",
        "I/O Time": "0.100000",
        "Bytes Read": "0",
        "Bytes Written": str(MB),
        "Call Count": "5",
    }
    assert len(rows) == 3 and "CPU Time" not in rows["/tmp/a/out.txt"]
    for name in "/tmp/a/in.txt", "in.txt":
        assert column(result, "Bytes Read", "-filter", f"file={name}") == [("load", 8 * KB)]
    assert set(table(result, "-filter", "file!=in.txt")) == {"ask", "save", "compute"}


@pytest.mark.parametrize("grouping, analysis", [("file", "io"), ("memory-object", "memory-access")])
def test_a_grouping_without_data_names_the_analysis(attune, grouping, analysis):
    path = heap().write(attune).path
    done = attune.run("report", "hotspots", "-r", path, "-group-by", grouping, check=False)
    assert done.returncode == 1 and f"`attune collect {analysis}`" in done.stderr


def test_a_long_call_is_divided_by_time_and_its_bytes_count_where_it_ends(attune):
    result = io().write(attune)
    parts = [
        table(result, "-group-by", "file", "-time-filter", span)["/tmp/a/in.txt"]
        for span in ("0.2:0.3", "0.3:")
    ]
    assert [(row["I/O Time"], row["Bytes Read"], row["Call Count"]) for row in parts] == [
        ("0.100000", "0", "0"),
        ("0.200000", str(8 * KB), "1"),
    ]
    bins = result.rows("timeline", "-report-knob", "bin-count=8")
    assert [float(row["I/O Time:Self"]) for row in bins] == [0] + [0.1] * 7


def test_a_task_holds_the_operations_that_ended_in_it(attune):
    trace = heap().add("topic", id=9, name="late", domain="app")
    result = trace.add("interval", topic=9, thread=1, end_ns=200_000_000, duration_ns=50_000_000)
    rows = column(result.write(attune), "Allocation Size", "-filter", "task=late")
    assert rows == [("leaky", 3 * MB)]


def test_a_sample_without_an_access_is_in_no_row_of_memory(attune):
    result = accesses().write(attune)
    (big, first), (_, second) = column(result, "Memory Time", "-group-by", "memory-object")
    assert (first, second) == (0.3, 0.1) and "make_big" in big
    assert column(result, "CPU Time", "-filter", f"memory-object={big}") == [("walk", 0.3)]
    assert table(result, "-filter", "memory-object=[Unknown object]") == {}
    assert len(table(result, "-group-by", "memory-object", report="timeline")) == 2


def test_a_fault_without_an_address_is_in_the_row_of_the_unknown(attune):
    trace = accesses().has("faults", "sampled")
    result = trace.operate(FAULT, "main", time_ns=7, count=5).write(attune)
    for options in [], ["-filter", "memory-object=[Unknown object]"]:
        row = table(result, "-group-by", "memory-object", *options)["[Unknown object]"]
        assert (row["Memory Time"], row["Page Faults"]) == ("0.0", "5")


def test_own_gauges_have_units_and_stay_out_of_the_counters(attune):
    result = heap().write(attune)
    assert "Counters" not in result.report("summary")
    first, second = result.rows("timeline", "-report-knob", "bin-count=2", "-time-filter", "0.05:")
    assert [name for name in first if "Counter" in name] == [
        "Counter:Resident Size",
        "Counter:Heap",
    ]
    assert (first["Counter:Heap"], second["Counter:Heap"]) == (str(8 * MB), str(MB))
    assert "3.1 MB/s" in io().write(attune).report("timeline")


def test_the_gauges_of_processes_are_added_up_while_they_live(attune):
    trace = Trace().spend(300, "main").gauge("", "Heap", MB, process=1, time_ns=0)
    trace.add("process", id=2, pid=200, name="child")
    trace.add("thread", id=2, process=2, tid=200, name="child", end_ns=190_000_000)
    result = trace.gauge("", "Heap", 2 * MB, process=2, time_ns=150_000_000).write(attune)
    bins = result.rows("timeline", "-report-knob", "bin-count=3")
    levels = [{name: int(row[name]) for name in row if "Heap" in name} for row in bins]
    assert levels == [{"Counter:Heap": size} for size in (MB, 3 * MB, MB)]
    assert "Heap (PID: 200)" in result.report("timeline", "-report-knob", "column-by=Heap")


def verdicts(attune, before, after, *options):
    result, other = after.write(attune), before.write(attune).path
    words = "-r", other, "-column", "Verdict", *options
    return {name: row["Verdict"] for name, row in table(result, *words).items()}


def test_only_sampled_sizes_have_noise(attune):
    exact = verdicts(attune, heap(), heap(64 * MB - 1, 3 * MB + KB))
    assert (exact["churny"], exact["leaky"]) == ("less", "more")
    step = str(512 * KB)
    sampled = verdicts(attune, heap(step=step), heap(128 * MB, 4 * MB, step))
    assert (sampled["churny"], sampled["leaky"]) == ("more", "noise")


def test_files_and_objects_line_up_across_runs(attune):
    runs = io().transfer(9, "main", "pipe:[71]"), io("/tmp/b").transfer(9, "main", "pipe:[85]")
    assert list(verdicts(attune, *runs, "-group-by", "file").values()) == ["same"] * 4
    objects = verdicts(attune, accesses(), accesses(9, 600), "-group-by", "memory-object")
    assert list(objects.values()) == ["slower", "noise"]


@pytest.mark.parametrize(
    "condition, reason",
    [
        ("Allocation Size > +5%", None),
        ("Allocation Size > +1%", "Allocation Size changed by +3.0% (+2.0 MB)"),
        ("Peak Size > +2.5MB", None),
        ("Live at Exit > +2047 kb", f"{LIVE} changed by +66.7% (+2.0 MB)"),
        ("Allocations > 0", None),
    ],
)
def test_the_gate_judges_sizes_and_counts(attune, condition, reason):
    sides = "-baseline", heap().write(attune).path, "-r", heap(leak=5 * MB).write(attune).path
    done = attune.run("report", "hotspots", *sides, "-fail-if", condition, check=False)
    assert done.returncode == (3 if reason else 0)
    assert (reason or "PASS") in done.stdout


def test_a_run_with_a_larger_size_is_not_set_aside(attune):
    words = ["-baseline", heap().write(attune).path]
    for leak in 3, 3, 30:
        words += ["-r", heap(leak=leak * MB).write(attune).path]
    text = attune.run("report", "summary", *words, "-fail-if", "Peak Size > +1GB").stdout
    assert "Result 2: 12.0 MB" in text and "disturbed" not in text


def test_pprof_has_the_usual_names_and_labels(attune):
    path = export(heap().write(attune), "pprof")
    assert "Type: alloc_space" in pprof(path, "-top")
    for index, total in ("inuse_space", "3MB"), ("alloc_objects", "1003"), ("cpu", "200ms"):
        assert f"of {total} total" in pprof(path, "-top", f"-sample_index={index}")
    path = export(io().write(attune), "pprof")
    assert "for 400ms," in pprof(path, "-top", "-tagfocus=file=in.txt")
    path = export(accesses().write(attune), "pprof")
    assert "for 300ms," in pprof(path, "-top", "-tagfocus=memory_object=make_big")


def test_stacks_are_exported_by_any_metric(attune):
    result = heap().write(attune)
    folded = export(result, "folded", "-metric", "LiveAtExit").read_text()
    assert folded == f"main;setup;leaky {3 * MB}\n"
    assert speedscope_stacks(export(result, "speedscope"))["main", "churny"] == 64 * MB


def test_sqlite_has_operations_and_accesses(attune):
    by_file = """SELECT name, sum(bytes), sum(duration_ns), sum(count) FROM operations
        JOIN open_files ON id = open_file_id WHERE open_files.kind = 'file' GROUP BY name"""
    path = export(io().write(attune), "sqlite")
    assert query(path, by_file) == [
        ("/tmp/a/in.txt", 8 * KB, 400_000_000, 1),
        ("/tmp/a/out.txt", MB, 100_000_000, 5),
    ]
    assert query(path, "SELECT name, unit FROM topics") == [("sda Read", "bytes/s")]
    assert query(path, "PRAGMA foreign_key_check") == []
    path = export(accesses().write(attune), "sqlite")
    by_object = """SELECT sum(memory_time_ns), offset FROM accesses
        JOIN memory_objects ON id = memory_object_id WHERE name GLOB '*make_big*'"""
    assert query(path, by_object) == [(300_000_000, 64)]


def test_perfetto_has_the_units_of_gauges(attune):
    trace = heap().gauge("Disks", "sda Read", MB, IN_BYTES_PER_S)
    packets = Message(export(trace.write(attune), "perfetto").read_bytes()).parts(1)
    units = {
        track.one(2): counter.one(3) or counter.one(6)
        for packet in packets
        for track in packet.parts(60)
        for counter in track.parts(8)
    }
    assert units == {b"Resident Size": 3, b"Heap": 3, b"sda Read": b"B/s"}
