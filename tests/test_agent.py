"""The sampler in the target: dormant, for whole stacks, and on CPU timers."""

import os
import re
import shutil

import pytest
from harness import ATTUNE, TESTS, need, run, share_tolerance

WHOLE = ["-knob", "stack-size=0"]
DEEP_JAVA = TESTS / "programs/java/Deep.java"
HABITS = re.findall(r"HABIT\((?!name)(\w+)\)", (TESTS / "programs/awkward.c").read_text())


@pytest.fixture(params=["timers", "whole stacks"])
def collect(request):
    """Collects in each of the two ways that load the sampler. `collect.attune` builds."""
    is_timers = request.param == "timers"
    attune = request.getfixturevalue("timer_attune" if is_timers else "user_attune")

    def collect(*target, **options):
        return attune.collect(*target, options=[] if is_timers else WHOLE, **options)

    collect.attune = attune
    return collect


def plain_run(attune, *command):
    return run(*attune.prefix, *command, cwd=attune.directory, check=False)


def complaints(stderr):
    """What the target and its loader wrote."""
    lines = stderr.split("Elapsed Time:")[0].splitlines()
    return [line for line in lines if not line.startswith(("attune:", " "))]


@pytest.mark.alone
def test_timers_split_time_as_the_program_measured_it(timer_attune):
    result = timer_attune.collect(timer_attune.build("workloads/split.c"))
    truth, stacks, summary = result.truth, result.stacks(), result.summary()
    assert "CPU timers" in result.done.stderr and "cpu-timer" in summary["Collector Type"]
    assert stacks.time() == pytest.approx(truth["cpu"], rel=0.01)
    assert float(summary["Complete Stacks(%)"]) > 99
    for name in ("heavy", "light", "inlined", "caller_a", "caller_b", "in_kernel"):
        share = truth[name] / truth["cpu"]
        tolerance = share_tolerance(share, int(summary["Sample Count"]))
        assert stacks.share("main", name) == pytest.approx(share, abs=tolerance), name


def test_timers_give_each_thread_its_own_time(timer_attune):
    result = timer_attune.collect(timer_attune.build("programs/threads.c"), "sleeper")
    threads = {name.split()[0]: seconds for name, seconds in result.times("thread").items()}
    for name in ("sleeper", "spinner"):
        assert threads[name] == pytest.approx(result.truth[name], rel=0.01), name


def test_timers_follow_short_lived_children_and_exec(timer_attune):
    spin = timer_attune.build("programs/spin.c")
    result = timer_attune.collect(timer_attune.build("programs/children.c"), 60, spin, 8, spin, 8)
    stacks = result.stacks()
    assert stacks.time() == pytest.approx(result.truth["cpu"], rel=0.02)
    assert stacks.time("main", "spin") == pytest.approx(60 * 0.016, rel=0.35)
    assert result.summary()["Total Thread Count"] == "61"


@pytest.mark.alone
def test_timers_cope_with_thousands_of_threads(timer_attune):
    result = timer_attune.collect(timer_attune.build("programs/threads.c"), "many", 3000)
    summary = result.summary()
    assert summary["Total Thread Count"] == "3001"
    assert float(summary["CPU Time"]) == pytest.approx(result.truth["cpu"], rel=0.1)


@pytest.mark.parametrize("who", ["timer", "user", "root"])
def test_stacks_of_any_depth_are_whole_and_right(request, who):
    attune = request.getfixturevalue(f"{who}_attune")
    options = WHOLE if who == "root" else []
    result = attune.collect(attune.build("workloads/deep.c"), 1000, options=options)
    stacks = result.stacks()
    assert float(result.summary()["Complete Stacks(%)"]) >= (95 if who == "user" else 98)
    for stack in stacks:
        for side in ("ping", "pong"):
            if f"{side}_work" in stack and stack[0] != "[Truncated]":
                assert side in stack and stack.count("descend") == 1001
    share = result.truth["ping"] / (result.truth["ping"] + result.truth["pong"])
    ping, pong = stacks.time("ping"), stacks.time("pong")
    tolerance = share_tolerance(share, int(result.summary()["Sample Count"]))
    assert ping / (ping + pong) == pytest.approx(share, abs=tolerance)


@pytest.mark.parametrize("habit", HABITS)
def test_awkward_program_is_sampled_and_sees_no_difference(collect, habit):
    program = collect.attune.build("programs/awkward.c")
    plain = plain_run(collect.attune, program, habit)
    result = collect(program, habit)
    assert (plain.returncode, plain.stdout) == (0, result.done.stdout)
    stacks = result.stacks()
    assert stacks.time("work") > 0.15
    assert stacks.time("[Truncated]", "work") < 0.1


@pytest.mark.parametrize(
    "habit",
    [
        "waits_without_retry",
        "blocked_signals",
        "setuid_and_cancel",
        "forked_worker",
        "timer_thread",
        "threads_in_turn",
        "sandbox_by_prctl",
    ],
)
def test_thread_with_a_deep_stack_is_woken_and_sees_no_difference(user_attune, habit):
    program = user_attune.build("programs/awkward.c")
    plain = plain_run(user_attune, program, habit, "deep")
    result = user_attune.collect(program, habit, "deep")
    assert (plain.returncode, plain.stdout) == (0, result.done.stdout)
    stacks = result.stacks()
    assert stacks.time("work") - stacks.time("[Truncated]", "work") > 0.1


