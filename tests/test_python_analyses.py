"""Python beyond launched hotspots: its lock, its allocations and I/O, and attaching to it."""

import shutil
from pathlib import Path

import pytest
from attaching import Collection, Target, refuse_perf_events
from harness import TESTS, extra, line_of, run, share_tolerance

SAMPLED = {"small_objects", "in_a_library"}  # which make blocks too small to be sure of a stack


def interpreter(version):
    if version != "system":
        return extra(f"python{version}/bin/python3")
    if not Path("/usr/bin/python3").exists():
        pytest.skip("needs /usr/bin/python3")
    return Path("/usr/bin/python3")


def script(attune, name):
    return shutil.copy(TESTS / "programs/python" / name, attune.directory)


def sums(result, column, *groupings, options=()):
    """The column by the values of those groupings."""
    totals = {}
    for row in result.rows("hotspots", "-group-by", ",".join(groupings), *options):
        key = tuple(row[name.replace("-", " ").title()] for name in groupings)
        totals[key] = totals.get(key, 0) + float(row[column] or 0)
    return totals


@pytest.mark.parametrize("version", ["system", "3.14"])
def test_waits_for_the_gil_are_one_object_with_python_code_on_both_sides(attune, version):
    program = script(attune, "gil.py")
    result = attune.collect(interpreter(version), "-S", program, analysis="threading")
    truth = result.truth
    waits = sums(result, "Wait Time", "sync-object", "function", "blocker")
    victim = {key[2]: time for key, time in waits.items() if key[:2] == ("Python GIL", "brief")}
    assert 0.9 * truth["least"] - 0.02 < sum(victim.values()) < truth["most"] + 0.005
    assert victim["hog"] > 0.6 * sum(victim.values())  # though it lets go in `nap`
    assert not any("Condition" in key[0] or "_PyRuntime" in key[0] for key in waits)
    lock = f"Semaphore used in queue_up at gil.py:{line_of(program, 'with LOCK')}"
    assert waits[lock, "queue_up", "keep"] == pytest.approx(truth["lock"], abs=0.03)


@pytest.mark.parametrize("version", ["system", "3.13"])
def test_waits_with_one_native_stack_keep_their_own_python_frames(attune, version):
    program = script(attune, "naps.py")
    result = attune.collect(interpreter(version), "-S", program, analysis="threading")
    counts = sums(result, "Wait Count", "sync-object", "function")
    # A nap that is preempted before it blocks may be no wait.
    assert 180 <= counts["Sleep", "often"] <= 200 and 90 <= counts["Sleep", "seldom"] <= 100


@pytest.mark.parametrize("version", ["3.10", "3.12", "3.14"])
def test_allocations_agree_with_tracemalloc(attune, version):
    python, program = interpreter(version), script(attune, "memory.py")
    lines = run(python, "-S", program, "trace").stdout.splitlines()
    truth = {line.split()[1]: int(line.split()[2]) for line in lines}
    result = attune.collect(python, "-S", program, analysis="memory-consumption")
    column = "Allocation/Deallocation Delta"
    kept = sums(result, column, "function")
    for name, size in truth.items():  # an arena that counted too would double `small_objects`
        error = 5 * (size * 32768) ** 0.5 if name in SAMPLED else 20_000
        assert kept[(name,)] == pytest.approx(size, rel=0.01, abs=error), name
    by_line = sums(result, column, "function", "source-line")
    for text, size in ("first =", 3e6), ("second =", 1e6):
        assert by_line["two_lines", str(line_of(program, text))] == pytest.approx(size, rel=0.02)


def test_arrays_count_for_the_code_that_asked_numpy(attune):
    python = interpreter("system")
    if run(python, "-c", "import numpy", check=False).returncode:
        pytest.skip("needs NumPy")
    source = "import numpy\ndef make(): return numpy.ones(10**6)\nmake()"
    result = attune.collect(python, "-c", source, analysis="memory-consumption")
    assert sums(result, "Allocation Size", "function")[("make",)] == pytest.approx(8e6, rel=0.02)


@pytest.mark.parametrize("version", ["3.10", "3.13"])
def test_calls_with_one_native_stack_keep_their_own_python_frames(attune, version):
    program = script(attune, "files.py")
    result = attune.collect(interpreter(version), "-S", program, analysis="io")
    written = sums(result, "Bytes Written", "function", "source-line")
    assert {key: size for key, size in written.items() if size} == {
        ("few", str(line_of(program, "* 10)"))): 400 * 10,
        ("many", str(line_of(program, "* 100)"))): 400 * 100,
        ("many", str(line_of(program, "* 1000)"))): 400 * 1000,
        **{(f"made{n:02}", "1"): 4 * 7 for n in range(20)},
    }


def check_attached(attune, start, version):
    program = script(attune, "attached.py")
    target = start(Target, *attune.prefix, interpreter(version), "-SWignore", program, 0.3)
    often = ["-knob", "sampling-interval=0.25"]
    collection = start(Collection, attune, "-target-pid", target.pid, *often)
    target.do("w")
    share = float(target.stdout.readline())
    result = collection.end()
    stacks = result.stacks()
    assert "no Python frames" not in collection.said
    main = {name: stacks.time("work", "alternate", name) for name in ("native", "interpreted")}
    main = {name: time - stacks.time("in_child", name) for name, time in main.items()}
    samples = int(result.summary()["Sample Count"]) / 2
    measured = main["native"] / sum(main.values())
    assert measured == pytest.approx(share, abs=share_tolerance(share, samples) + 0.02)
    assert stacks.time("deflate") == stacks.time("native", "deflate") > 0
    assert stacks.time("in_thread", "native") > 0
    assert stacks.time("work", "in_child", "native") > 0
    lines = sums(result, "CPU Time", "function", "source-line")
    assert ("interpreted", str(line_of(program, "total +="))) in lines


@pytest.mark.parametrize("version", ["3.10", "3.12", "3.13", "3.14"])
def test_attaching_weaves_frames_of_one_moment(attune, start, version):
    check_attached(refuse_perf_events(attune), start, version)


def test_attaching_without_privilege_passes_over_perf_events(user_attune, start):
    refuse_perf_events(user_attune).wrapper = []  # it still skips where ptrace is forbidden
    check_attached(user_attune, start, "system")


def test_waits_of_an_attached_python_have_its_frames(attune, start):
    refuse_perf_events(attune).wrapper = []
    target = start(Target, interpreter("system"), "-S", script(attune, "attached.py"))
    collection = start(Collection, attune, "-target-pid", target.pid, analysis="threading")
    target.do("c")
    own = "-call-stack-mode", "user-only"
    waits = sums(collection.end(), "Wait Time", "sync-object", "function", options=own)
    assert {function for name, function in waits if name == "Python GIL"} & {
        "interpreted",
        "native",
    }
    assert any(function == "compete" and time > 0.03 for (_, function), time in waits.items())


def test_without_the_agent_stacks_are_native_and_a_note_says_so(attune):
    source = "def spin(): sum(range(3 * 10**6))\nspin()"
    result = attune.collect(interpreter("system"), "-c", source, options=["-no-agent"])
    assert "Warning: CPU samples have no Python frames: -no-agent" in result.done.stderr
    stacks = result.stacks()
    assert stacks.time("_PyEval_EvalFrameDefault") > 0 == stacks.time("spin")
