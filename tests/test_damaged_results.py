"""A result that is cut, damaged or unfinished gives what is intact, and says what is not."""

import fcntl
import random
import re

import fuzz_seeds
import pytest
from format_reader import chunk_edges, read_records
from harness import Result
from jobs import Job
from traces import Trace, result_from_text

SECONDS = 6
LISTING = "hotspots", "-source-object", "function=main"


@pytest.fixture
def result(attune):
    """Chunks of definitions and of samples by turns: one second in each of six functions."""
    trace = Trace()
    for second in range(SECONDS):
        trace.spend(1000, f"main f{second}", samples=10).add("flush")
    return trace.write(attune)


def read(result, name="hotspots"):
    done = result.attune.run("report", name, "-format", "csv", "-r", result.path, check=False)
    assert done.returncode in (0, 1), done.stderr
    return done


def function_times(done):
    rows = [line.split("\t") for line in done.stdout.splitlines()[1:]]
    return [(row[0], float(row[1])) for row in rows]


def test_every_prefix_gives_the_seconds_that_it_holds(result):
    trace = result.path / "trace"
    whole, counts = trace.read_bytes(), []
    for size in range(0, len(whole), 23):
        trace.write_bytes(whole[:size])
        done = read(result)
        assert "cut short" in done.stderr or "holds nothing" in done.stderr
        times = function_times(done)
        assert times == [(f"f{second}", 1) for second in range(len(times))]
        counts.append(len(times))
    assert counts == sorted(counts) and set(counts) == set(range(SECONDS + 1))


def cuts(data):
    """At, just before and just after the edge of each chunk, and at some seeded places."""
    sizes = {edge + step for edge in chunk_edges(data) for step in (-1, 0, 1)}
    sizes |= {0, *random.Random(len(data)).sample(range(len(data)), 8)}
    return sorted(size for size in sizes if size < len(data))


def cpu_seconds(path, data):
    """Of the chunks that are whole, by the reader that is written from the manual."""
    if len(data) < 16:
        return 0
    path.write_bytes(data[: max(edge for edge in chunk_edges(data) if edge <= len(data))])
    records = read_records(path)
    return sum(fields["weight_ns"] for kind, fields in records if kind == "sample") / 1e9


def made(attune, maker):
    """A result from one of the writers that there are."""
    path = attune.new_result_path()
    if maker == "collect":
        target = attune.build("workloads/locks.c")
        return attune.collect(target, analysis="threading", options=["-duration=0.6"]).path
    if maker == "job":
        return Job(2).work("main:3", 2, 4).meet().write(path)
    inputs = {"perf": fuzz_seeds.recordings, "stat": fuzz_seeds.counts}[maker](None)
    attune.run("import", "-", "-r", path, input=next(inputs), text=False)
    return path


@pytest.mark.parametrize("maker", ["collect", "perf", "stat", "job"])
def test_a_cut_anywhere_is_told_and_loses_only_what_follows(attune, maker):
    result = Result(attune, made(attune, maker))
    traces = sorted(result.path.glob("rank.*/trace")) or [result.path / "trace"]
    files = {path: path.read_bytes() for path in result.path.rglob("*") if path.is_file()}
    for trace in traces:
        for size in cuts(files[trace]):
            kept = files | {trace: files[trace][:size]}
            for path, data in kept.items():
                path.write_bytes(data)
            done = read(result, "summary")
            if done.returncode:
                assert size < 16 and "holds nothing" in done.stderr and "copy it" in done.stderr
                continue
            assert re.search("cut short|can(not)? be read", done.stderr), (size, done.stderr)
            seconds = sum(cpu_seconds(attune.directory / "copy", kept[path]) for path in traces)
            said = re.search(r"\tCPU Time\t([\d.]+)", done.stdout)
            assert float(said[1] if said else 0) == pytest.approx(seconds, abs=1e-6), size


def test_symbols_that_are_cut_anywhere_are_made_again(recorded):
    """A long source file spreads them over several chunks."""
    symbols, before = recorded.path / "symbols", recorded.report(*LISTING)
    whole = symbols.read_bytes()
    assert len(chunk_edges(whole)) > 2 and "volatile" in before
    for size in cuts(whole)[::2] + chunk_edges(whole)[:-1]:
        symbols.write_bytes(whole[:size])
        done = recorded.attune.run("report", *LISTING, "-r", recorded.path)
        assert done.stdout == before and "looked up again" in done.stderr, size


