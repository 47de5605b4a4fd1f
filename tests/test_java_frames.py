"""Java methods and lines in stacks, on each JDK that is at hand."""

import contextlib
import functools
import os
import re
import shutil
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from conftest import open_directory
from harness import TESTS, WORKLOADS, Result, extra, need, run, share_tolerance

PROJECT = TESTS / "programs/java"
SOURCES = PROJECT / "src/main/java/demo"
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
NOTE = "charged to the next call or safepoint"


@pytest.fixture(scope="module")
def project():
    """A project in Maven's layout, built into target/classes."""
    need("javac")
    path = open_directory()
    shutil.copytree(PROJECT / "src", path / "src")
    sources = [*path.glob("src/**/*.java"), WORKLOADS / "Mixed.java"]
    run("javac", "-Xlint:all", "-Werror", "--release", 17, "-d", path / "target/classes", *sources)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def java(project):
    def command(*arguments, jdk="system"):
        program = "java" if jdk == "system" else extra(f"{jdk}/lib/jvm/bin/java")
        return [program, "-cp", project / "target/classes", *arguments]

    return command


def assert_mixed(result):
    stacks, truth = result.stacks(), result.truth
    times = {name: stacks.time("JavaMain", "Mixed.main", f"Mixed.{name}") for name in truth}
    for name, seconds in truth.items():
        share = times[name] / sum(times.values())
        assert share == pytest.approx(seconds / sum(truth.values()), abs=0.03)
    assert sum(times.values()) == pytest.approx(sum(truth.values()), rel=0.15)
    in_zlib = stacks.time("deflate")
    assert in_zlib > 0.7 * times["viaJni"]
    assert stacks.time("Mixed.viaJni", "java.util.zip.Deflater.deflate", "deflate") == in_zlib
    main = ["-filter", "thread=main"]
    cut = result.times("function", *main, "-filter", "function-stack=[Truncated]")
    assert cut.total() < 0.02 * result.times("function", *main).total()
    lines = result.report("summary").partition("Top Lines with Their Native Calls")[2]
    seconds = re.search(r"Deflater\.java:\d+ +java\.util\.zip\.Deflater\.deflate +([\d.]+)s", lines)
    assert float(seconds[1]) >= in_zlib - 0.001, "a native method's time is its caller's line's"


def test_a_script_starts_java_and_native_code_stands_under_its_caller(user_attune, java):
    result = user_attune.collect("sh", "-c", '"$@"; echo "$JAVA_TOOL_OPTIONS"', "-", *java("Mixed"))
    assert_mixed(result)
    assert result.done.stdout.splitlines()[2] == os.environ.get("JAVA_TOOL_OPTIONS", "")
    assert NOTE not in result.done.stderr


def test_java_is_walked_without_perf_events(timer_attune, java):
    assert_mixed(timer_attune.collect(*java("Mixed")))


@pytest.mark.skipif(KERNEL < (5, 14), reason="needs Linux 5.14")
def test_the_vm_starts_with_whole_stacks_despite_untouched_pages(user_attune, java):
    result = user_attune.collect(*java("-version"), options=["-knob", "sampling-interval=0.25"])
    stacks = result.stacks()
    if not stacks.time("Threads::create_vm"):
        pytest.skip("needs a libjvm.so with symbols")
    assert stacks.time("JavaMain", "init_globals") > 0.95 * stacks.time("init_globals")


@pytest.mark.parametrize("way", ["user", "timer"])
def test_the_wait_at_exit_is_not_the_programs(request, java, way):
    result = request.getfixturevalue(f"{way}_attune").collect(
        *java("-version"), analysis="threading"
    )
    objects = {row["Sync Object"] for row in result.rows("hotspots", "-group-by", "sync-object")}
    assert "Sleep nanosleep" not in objects
    assert "Attune at exit" in objects
    assert "Attune at exit" not in result.report("summary")