def test_dormant_agent_leaves_only_its_mapping_and_variables(attune):
    script = "env -i env; ls /proc/self/fd; grep -o 'attune[-a-z]*[. ]' /proc/self/maps | uniq"
    plain = plain_run(attune, "sh", "-c", script).stdout.split()
    carried = attune.collect("sh", "-c", script).done.stdout.split()
    assert [word for word in carried if word not in plain] == ["attune-sampler."]
    assert attune.collect("sh", "-c", script, options=["-no-agent"]).done.stdout.split() == plain


def test_deep_stack_stays_cut_without_the_agent_or_with_a_smaller_copy(attune):
    program = attune.build("programs/awkward.c")
    for options in (["-no-agent"], ["-knob", "stack-size=8192"]):
        stacks = attune.collect(program, "c11_thread", "deep", options=options).stacks()
        assert stacks.time("[Truncated]", "work") == stacks.time("work") > 0.15


def test_program_with_its_own_options_for_asan_starts(attune):
    source = attune.directory / "own.c"
    source.write_text('char *__asan_default_options(void) { return ""; } int main(void) {}')
    program = attune.directory / "own"
    built = run("gcc", "-fsanitize=address", source, "-o", program, check=False)
    if built.returncode != 0 or plain_run(attune, program).returncode != 0:
        pytest.skip("needs a working gcc -fsanitize=address")
    assert complaints(attune.collect(program).done.stderr) == []


def test_deep_java_stacks_are_whole_under_timers_and_perf_events(user_attune):
    need("java", "javac")
    run("javac", "-Xlint:all", "-Werror", "-d", ".", DEEP_JAVA, cwd=user_attune.directory)
    refusal = user_attune.build("workloads/no_perf_events.c")
    for user_attune.wrapper in ([], [refusal]):
        result = user_attune.collect("java", "Deep")
        assert result.done.stdout == "overflowed\n"
        stacks = result.stacks()
        whole = [stack for stack in stacks if "Deep.work" in stack and stack[0] != "[Truncated]"]
        assert all("Deep.main" in stack for stack in whole)
        deepest_s = sum(stacks[stack] for stack in whole if stack.count("Deep.down") == 3001)
        assert deepest_s > 0.7 * stacks.time("Deep.work") > 0


def test_time_before_an_exec_in_a_thread_counts_once(timer_attune):
    result = timer_attune.collect(timer_attune.build("programs/awkward.c"), "exec_in_thread")
    assert result.stacks().time("[Unsampled]") < 0.15


def test_program_goes_on_when_a_walk_outlasts_the_interval(user_attune):
    source = user_attune.directory / "abyss.c"
    source.write_text(
        "int descend(int n) { volatile int i = 0; if (n) descend(n - 1);"
        " else while (i < 20000000) i++; return i; }\nint main(void) { return descend(50000); }"
    )
    run("gcc", source, "-o", user_attune.directory / "abyss")
    options = [*WHOLE, "-knob", "sampling-interval=0.2"]
    assert user_attune.collect("./abyss", options=options).stacks().time("descend") > 0


def test_advice_names_no_knob_that_cannot_help(timer_attune):
    program = timer_attune.build("programs/spin.c", flags=["-static"])
    said = timer_attune.collect("sh", "-c", f"{program} 30; ./{program.name} 30").done.stderr
    assert "[Unsampled]" in said and "sampling-interval" not in said


def test_libraries_that_take_turns_at_one_address_stay_apart(collect):
    attune = collect.attune
    for name in ("in_a", "in_b"):
        flags = ["-shared", "-fPIC", f"-DSPIN={name}"]
        attune.build("programs/spin.c", flags=flags, output=f"{name}.so")
    result = collect(attune.build("programs/loader.c"), "close", 10, "./in_a.so:60", "./in_b.so:30")
    stacks = result.stacks()
    assert stacks.time("main", "in_a") == pytest.approx(0.6, rel=0.2)
    assert stacks.time("main", "in_b") == pytest.approx(0.3, rel=0.3)


def test_no_deadlock_with_the_loader_malloc_or_exceptions(collect):
    library = collect.attune.build("programs/spin.c", flags=["-shared", "-fPIC"], output="spin.so")
    stacks = collect(collect.attune.build("programs/storm.cpp", compiler="g++"), library).stacks()
    assert stacks.time("__cxa_throw") > 0
    assert stacks.share("[Truncated]") < 0.1


