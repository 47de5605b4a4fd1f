"""Java's thread names, waits and GC pauses, against what the programs and the JVM's log say."""

import re
import subprocess
from collections import Counter

import pytest
from harness import TESTS, Result, extra, need, run
from traces import MS, Trace, result_from_text

ROUNDS = 6
WAITER = "the waiter, renamed by another: é世😀"
# What each holder makes the waiter wait for, and where.
WAITS = {
    "holdLong": ("Monitor Waits$Account", "Waits.deposit"),
    "holdBriefly": ("Monitor Waits$Account", "Waits.deposit"),
    "holdClass": ("Monitor Waits.class", "Waits.useClass"),
    "holdLock": ("ReentrantLock used in Waits.useLock at Waits.java:", "Waits.useLock"),
    "post": ("Object.wait Waits$Mailbox", "Waits.receive"),
}
TOPIC_GC_PAUSE, IS_ESTIMATE = 6, 4


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    need("javac")
    path = tmp_path_factory.mktemp("classes")
    sources = [TESTS / "programs" / "java" / f"{name}.java" for name in ("Waits", "Garbage")]
    run(
        "javac",
        "-J-XX:TieredStopAtLevel=1",
        "--release",
        17,
        "-Xlint:all",
        "-Werror",
        "-d",
        path,
        *sources,
    )
    return path


def java(attune, classes, version, *arguments):
    program = "java" if version == 17 else extra("openjdk21/bin/java")
    for file in classes.iterdir():
        (attune.directory / file.name).write_bytes(file.read_bytes())
    return [program, "-Xmx96m", "-cp", attune.directory, *arguments]


def attune_for(request, way):
    return request.getfixturevalue("attune" if way == "own" else f"{way}_attune")


def thread_names(result):
    return {label.rpartition(" (TID")[0] for label in result.times("thread")}


def wait_rows(result):
    return result.rows(
        "hotspots",
        "-group-by",
        "sync-object,blocker,function",
        "-filter",
        "thread=" + waiter_label(result),
    )


def waiter_label(result):
    [label] = [label for label in result.times("thread") if label.startswith(WAITER + " (")]
    return label


@pytest.mark.parametrize(
    ("way", "version", "flags"),
    [
        ("user", 17, []),
        ("timer", 17, ["-XX:+UseSerialGC"]),
        ("own", 21, ["-XX:+UseZGC", "-XX:+ZGenerational"]),
    ],
)
def test_waits_have_their_object_waiter_and_holder(request, classes, way, version, flags):
    attune = attune_for(request, way)
    command = java(attune, classes, version, *flags, "Waits", ROUNDS)
    result = attune.collect("sh", "-c", '"$@"; exit $?', "sh", *command, analysis="threading")
    rows = wait_rows(result)
    for holder, (label, waiter) in WAITS.items():
        [row] = [
            row
            for row in rows
            if (row["Blocker"], row["Function"]) == (f"Waits.{holder}", waiter)
            and row["Sync Object"].startswith(label)
        ]
        # On a crowded machine the program's own figure holds its waits for a CPU too.
        assert 0.7 * result.truth[holder] < float(row["Wait Time"]) <= result.truth[holder] + 0.002
        assert ROUNDS - 1 <= int(row["Wait Count"]) <= ROUNDS + 2
    assert {"main", "Reference Handler", "Monitor Deflation Thread", "VM Thread"} <= thread_names(
        result
    )
    summary = result.report("summary")
    assert "JVM Idle" not in summary
    assert "Condition Variable" not in summary
    assert re.search(r"^Monitor Waits\$Account .* Waits\.holdLong", summary, re.MULTILINE)
    critical = Counter()
    for row in result.rows("critical-path", "-group-by", "sync-object"):
        critical[row["Sync Object"]] += float(row["Critical Time"])
    assert critical["JVM Idle"] < critical["Sleep"]