@functools.cache
def lines_marked(mark):
    lines = (SOURCES / "Inlined.java").read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}")]


@pytest.mark.parametrize("jdk", ["system", "openjdk21"])
def test_inlined_methods_and_their_lines_get_their_shares(attune, java, jdk):
    only_c2 = ["-XX:-TieredCompilation", "-Xbatch"]  # C1 describes few of its instructions
    result = attune.collect(*java(*only_c2, "demo.Inlined", 8000, jdk=jdk))
    stacks = result.stacks()
    total = stacks.time("demo.Inlined.loop")
    tolerance = share_tolerance(0.25, total * 1000) + 0.03
    for name, share in ("light", 0.25), ("heavy", 0.75):
        seconds = stacks.time("demo.Inlined.main", "demo.Inlined.loop", f"demo.Inlined.{name}")
        assert seconds / total == pytest.approx(share, abs=tolerance)
    rows = result.rows("hotspots", "-source-object", "source-file=Inlined.java")
    by_line = {int(row["Source Line"]): row for row in rows}
    for mark in "light", "heavy":
        for line in lines_marked(mark):
            assert by_line[line]["Source"].endswith(f"// {mark}")
            assert float(by_line[line]["CPU Time:Self"]) / total == pytest.approx(
                0.25, abs=tolerance
            )
    options = ["-source-object", "function=demo.Inlined.heavy", "-group-by", "address"]
    assert "imul" in result.report("hotspots", *options)


def test_a_lambda_that_is_inlined_into_its_hidden_class_keeps_its_line(attune, java):
    flags = ["-Xbatch", "-XX:-TieredCompilation", "-XX:CompileCommand=dontinline,*::applyAsLong"]
    summary = attune.collect(*java(*flags, "demo.Lambda")).report("summary")
    first_row = summary.partition("Top Lines with Their Native Calls")[2].splitlines()[3]
    assert first_row.split()[:2] == ["Lambda.java:8", "demo.Lambda.lambda$main$0"]


CALLS = {
    "main": {"run"},
    "run": {"byInterface", "byClass", "$$Lambda.applyAsLong"},
    "byInterface": {"$A.take", "$B.take", "$C.take"},
    "byClass": {"$A.turn", "$B.turn", "$C.turn"},
    "$A.take": {"leaf"},
    "$A.turn": {"leaf"},
    "$B.take": {"recurse"},
    "$B.turn": {"many"},
    "$C.take": {"copy"},
    "$C.turn": {"guarded"},
    "recurse": {"recurse"},
    "guarded": {"fail"},
    "$$Lambda.applyAsLong": {"lambda$static"},
    "lambda$static": {"locked"},
    "$$Lambda.run": {"lambda$main"},
    "lambda$main": {"run"},
}


def short_name(frame):
    return re.sub(r"\$\d+$", "", frame.removeprefix("demo.Calls").removeprefix("."))


