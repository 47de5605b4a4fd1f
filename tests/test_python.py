"""Python's frames in the stacks of launched programs."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import NOBODY, TESTS, extra, line_of, need, run, share_tolerance

PROGRAMS = TESTS / "programs" / "python"
SOURCES = TESTS.parent / "src"
SYSTEM = Path("/usr/bin/python3")
VERSIONS = ["3.10", "system", "3.12", "3.13", "3.14"]
TICK_S = 0.004  # what is sampled at the scheduler's ticks has this many seconds to a sample


def python(version):
    return SYSTEM if version == "system" else extra(f"python{version}/bin/python3")


def ask(interpreter, module, expression):
    return run(interpreter, "-c", f"import {module}; print({expression})").stdout.strip()


def profile(attune, program, *arguments, version="system", options=(), **run_options):
    script = shutil.copy(PROGRAMS / program, attune.directory)
    return attune.collect(python(version), script, *arguments, options=options, **run_options)


def least_privileged(request, file):
    """Attune without privilege, unless the checkout, which has that file, is closed to others."""
    is_open = os.geteuid() != 0 or run(*NOBODY, "test", "-r", file, check=False).returncode == 0
    return request.getfixturevalue("user_attune" if is_open else "attune")


def check_shares(result, stacks, interval_s):
    total = sum(result.truth.values())
    measured = sum(stacks.time(name) for name in result.truth)
    assert measured == pytest.approx(total, rel=0.15)
    for name, seconds in result.truth.items():
        tolerance = share_tolerance(seconds / total, total / interval_s)
        assert stacks.time(name) / measured == pytest.approx(seconds / total, abs=tolerance), name


@pytest.mark.parametrize("version", VERSIONS)
def test_layouts_are_those_of_the_headers(attune, version):
    headers = Path(ask(python(version), "sysconfig", "sysconfig.get_path('include')"))
    if not (headers / "Python.h").exists():
        pytest.skip("needs python3-dev")
    flags = ["-O0", "-w", "-I", SOURCES, "-I", headers]
    program = attune.build(PROGRAMS / "layout.c", SOURCES / "runtime/python/layout.c", flags=flags)
    assert run(program).stdout == "checked\n"


@pytest.mark.parametrize("version", ["3.10", "system", "3.14"])
def test_lines_are_those_that_python_gives(attune, version):
    sources = PROGRAMS / "line_tables.c", SOURCES / "runtime/python/code.c"
    program = attune.build(*sources, flags=["-O1", "-I", SOURCES])
    tables = run(python(version), PROGRAMS / "line_tables.py").stdout
    count, wrong_count = map(int, run(program, input=tables).stdout.split())
    assert count > 1000 and wrong_count == 0


def check_shapes(result, interval_s):
    stacks = result.stacks()
    check_shares(result, stacks, interval_s)
    method = next(name for stack in stacks for name in stack if name.endswith("計算"))
    assert method in ("Größe.計算", "計算")  # 3.10 has no qualified names
    for chain in [
        ("<module>", "timed", "generators", "consumer", "producer", "spin"),
        ("coroutines", "task", "awaited", "spin"),
        ("callback", method, "spin"),
        ("recursion", *["dive"] * 2001, "spin"),
        ("timed", "worker", "deflate"),
    ]:
        outer = next(name for name in chain if name in result.truth)
        assert stacks.time(*chain) > 0.7 * stacks.time(outer), chain[:4]
    assert stacks.time(*["dive"] * 2002) == stacks.time("<module>", "worker") == 0
    assert stacks.time("packs", "deflate") > 0 and stacks.time("loops") > 0
    assert stacks.time("loops", "deflate") == 0
    assert float(result.summary()["Complete Stacks(%)"]) >= 98
    return stacks


@pytest.mark.parametrize("version", VERSIONS)
def test_frames_of_every_shape(request, version):
    attune = least_privileged(request, python(version))
    stacks = check_shapes(profile(attune, "shapes.py", 0.06, version=version), 0.001)
    if version != "system":  # which is stripped
        assert stacks.time("callback", "builtin_sorted", "spin") > 0.7 * stacks.time("callback")


def test_frames_without_perf_events(timer_attune):
    check_shapes(profile(timer_attune, "shapes.py", 0.15), TICK_S)


def test_functions_that_alternate_quickly(user_attune):
    result = profile(user_attune, "alternate.py", 0.8)
    stacks = result.stacks()
    check_shares(result, stacks, 0.001)

    def in_zlib(caller):
        return sum(stacks.time(caller, name) for name in ("adler32", "adler32_z"))

    assert in_zlib("native") > 0.8 * stacks.time("native")
    assert in_zlib("interpreted") == 0

    # The interpreter's own functions count for the line that they carry out.
    times = result.times()
    assert times["interpreted"] > 0.8 * stacks.time("interpreted")
    assert result.times("function", "-call-stack-mode", "all")["interpreted"] < times["interpreted"]
    managed = result.times("function", "-call-stack-mode", "managed")
    assert managed["native"] == pytest.approx(stacks.time("native"), abs=0.002)
    line = str(line_of(PROGRAMS / "alternate.py", "zlib.adler32"))
    assert re.search(rf"alternate\.py:{line} +native ", result.done.stdout + result.done.stderr)
    source = result.rows("hotspots", "-source-object", "function=interpreted")
    hottest = max(source, key=lambda row: float(row["CPU Time:Self"] or 0))
    assert hottest["Source"].strip() == "total += i * i"
    own = sum(float(row["CPU Time:Self"] or 0) for row in source)
    assert own == pytest.approx(times["interpreted"], abs=0.002)


def test_kernel_time_stands_under_the_function_that_asked_for_it(any_attune):
    result = profile(any_attune, "kernel.py", 1)
    stacks = result.stacks()
    check_shares(result, stacks, TICK_S)
    kernel = "vfs_read" if any_attune.is_privileged else "[Kernel]"
    much, little = (stacks.time(name, kernel) for name in ("reads_much", "reads_little"))
    if much + little == 0 and any_attune.is_privileged:
        pytest.skip(f"the kernel shows no {kernel}")
    assert much + little > 0.9 * stacks.time(kernel)
    tolerance = share_tolerance(6 / 7, (much + little) / TICK_S)
    assert much / (much + little) == pytest.approx(6 / 7, abs=tolerance)


def test_children_of_multiprocessing(user_attune):
    stacks = profile(user_attune, "children.py").stacks()
    for kind in "fork", "spawn", "forkserver":
        assert stacks.time("BaseProcess.run", kind, "spin") == pytest.approx(0.1, rel=0.3), kind


def test_blas_stands_under_the_line_that_called_it(user_attune):
    if run(SYSTEM, "-c", "import numpy", check=False).returncode != 0:
        pytest.skip("needs python3-numpy")
    result = profile(user_attune, "pipeline.py", env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})
    blas = sum(time for module, time in result.times("module").items() if "blas" in module)
    rows = result.rows("hotspots", "-group-by", "source-line", "-call-stack-mode", "managed")
    assert (rows[0]["Source File"], rows[0]["Source Line"]) == (
        "pipeline.py",
        str(line_of(PROGRAMS / "pipeline.py", "@")),
    )
    assert float(rows[0]["CPU Time"]) > 0.95 * blas > 0.15


def test_a_full_queue_of_signals_does_not_end_the_program(user_attune):
    """The kernel sends SIGIO, which is fatal, in place of a signal that it has no room for."""
    need("prlimit")
    source = """if True:
        import sys, threading
        never = threading.Event()
        for _ in range(int(sys.argv[1])):
            threading.Thread(target=never.wait, daemon=True).start()
        print(sum(range(5 * 10**6)) > 0)"""
    for limit, threads in (1, 0), (150, 160):  # each thread's timer would take a place
        command = "prlimit", f"--sigpending={limit}", SYSTEM, "-S", "-c", source, threads
        done = user_attune.collect(*command).done
        assert done.stdout == "True\n" and (threads or "ulimit -i" in done.stderr)


def test_a_python_that_is_loaded_later(request):
    library = extra("python3.12/lib/libpython3.12.so.1.0")
    attune = least_privileged(request, library)
    script = "import time\ndef hot(): sum(range(20000))\nwhile time.thread_time() < .3: hot()"
    environment = {**os.environ, "PYTHONHOME": str(library.parent.parent)}
    result = attune.collect(attune.build(PROGRAMS / "embeds.c"), library, script, env=environment)
    assert result.stacks().share("main", "<module>", "hot") > 0.6


@pytest.mark.parametrize(
    ("flags", "note"),
    [
        (["-DVERSION=0x036301f0"], "Python 3.99 is not among"),
        (["-DVERSION=0x030d01f0", "-DFREE_THREADED"], "free-threaded"),
        (["-DVERSION=0x030c01f0"], "built otherwise"),
    ],
)
def test_a_python_that_cannot_be_read_gives_native_stacks_and_a_note(request, flags, note):
    attune = request.getfixturevalue("timer_attune" if "built" in note else "user_attune")
    result = attune.collect(attune.build(PROGRAMS / "stranger.c", flags=[*flags, "-rdynamic"]))
    assert "have no Python frames" in result.done.stderr and note in result.done.stderr
    assert result.stacks().share("main", "evaluate") > 0.6


def test_pythons_own_tests_give_the_same_results(user_attune):
    if run(SYSTEM, "-c", "import test.test_signal", check=False).returncode != 0:
        pytest.skip("needs Python's test suite")
    pieces = [
        "test_signal.PosixTests.test_getsignal",
        "test_signal.PosixTests.test_valid_signals",
        "test_signal.PendingSignalsTests.test_pthread_sigmask",
        "test_signal.PendingSignalsTests.test_sigpending",
        "test_signal.WakeupFDTests",
        "test_os.FDInheritanceTests",
        "test_os.ForkTests",
        "test_subprocess.POSIXProcessTestCase.test_restore_signals",
        "test_threading.ThreadTests.test_various_ops_small_stack",
        "test_threading.ThreadTests.test_main_thread_after_fork_from_nonmain_thread",
    ]
    command = [SYSTEM, "-m", "unittest", "-v", *(f"test.{piece}" for piece in pieces)]

    def verdicts(done):
        return re.findall(r"^test_.* \.\.\. .*", done.stderr, re.MULTILINE)

    plain = run(*user_attune.prefix, *command, cwd=user_attune.directory, check=False)
    profiled = user_attune.collect(*command, check=False).done
    assert len(verdicts(plain)) > 15
    assert (verdicts(profiled), profiled.returncode) == (verdicts(plain), plain.returncode)