@pytest.mark.parametrize(
    "compiler, sanitizer", [("gcc", "address"), ("gcc", "thread"), ("clang", "address")]
)
def test_sanitized_program_runs_and_is_sampled(collect, compiler, sanitizer):
    attune = collect.attune
    need(compiler)
    empty = attune.directory / "empty.c"
    empty.write_text("int main(void) {}")
    flag = f"-fsanitize={sanitizer}"
    built = run(compiler, flag, empty, "-o", attune.directory / "empty", check=False)
    if built.returncode != 0 or plain_run(attune, "./empty").returncode != 0:
        pytest.skip(f"needs a working {compiler} {flag}")
    program = attune.build("programs/awkward.c", compiler=compiler, flags=[flag])
    result = collect(program, "closed_descriptors")
    assert result.done.stdout == plain_run(attune, program, "closed_descriptors").stdout
    assert complaints(result.done.stderr) == []
    assert result.stacks().time("work") > 0.15


def test_valgrind_has_no_complaint(timer_attune):
    need("valgrind")
    program = timer_attune.build("programs/spin.c")
    done = timer_attune.collect("valgrind", "-q", "--tool=none", program, 100).done
    assert complaints(done.stderr) == []


FOREIGN = {
    "statically linked": ("gcc", ["-static"]),
    "32-bit": ("gcc", ["-m32"]),
    "musl": ("musl-gcc", []),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_program_that_cannot_load_the_sampler_runs_and_is_explained(timer_attune, kind):
    compiler, flags = FOREIGN[kind]
    need(compiler)
    program = timer_attune.directory / "foreign"
    source = ["-I", TESTS / "workloads", TESTS / "programs/spin.c"]
    built = run(compiler, *flags, *source, "-o", program, check=False)
    if built.returncode != 0 or plain_run(timer_attune, program).returncode != 0:
        pytest.skip(f"needs to build and run a program that is {kind}")

    direct = timer_attune.collect(program, 1, "echo", "ran").done
    assert kind in direct.stderr and "perf events can sample it" in direct.stderr
    assert direct.stdout == "ran\n"

    as_child = timer_attune.collect("sh", "-c", f"{program} 300; echo $?")
    assert (as_child.done.stdout, complaints(as_child.done.stderr)) == ("0\n", [])
    assert "cannot sample" in as_child.done.stderr
    assert as_child.stacks().time("[Unsampled]") == pytest.approx(0.3, rel=0.1)


def test_static_program_keeps_the_kernels_stacks_when_whole_ones_are_asked_for(attune):
    program = attune.build("programs/spin.c", flags=["-static"])
    stacks = attune.collect(program, 200, options=WHOLE).stacks()
    assert stacks.time("main", "spin") == pytest.approx(0.2, rel=0.1)


def test_setuid_program_is_explained(timer_attune):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    program = timer_attune.build("programs/spin.c")
    program.chmod(0o4755)
    assert "setuid" in timer_attune.collect(program).done.stderr


def test_child_in_a_root_without_the_sampler_has_no_complaint(root_attune):
    need("unshare")
    if run("unshare", "-m", "true", check=False).returncode != 0:
        pytest.skip("needs to make namespaces")
    script = "mount -t tmpfs none /tmp && exec printenv LD_PRELOAD"
    done = root_attune.collect("unshare", "-m", "sh", "-c", script, options=WHOLE, check=False).done
    assert (done.stdout, complaints(done.stderr)) == ("", [])


def test_users_own_preload_stays_first(collect):
    library = collect.attune.build("programs/spin.c", flags=["-shared", "-fPIC"], output="own.so")
    done = collect("printenv", "LD_PRELOAD", env={**os.environ, "LD_PRELOAD": str(library)}).done
    assert done.stdout.startswith(f"{library}:")


@pytest.mark.parametrize("linking", ["cgo", "pie"])
def test_go_program_runs_and_is_sampled(collect, linking):
    need("go")
    directory = collect.attune.directory
    imports = 'import "C"' if linking == "cgo" else ""
    (directory / "main.go").write_text(
        f"package main\n{imports}\nvar sum int\n//go:noinline\n"
        "func work() { for i := 0; i < 400000000; i++ { sum += i } }\nfunc main() { work() }\n"
    )
    flags = ["-buildmode=pie"] if linking == "pie" else []
    run(shutil.which("go"), "build", *flags, "-o", "program", "main.go", cwd=directory)
    stacks = collect(directory / "program").stacks()
    # Without cgo, Go makes its threads itself, and timers reach only the first.
    assert stacks.share("main.main", "main.work") + stacks.share("[Unsampled]") > 0.8
    assert linking == "pie" or stacks.share("main.main", "main.work") > 0.7


def test_libraries_need_nothing_that_an_old_glibc_lacks():
    """Else a program that brings glibc 2.28 does not start. agent/old_glibc.c has the remedy."""
    need("readelf")
    libraries = list(ATTUNE.parent.glob("agent/libattune-*.so"))
    assert len(libraries) >= 10
    for library in libraries:
        text = run("readelf", "-dVW", library).stdout
        assert set(re.findall(r"\(NEEDED\).*\[(.*)\]", text)) <= {"libc.so.6"}, library.name
        for version in re.findall(r"Name: (GLIBC\S+)", text):
            minor = re.fullmatch(r"GLIBC_2\.(\d+)(\.\d+)?", version)
            assert minor and int(minor[1]) <= 28, (library.name, version)