@pytest.mark.parametrize(
    ("jdk", "rounds", "options"),
    [
        ("system", 200, ["-Xint"]),
        ("system", 1000, ["-XX:-Inline", "-XX:TieredStopAtLevel=3", "-XX:+UseG1GC"]),
        ("openjdk21", 1500, ["-XX:-Inline", "-XX:+UseZGC", "-XX:+ZGenerational"]),
        # Calls then pass between the interpreter and compiled code all the time.
        ("openjdk21", 600, ["-XX:CompileCommand=exclude,demo.Calls$*::t*", "-XX:-Inline"]),
        ("openjdk21", 1000, ["-XX:-Inline", "virtual"]),
    ],
)
def test_every_caller_is_one_that_the_program_has(attune, java, jdk, rounds, options):
    flags = [option for option in options if option != "virtual"]
    command = java(*flags, "demo.Calls", rounds, *options[len(flags) :], jdk=jdk)
    result = attune.collect(*command, options=["-knob", "sampling-interval=0.25"])
    stacks = result.stacks()
    own = Counter({s: t for s, t in stacks.items() if any("demo.Calls" in f for f in s)})
    edges = {
        (short_name(caller), short_name(callee))
        for stack in own
        if "demo.Calls.<clinit>" not in stack
        for caller, callee in pairwise(stack)
        if caller.startswith("demo.Calls") and callee.startswith("demo.Calls")
    }
    assert {(a, b) for a, b in edges if b not in CALLS.get(a, ())} == set()
    assert len(edges) >= 8
    root = "demo.Calls.run" if "virtual" in options else "JavaMain"
    assert (
        sum(t for s, t in own.items() if root in s)
        > (0.5 if "virtual" in options else 0.97) * own.total()
    )
    if options == ["-Xint"]:
        names = {row["Function (Full)"] for row in result.rows()}
        assert {"demo.Calls.leaf(int)", "demo.Calls.leaf(long)"} <= names
        rows = result.rows("hotspots", "-source-object", "function=demo.Calls.copy")
        hot = [row["Source"].strip() for row in rows if float(row["CPU Time:Total"] or 0) > 0]
        assert "long[] to = new long[FROM.length];" in hot


@contextlib.contextmanager
def running(*command):
    """The pid of a JVM, once it has compiled the loop of Inlined."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as target:
        try:
            next(line for line in target.stdout if "Inlined::loop" in line)
            yield target.pid
        finally:
            target.kill()


def attach(attune, *command):
    path = attune.new_result_path()
    with running(*attune.prefix, *command) as pid:
        done = attune.run("collect", "hotspots", "-r", path, "-target-pid", pid, "-duration", 0.4)
    return Result(attune, path, done)


ENDLESS = ["-XX:+PrintCompilation", "-XX:-UsePerfData", "demo.Inlined", 2_000_000]


def test_attaching_names_methods_and_says_that_lines_are_coarse(user_attune, java):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and scope.read_text().strip() != "0":
        pytest.skip("needs the right to read another process's memory")
    result = attach(user_attune, *java(*ENDLESS))
    stacks = result.stacks()
    assert stacks.time("JavaMain", "demo.Inlined.main", "demo.Inlined.loop") > 0
    assert stacks.share("[Truncated]") < 0.05
    assert NOTE in result.done.stderr


def test_a_jvm_that_was_not_launched_is_not_written_to(root_attune, java):
    program = root_attune.directory / f"java{os.getpid()}"
    program.symlink_to(shutil.which("java"))
    options = ["-analyze-system", "-strategy", f":notrace:notrace,{program.name}:trace:trace"]
    with running(program, *java(*ENDLESS)[1:]):
        result = root_attune.collect("sleep", 0.3, options=options)
    assert result.stacks().time("demo.Inlined.loop") > 0
    assert NOTE in result.done.stderr


def test_memory_that_may_not_be_read_gives_a_note_and_no_java_frames(user_attune, java):
    user_attune.wrapper = [user_attune.build("programs/no_memory_reads.c")]
    result = user_attune.collect(*java("demo.Inlined", 1000))
    assert "have no Java methods, as its memory may not be read" in result.done.stderr
    assert not any("demo." in frame for stack in result.stacks() for frame in stack)


def test_a_flag_that_the_user_turned_off_stays_off(attune, java):
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:-DebugNonSafepoints"]
    assert NOTE in attune.collect(*java(*flags, "demo.Inlined", 3000)).done.stderr


def test_an_unknown_version_gives_a_note_and_no_java_frames(attune, java):
    library = attune.build("programs/java/future_version.c", flags=["-shared", "-fPIC"])
    result = attune.collect(*java(f"-agentpath:{library}", "demo.Inlined", 1000))
    assert "does not know the structures of this JVM (version 99)" in result.done.stderr
    assert not any("demo." in frame for stack in result.stacks() for frame in stack)
