"""The verdict, advice, latencies and histogram of `io`, on results with exact answers."""

from summaries import summary_item, summary_table
from traces import Trace

READ, WRITE, OTHER = 4, 5, 6
CALLS = {"read": 1, "write": 2, "stdio write": 4, "sync": 8, "open": 10, "mmap": 14, "unhooked": 15}
PIPE, SOCKET = 3, 4


class Calls(Trace):
    def __init__(self):
        super().__init__()
        self.has("io").add("property", key="analysis", value="io")

    def file(self, name, kind=1, size=0):
        self.define("open_file", name, name=name, kind=kind, size=size)
        return self

    def call(self, milliseconds, function, file, name, size=0, count=1, **fields):
        kind = WRITE if "write" in name else READ if size else OTHER
        fields = {"longest_ns": round(milliseconds * 1e6 / count), **fields}
        frames = f"main {function}"
        return self.transfer(
            milliseconds, frames, file, kind, size, count=count, io_call=CALLS[name], **fields
        )


def issues(result):
    return [item["issue"] for item in summary_item(result, "Verdict").get("items", [])]


def histogram(result, *options):
    bins = summary_item(result, "Latency Histogram", *options)["histogram"]["bins"]
    return {entry["label"]: entry["amount"] for entry in bins if entry["amount"]}


def test_latencies_by_file_and_under_filters(attune):
    trace = Calls().call(2, "load", "/a", "read", 9000, count=1000, longest_ns=2900)
    trace.call(98, "save", "/a", "sync", count=2, longest_ns=49_500_000)
    trace.call(0.0005, "load", "/b", "read", 10).call(0, "main", "[Unhooked]", "unhooked", 832)
    result = trace.write(attune)
    rows = result.rows("hotspots", "-group-by", "file")
    assert [(row["File"], row["Mean Latency"], row["Longest Latency"]) for row in rows] == [
        ("/a", "0.000099800", "0.049500000"),
        ("/b", "0.000000500", "0.000000500"),
        ("[Unhooked]", "", ""),
    ]
    assert histogram(result) == {"under 1 us": 1, "1 us to 3 us": 1000, "30 ms to 100 ms": 2}
    assert histogram(result, "-filter", "file=/b") == {"under 1 us": 1}
    assert histogram(result, "-filter", "function=save") == {"30 ms to 100 ms": 2}
    assert histogram(result, "-time-filter", "0.09:0.100001")["30 ms to 100 ms"] == 2


def test_waiting_for_a_peer_is_no_slow_disk(attune):
    trace = Calls().file("TCP to 127.0.0.1:80", SOCKET).file("pipe:[1]", PIPE)
    trace.call(960, "ask", "TCP to 127.0.0.1:80", "read", 100, count=4)
    trace.call(10, "print", "pipe:[1]", "write", 9_000_000, count=10)
    result = trace.call(30, "load", "/a", "read", 4096).write(attune)
    summary = result.summary()
    assert summary["Verdict"] == (
        "Waiting for the other end of a pipe, socket or terminal took 0.960s, 96% of the elapsed "
        "time, longest in ask on TCP to 127.0.0.1:80. That is no slow disk. All other calls took "
        "0.040s, 4% of the elapsed time."
    )
    parts = [float(summary[name]) for name in ("File Time", "Transfer Time", "Peer Wait Time")]
    assert parts == [0.03, 0.01, 0.96]
    assert [row["File"] for row in summary_table(result, "Top Files")] == ["/a", "pipe:[1]"]
    assert [row["Function"] for row in summary_table(result, "Top Callers")] == ["load", "print"]
    assert [row["Main Caller"] for row in summary_table(result, "Waits for a Peer")] == ["ask"]


def habits(computing_ms):
    trace = Calls().file("/table", size=1 << 20).spend(computing_ms, "main compute", samples=10)
    trace.call(400, "commit", "/db", "sync", count=200)
    trace.call(100, "log", "/log", "stdio write", 400_000, count=20_000)
    trace.call(100, "look_up", "/table", "read", 50 << 20, count=800)
    return trace.call(200, "search", "[Failed Opens]", "open", count=30_000)


def test_costly_habits_get_advice(attune):
    result = habits(200).write(attune)
    assert result.summary()["Verdict"] == (
        "Calls on files took 0.800s, 80% of the elapsed time. The largest part, 0.400s, is sync "
        "calls in commit on /db."
    )
    assert issues(result) == [
        "200 syncs waited 0.400s for the disk, longest in commit",
        "20000 stdio write calls in log moved only 20 B each, mostly on /log",
        "/table has 1.0 MB, and was read 50 times over, mostly by look_up",
        "30000 opens and their closes took 0.200s, longest in search",
    ]
    command = result.summary()["Next Step"].split()
    assert "commit" in attune.run(*command[1:]).stdout


def test_cheap_habits_get_none(attune):
    result = habits(100_000).write(attune)
    assert result.summary()["Verdict"].startswith("I/O is not what takes the time")
    assert issues(result) == []


def test_time_outside_the_timed_calls_keeps_the_verdict_from_clearing_io(attune):
    trace = Calls().spend(100, "main walk", samples=10).call(10, "walk", "/tree", "open")
    trace.time_ns += 890_000_000
    verdict = trace.call(0, "walk", "/tree", "open").write(attune).summary()["Verdict"]
    assert verdict.startswith(
        "The calls that were timed took 0.010s, 1% of the elapsed time. For 0.890s, 89% of the "
        "elapsed time, it neither ran nor was in a timed call."
    )


def test_other_work_of_the_kernel_keeps_the_verdict_from_clearing_io(attune):
    trace = Calls().spend(900, "main walk [Kernel]", samples=10)
    assert trace.call(100, "walk", "/tree", "open").write(attune).summary()["Verdict"] == (
        "The calls that were timed took 0.100s, 10% of the elapsed time. The kernel ran for about "
        "0.800s more, which includes calls that are not timed, such as stat, readdir and unlink."
    )


def test_mapped_files_keep_the_verdict_from_clearing_io(attune):
    trace = Calls().file("/index", size=1 << 30).spend(1000, "main search", samples=10)
    result = trace.call(0.01, "load", "/index", "mmap").write(attune)
    assert result.summary()["Verdict"].startswith("The calls that were timed took")
    assert issues(result)[0].startswith("files of 1.0 GB were mapped")