@pytest.mark.parametrize("way", ["own", "timer"])
def test_an_attached_jvm_has_names_and_monitors(request, classes, way):
    attune = attune_for(request, way)
    command = [*attune.prefix, *java(attune, classes, 17, "-XX:-UsePerfData", "Waits", 1000)]
    with subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.PIPE, cwd=attune.directory
    ) as target:
        try:
            assert target.stdout.readline() == b"ready\n"
            path = attune.new_result_path()
            done = attune.run(
                "collect", "threading", "-r", path, "-target-pid", target.pid, "-duration", 1
            )
            assert target.poll() is None
        finally:
            target.kill()
    assert "GC pauses are unavailable, as its counters are off" in done.stderr
    result = Result(attune, path)
    assert {"main", WAITER} <= thread_names(result)
    for label, waiter in WAITS.values():
        rows = result.rows(
            "hotspots", "-group-by", "sync-object", "-filter", f"function-stack={waiter}"
        )
        assert max(rows, key=lambda row: float(row["Wait Time"]))["Sync Object"].startswith(label)


@pytest.mark.parametrize(
    ("way", "version", "collector"),
    [("user", 17, "G1"), ("timer", 17, "Parallel"), ("own", 21, "Serial"), ("user", 17, "Z")],
)
def test_pauses_are_those_of_the_log(request, classes, way, version, collector):
    attune = attune_for(request, way)
    flags = [f"-XX:+Use{collector}GC", "-Xlog:gc,gc+phases,safepoint:file=gc.log"]
    result = attune.collect(*java(attune, classes, version, *flags, "Garbage", 8))
    assert result.done.stdout.startswith("done\n")
    assert "the maker of all the garbage" in thread_names(result)
    log = (attune.directory / "gc.log").read_text()
    logged = [float(ms) / 1e3 for ms in re.findall(r" Pause .* ([\d.]+)ms$", log, re.MULTILINE)]
    stopped = [int(ns) / 1e9 for ns in re.findall(r"Total: (\d+) ns", log)]
    summary = result.summary()
    assert int(summary["GC Pause Count"]) == len(logged) > 1
    # The counters and the log time a pause from slightly different places inside its safepoint.
    assert 0.7 * sum(logged) - 0.005 < float(summary["GC Pause Time"]) <= sum(stopped)
    assert float(summary["Longest GC Pause"]) <= max(stopped) + 1e-6
    in_bins = sum(float(row["GC Pause Time"]) for row in result.rows("timeline"))
    assert in_bins == pytest.approx(float(summary["GC Pause Time"]), abs=1e-4)


def test_pauses_are_added_up_cut_and_filtered(attune):
    trace = Trace()
    trace.add("process", id=2, pid=200, name="other").add(
        "thread", id=2, process=2, tid=200, name="other"
    )
    trace.add("topic", id=1, kind=TOPIC_GC_PAUSE, domain="Java", name="young")
    trace.add("topic", id=2, kind=TOPIC_GC_PAUSE, domain="Java", name="full")
    for topic, process, end_ms, length_ms, flags in [
        (1, 1, 20, 10, 0),
        (2, 1, 70, 30, 0),
        (1, 2, 95, 5, IS_ESTIMATE),
    ]:
        trace.add(
            "interval",
            topic=topic,
            process=process,
            end_ns=end_ms * MS,
            duration_ns=length_ms * MS,
            flags=flags,
        )
    trace.add("sample", time_ns=MS, thread=1, stack=trace.stack("main"), weight_ns=MS, event=1)
    trace.add("end", time_ns=100 * MS)
    result = result_from_text(attune, "\n".join([*trace.lines, ""]))

    def figures(*options):
        values = {
            row["Metric Name"]: row["Metric Value"] for row in result.rows("summary", *options)
        }
        names = "GC Pause Time", "GC Pause Count", "Longest GC Pause", "Estimated GC Pauses"
        return [float(values.get(name, 0)) for name in names]

    assert figures() == [0.045, 3, 0.03, 1]
    assert figures("-filter", "process=app") == [0.04, 2, 0.03, 0]
    assert figures("-time-filter", "0.015:0.05") == [0.015, 2, 0.03, 0]
    bins = result.rows("timeline", "-report-knob", "bin-count=2")
    assert [float(row["GC Pause Time"]) for row in bins] == [0.02, 0.025]
    attune.run("export", "perfetto", "-r", result.path, "-o", "pauses.pftrace")
    exported = (attune.directory / "pauses.pftrace").read_bytes()
    assert [exported.count(text) for text in (b"GC pauses", b"young", b"full", b"estimated")] == [
        2,
        2,
        1,
        1,
    ]
