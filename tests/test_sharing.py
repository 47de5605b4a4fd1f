"""False and true sharing: the rules on results written as text, and real threads."""

import os
import random
import re

import pytest
from traces import HEAP, IS_ATOMIC, IS_ESTIMATE, MS, PRECISE_ACCESS, READS, WRITES, Trace

BASE = 0x10000000
UPDATES = READS | WRITES
WATCHED_WRITE, IS_WATCHED, LEVEL_OTHER_CORE = 9, 1 << 7, 5
BLOCK = "make at app.c:3"


class Threads(Trace):
    """Threads 1 and 2, which are sampled each millisecond, and one heap block."""

    def __init__(self, second_process=1):
        super().__init__()
        self.has("analysis", "memory-access").add("process", id=2, pid=200, name="other")
        for thread, process in (2, second_process), (3, 1), (4, 2):
            self.add("thread", id=thread, process=process, tid=99 + thread, name="app")
        self.block = self.memory_object(HEAP, "main:1 make:3")

    def point(self, thread, time_ns, offset, flags, **fields):
        place = {"object": self.block, "address": BASE + offset, "offset": offset, "width": 8}
        self.has("accesses")
        self.add("access", time_ns=time_ns, thread=thread, flags=flags, **{**place, **fields})

    def sample(self, thread, time_ns, offset=None, flags=UPDATES, cpu=None, **fields):
        """Without an offset the thread runs, and touches nothing."""
        stack = self.stack(f"main:2 work{thread}:{10 * thread}")
        usual = {"stack": stack, "weight_ns": MS, "event": 1, "count": 1}
        self.add("sample", time_ns=time_ns, thread=thread, cpu=cpu or thread, **usual)
        if offset is not None:
            self.point(thread, time_ns, offset, flags, **fields)

    def run(self, milliseconds, first=None, second=None, **fields):
        """Each thread has the arguments of its samples, a function of the step that gives them,
        or None if it does not run."""
        for step in range(milliseconds):
            self.time_ns += MS
            for thread, what in (1, first), (2, second):
                if what is not None:
                    arguments = what(step) if callable(what) else what
                    self.sample(thread, self.time_ns - thread * MS // 3, *arguments, **fields)
        return self

    def watch(self, offset, gap_ns=0, cpu=2, **fields):
        """A write of thread 2, which a watchpoint saw."""
        self.operate(WATCHED_WRITE, "main:2 poke:77", thread=2, cpu=cpu + 1, duration_ns=gap_ns)
        self.point(2, self.time_ns, offset, WRITES | IS_WATCHED, **fields)
        return self


def shared_lines(result):
    rows = result.rows("hotspots", "-group-by", "cacheline")
    return {row["Cache Line"]: row["Sharing"] for row in rows if row["Sharing"]}


def findings(result, *options):
    """By its heading, the words of each finding in the summary."""
    paragraphs = (text.partition("\n") for text in result.report("summary", *options).split("\n\n"))
    return {
        head: " ".join(body.replace("|", "").split())
        for head, _, body in paragraphs
        if " Sharing: " in head
    }


def test_false_sharing_has_its_row_its_sides_and_the_verdict(attune):
    trace = Threads().run(100, [0x48, UPDATES | IS_ATOMIC], [0x50, READS]).run(50, [0x80], [0xC0])
    result = trace.write(attune)
    rows = result.rows("hotspots", "-group-by", "cacheline")
    assert [(row["Cache Line"], float(row["Memory Time"]), row["Sharing"]) for row in rows] == [
        (f"{BLOCK}+0x40", 0.2, "False"),
        (f"{BLOCK}+0x80", 0.05, ""),
        (f"{BLOCK}+0xc0", 0.05, ""),
    ]
    text = findings(result)[f"False Sharing: {BLOCK}+0x40"]
    assert "100 0x48 Atomic work1 app.c:10 101 0x50 Read work2 app.c:20" in text
    assert "by sampled addresses alone" in text and "alignas(64)" in text
    verdict = result.summary()["Verdict"]
    assert verdict.startswith("False sharing") and "67% of the CPU time" in verdict
    assert "Sharing: " not in result.report("summary", "-time-filter", "0.11:0.15")


def test_the_summary_says_that_nothing_is_shared_and_if_that_is_for_want_of_cpus(attune):
    for second, is_in_doubt in (8, True), (64, False):
        result = Threads().run(50, [0], [second], cpu=1).write(attune)
        text = " ".join(result.report("summary").replace("|", "").split())
        assert "Shared Cache Lines: none found" in text
        assert (f"take turns at {BLOCK}+0x0" in text) == is_in_doubt


def anywhere(seed, count, stride=8, start=0, flags=UPDATES):
    chance = random.Random(seed)
    return lambda _: [start + stride * chance.randrange(count), flags]


def one_of(seed, *choices):
    chance = random.Random(seed)
    return lambda _: chance.choice(choices)


def in_turns(trace, milliseconds, waiting):
    for _ in range(30):
        trace.run(milliseconds, [0], waiting).run(milliseconds, waiting, [8])
    return trace


def seldom_together(trace):
    for _ in range(8):
        trace.run(2, [0]).run(2, None, [8])
    trace.run(1, [0]).sample(2, trace.time_ns - MS // 3 + 1000, 8)
    return trace.run(2, [0])


def short_turns(trace):
    for _ in range(3):
        in_turns(trace, 1, None).sample(1, trace.time_ns - 2 * MS // 3 + 1000, 0)
    return trace


LOCK = [0], [0], [8, WRITES], [12, READS], [16, READS], [40]
LINES = {
    "the same bytes": ("True", lambda t: t.run(50, [8], [8])),
    "bytes that overlap": ("True", lambda t: t.run(50, [8], [12, READS])),
    "halves of a word": ("False", lambda t: t.run(50, [8], [12], width=4)),
    "a lock and its data": ("True", lambda t: t.run(200, one_of(1, *LOCK), one_of(2, *LOCK))),
    "a stray look": ("False", lambda t: t.run(99, [0], [8]).run(1, [8], [8]).run(99, [0], [8])),
    "a loaded machine": ("False", seldom_together),
    "a reader now and then": (
        "False",
        lambda t: t.run(200, [0], lambda step: [] if step % 30 else [8, READS]),
    ),
    "readers": (None, lambda t: t.run(50, [0, READS], [8, READS])),
    "readers of what was filled": (None, lambda t: t.run(20, [0], []).run(50, *[[0, READS]] * 2)),
    "a hand-over": (None, lambda t: t.run(50, [0], []).run(50, [], [8])),
    "many hand-overs between busy threads": (None, lambda t: in_turns(t, 5, [])),
    "many hand-overs between threads that block": (None, lambda t: in_turns(t, 1, None)),
    "turns that seem to overlap once in a while": (None, short_turns),
    "one CPU": (None, lambda t: t.run(50, [0], [8], cpu=1)),
    "estimates": (None, lambda t: t.run(50, [0, UPDATES | IS_ESTIMATE], [8])),
    "chance in an array": (None, lambda t: t.run(3000, anywhere(1, 2048), anywhere(2, 2048))),
    "halves of an array": (
        None,
        lambda t: t.run(500, anywhere(1, 4096), anywhere(2, 4096, start=8 * 4096)),
    ),
    "padded elements in turn": (
        None,
        lambda t: t.run(500, anywhere(1, 4096, 128), anywhere(2, 4096, 128, 64)),
    ),
    "elements in turn that are read": (
        None,
        lambda t: t.run(500, anywhere(1, 4096, 16, 0, READS), anywhere(2, 4096, 16, 8, READS)),
    ),
}


@pytest.mark.parametrize("case", LINES)
def test_what_is_sharing(attune, case):
    kind, play = LINES[case]
    assert shared_lines(play(Threads()).write(attune)) == ({f"{BLOCK}+0x0": kind} if kind else {})


def test_processes_share_nothing(attune):
    assert not shared_lines(Threads(second_process=2).run(50, [0], [8]).write(attune))


def test_a_line_may_have_both(attune):
    result = Threads().run(200, one_of(1, [0], [0], [16]), one_of(2, [8], [8], [16])).write(attune)
    assert "both for the same bytes" in findings(result)[f"False Sharing: {BLOCK}+0x0"]


def test_a_line_names_all_its_objects(attune):
    trace = Threads()
    other = trace.memory_object(HEAP, "main:1 make:4")
    for _ in range(20):
        trace.run(1, [0], None).sample(2, trace.time_ns, 0, address=BASE + 32, object=other)
    assert shared_lines(trace.write(attune)) == {f"{BLOCK}+0x0, make at app.c:4": "False"}


@pytest.mark.parametrize("period", [16, 24])
def test_elements_that_belong_to_threads_in_turn(attune, period):
    trace = Threads().run(100, anywhere(1, 50000, period), anywhere(2, 50000, period, 8))
    result = trace.write(attune)
    assert len(shared_lines(result)) > 190 and set(shared_lines(result).values()) == {"False"}
    text = findings(result)[f"False Sharing: {BLOCK}"]
    assert f"repeat every {period} bytes" in text and "contiguous" in text
    assert "100 0 Read, Write work1 app.c:10 101 0x8 Read, Write work2 app.c:20" in text


@pytest.mark.parametrize(
    "offset, gap_ns, cpu, kind",
    [(4, 9000, 2, "False"), (0, 9000, 2, "True"), (4, 900_000, 2, "False"), (4, 9000, 1, None)],
)
def test_a_writer_that_only_watchpoints_see(attune, offset, gap_ns, cpu, kind):
    trace = Threads()
    for _ in range(5):
        trace.run(20, [0, READS], width=4).watch(offset, gap_ns, cpu, width=4)
    result = trace.write(attune)
    assert list(shared_lines(result).values()) == ([kind] if kind else [])
    assert sum(float(row["Memory Time"]) for row in result.rows()) == 0.1
    is_rare = gap_ns > 40_000
    for text in findings(result).values():
        assert "and watchpoints" in text and "Write poke app.c:77" in text
        assert ("causes little" in text) == is_rare
    assert ("sharing" in result.summary().get("Verdict", "")) == bool(kind and not is_rare)


def test_loads_from_another_core_need_no_write(attune):
    trace = Threads().has("precise-accesses", "PEBS")
    for step in range(40):
        trace.time_ns += MS
        thread = 1 + step % 2
        trace.operate(PRECISE_ACCESS, "main:2 peek:5", thread=thread)
        trace.point(thread, trace.time_ns, 8 * thread, READS, level=LEVEL_OTHER_CORE)
    assert "another core's cache" in findings(trace.write(attune))[f"False Sharing: {BLOCK}+0x0"]


SCENES = {
    "counters": "False",
    "padded": None,
    "total": "True",
    "table": None,
    "guarded": "True",
    "slots": "False",
    "woven": "False",
    "status": "False",
}


@pytest.mark.alone
@pytest.mark.parametrize("fixture", ["user_attune", "timer_attune"])
def test_real_threads(request, fixture):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    attune = request.getfixturevalue(fixture)
    # At the rate of the kernel's tick, a scene has too few samples for an array.
    scenes = [scene for scene in SCENES if attune.uses_perf_events or scene != "woven"]
    program = attune.build("programs/memory/sharing.c")
    # The scene that needs watchpoints has them first, and for longer.
    result = attune.collect(program, *["status"] * 3, *scenes[:-1], analysis="memory-access")
    lines = shared_lines(result)
    found = {scene: {lines[line] for line in lines if scene in line} for scene in scenes}
    assert all(kinds <= {SCENES[scene]} for scene, kinds in found.items()), found
    together_s = [result.truth.get(scene, 0) for scene in scenes]
    if min(together_s) < 0.2:
        pytest.skip("the machine is so loaded that two threads hardly ever ran at once")
    # Plain stores draw few samples, so their scenes are sometimes missed in a run this short.
    assert all(found[scene] for scene in ("counters", "total", "guarded")), found

    texts = findings(result, "-limit", "20")
    sides = r"0 counters.produced Atomic play_counters sharing.c:\d+ \d+ 0x8 counters.consumed"
    assert re.search(sides, texts["False Sharing: counters+0x0"])
    has_watchpoints = "Watchpoints" not in result.summary()
    assert attune.uses_perf_events or not has_watchpoints
    # Windows are few and short, so it takes a quiet machine for both threads to run in several.
    if has_watchpoints and sum(together_s) + 0.4 > 0.75 * result.truth["elapsed"]:
        assert "and watchpoints" in texts["False Sharing: status+0x0"]
        assert "0x4 status.epoch Write play_status" in texts["False Sharing: status+0x0"]
