"""Every question of the GUI, without a browser: its numbers, and what odd parameters do to it.

For a longer hunt, set ATTUNE_QUESTION_COUNT, and ATTUNE_BUILD to a build with sanitizers."""

import math
import os
import random
import re
import shutil
from collections import Counter

import perf_data as data
import pytest
from gui_server import Server
from harness import TESTS
from odd_questions import PARAMETERS, Asker
from timed_traces import FRAME, LEVEL, MARK, TOTAL, Annotated
from traces import MS, Trace, result_from_text

QUESTION_COUNT = int(os.environ.get("ATTUNE_QUESTION_COUNT", 2000))
FUNCTIONS = ["load:1", "solve:2", "solve:3+dot:9", "walk:4", "walk:5", "libc!memcpy", "[Kernel]"]


@pytest.fixture
def server(attune):
    server = Server(attune)
    yield server
    assert "runtime error" not in server.end()


def tangle(seed, has_waits=True):
    """Two threads in random stacks, with locks, tasks, frames and counters."""
    trace, generator = Annotated(), random.Random(seed)
    if has_waits:
        trace.add("property", key="analysis", value="threading").add(
            "property", key="waits", value="hooks"
        )

    def stack():
        return " ".join(["main:7", *generator.choices(FUNCTIONS, k=generator.randrange(5))])

    for _ in range(150):
        thread, milliseconds = generator.choice([1, 2]), generator.randint(1, 9)
        if has_waits and generator.random() < 0.3:
            blame = {"blocker": stack(), "blocker_thread": 3 - thread}
            trace.wait(milliseconds, stack(), generator.choice("ab"), thread=thread, **blame)
        else:
            trace.spend(milliseconds, stack(), thread=thread, cpu=thread)
    trace.task("step", 40, 50).task("update", 10, 265).task("step", 25, 100, thread=2)
    trace.frame("render", 0, 200).frame("render", 200, 260)
    trace.interval(trace.topic(MARK, "", "loaded"), 30, 30, thread=1)
    return trace.readings(LEVEL, "depth", {10: 1, 20: 5, 90: -2})


def garble(trace, seed):
    """Changes numbers in some records, which no checksum then tells from true ones."""
    generator = random.Random(seed)

    def change(match):
        wide = [10**12, 2**63, 2**64 - 1] if match[1].endswith("_ns") else []
        number = generator.choice([0, 1, 2, 3, 50, *wide])
        return f"{match[1]}={number}" if generator.random() < 0.02 else match[0]

    trace.lines = [re.sub(r"(\w+)=\d+", change, line) for line in trace.lines]
    return trace


def write_odd_results(attune):
    for seed in range(3):
        garble(tangle(seed), seed).write(attune)
    tangle(1).write(attune)
    tangle(2, has_waits=False).write(attune, end=False)
    Trace().write(attune)
    result_from_text(attune, "end")
    result_from_text(attune, "sample thread=5 stack=6 weight_ns=1ms event=4\nwait duration_ns=2s")
    wild = Annotated().readings(LEVEL, b"\xff", {1: math.nan, 2: math.inf, 3: -1e308})
    wild.names["odd"] = {"name": b"\xfe;~*"}
    wild.readings(TOTAL, "sum", {1: -1e308, 2: 1e308}).spend(5, "odd " + "walk solve " * 300)
    wild.interval(wild.topic(FRAME, "", ""), 7, 7).write(attune, time_ns=9 * MS)

    events = [data.event(1, data.CYCLES), data.event(2, data.FAULTS)]
    samples = [data.sample(MS * i, 0x1000 + i, number=1 + i % 2) for i in range(9)]
    file = attune.directory / "perf.data"
    file.write_bytes(data.pipe(*events, data.mapping(0, 0x1000, "/absent"), *samples))
    attune.run("import", file, "-r", "imported")

    real = record_loop(attune)
    for name in ("cut", "damaged"):
        trace = shutil.copytree(real.path, attune.directory / name) / "trace"
        whole = trace.read_bytes()
        rest = whole[len(whole) * 2 // 3 + 1 :] if name == "damaged" else b""
        trace.write_bytes(whole[: len(whole) * 2 // 3] + b"\xff" + rest)


def record_loop(attune):
    source = attune.directory / "loop.c"
    source.write_text(
        "#include <time.h>\n"
        "int main(void) {\n"
        "    while (clock() < 100000)\n"
        "        for (volatile int i = 0; i < 99999; i++);\n"
        "}\n"
    )
    attune.uses_perf_events = False  # either way of sampling will do
    return attune.collect(attune.build(source))


def test_odd_questions_are_answered_and_the_past_changes_no_answer(attune, server):
    table = (TESTS.parent / "src/view/question.c").read_text()
    assert set(re.findall(r'{"([a-z-]+)", answer_', table)) == set(PARAMETERS)
    write_odd_results(attune)
    asker, answered, kept = Asker(server, seed=1), Counter(), []
    for turn in range(QUESTION_COUNT):
        question, pairs = asker.next()
        answer = asker.ask(question, pairs)
        assert answer is not None, (question, pairs)
        answered[question] += "error" not in answer
        if turn % 4 == 0:
            kept.append((question, pairs, answer))
    assert min(answered.values()) > 0, answered
    random.Random(1).shuffle(kept)
    for question, pairs, answer in kept:
        assert server.ask(question, *pairs) == answer, (question, pairs)


def test_a_baseline_that_is_recorded_anew_is_compared_anew(attune, server):
    """All of these runs have one size, one length and the same functions."""
    name, baseline = Trace().spend(9, "main").write(attune).path.name, attune.directory / "baseline"
    for milliseconds in range(11, 19):
        shutil.rmtree(baseline, ignore_errors=True)
        Trace().spend(milliseconds, "main").write(attune, time_ns=50 * MS).path.rename(baseline)
        grid, flame = (server.ask(view, r=name, baseline="baseline") for view in ("grid", "flame"))
        column = next(column for column in grid["columns"] if column["kind"] == "baseline")
        assert column["total"] == flame["sides"][1]["total"][0] == milliseconds / 1000


@pytest.mark.parametrize("condition", ["function!=walk", "thread-id=100", "function-stack=solve"])
@pytest.mark.parametrize("grouping", ["function", "thread", "task", "sync-object", "state"])
def test_a_filter_that_keeps_most_samples_gives_the_numbers_of_the_command_line(
    attune, server, condition, grouping
):
    result = tangle(4).write(attune)
    scope = {"r": result.path.name, "filter": condition}
    grid = server.ask("grid", ("group-by", grouping), **scope)
    rows = result.rows("hotspots", "-group-by", grouping, "-filter", condition)
    title = grid["columns"][0]["title"]
    expected = sorted(float(row[title]) for row in rows)
    assert sorted(row["cells"][0] for row in grid["rows"]) == pytest.approx(expected, abs=1e-6)
    flame = server.ask("flame", metric=title, **scope)
    assert flame["sides"][0]["total"][0] == pytest.approx(sum(expected), abs=1e-5)