def test_a_flipped_byte_costs_at_most_its_chunk(result):
    trace = result.path / "trace"
    whole, generator = trace.read_bytes(), random.Random(3)
    for turn, offset in enumerate(range(0, len(whole), 29)):
        damaged = bytearray(whole)
        damaged[offset] ^= 1 << generator.randrange(8)
        trace.write_bytes(damaged)
        done = read(result)
        assert done.returncode == 0 and "damaged" in done.stderr
        times = function_times(done)
        assert sum(seconds for _, seconds in times) >= SECONDS - 1
        assert all(seconds == 1 for name, seconds in times if name != "[Unknown]")
        other = ["summary", "top-down", "callstacks", "gprof-cc"][turn % 4]
        assert "damaged" in read(result, other).stderr


def test_missing_definitions_lose_no_time(attune):
    result = result_from_text(
        attune,
        """
        location id=1 module=9 offset=0x10
        location id=2 offset=99
        stack id=1 location=1
        stack id=2 parent=7 location=2
        stack id=3 parent=3 location=8
        stack id=0 parent=1 location=1
        sample thread=5 stack=1 weight_ns=1ms event=4 cpu=0xffffffff
        sample stack=2 weight_ns=2ms
        sample stack=3 weight_ns=4ms
        sample stack=6 weight_ns=8ms
        sample weight_ns=16ms
        scope id=1 parent=1 function=3
        scope id=2 parent=4 function=3
        place location=1 scope=2 file=6
        end time_ns=1s
        """,
    )
    for grouping in ["function", "module", "thread", "process", "source-line", "core"]:
        assert result.times(grouping) == {"[Unknown]": pytest.approx(0.031)}
    assert result.stacks().time("[Unknown]") == pytest.approx(0.031)
    assert result.summary()["CPU Time"] == "0.031000"


@pytest.fixture
def recorded(attune):
    """A real result, whose binary can still be found."""
    source = attune.directory / "spin.c"
    source.write_text(
        "#include <time.h>\n"
        "int main(void) { while (clock() < 50000) for (volatile int i = 0; i < 99999; i++); }\n"
        f"/* {'.' * 300_000} */\n"
    )
    return attune.collect(attune.build(source))


@pytest.mark.parametrize("harm", ["remove", "empty", "cut", "flip"])
def test_symbols_are_made_again_and_stored(recorded, harm):
    before, symbols = read(recorded), recorded.path / "symbols"
    assert "\nmain\t" in before.stdout
    data = bytearray(symbols.read_bytes())
    symbols.unlink()
    if harm != "remove":
        data[-9] ^= 1
        symbols.write_bytes(data[: {"empty": 0, "cut": len(data) // 2, "flip": None}[harm]])
    after = read(recorded)
    assert after.stdout == before.stdout
    assert ("looked up again" in after.stderr) == (harm != "remove")
    assert symbols.exists() and read(recorded).stderr == ""


def test_symbols_that_lag_behind_the_trace_keep_what_they_know(attune):
    trace = Trace().spend(3, "main").add("flush")
    trace.add("location", id=2, module=1, offset=0x999).add("stack", id=2, location=2)
    result = trace.add("sample", thread=1, stack=2, weight_ns=1_000_000, event=1).write(attune)
    rows = result.rows()
    assert [(row["CPU Time"], row["Module"]) for row in rows] == [
        ("0.003000", "app"),
        ("0.001000", "app"),
    ]
    assert rows[0]["Function"] == "main"


def test_a_result_that_is_being_recorded_is_left_alone(attune):
    result = Trace().spend(1000, "main").write(attune, end=False)
    (result.path / "symbols").unlink()
    with open(result.path / "trace") as trace:
        fcntl.flock(trace, fcntl.LOCK_EX)
        done = read(result)
    assert "still being recorded" in done.stderr and "cut" not in done.stderr
    assert [seconds for _, seconds in function_times(done)] == [1]
    assert not (result.path / "symbols").exists()


def test_a_missing_trace_is_an_error(result):
    (result.path / "trace").unlink()
    done = read(result)
    assert done.returncode == 1 and "is not a result" in done.stderr
