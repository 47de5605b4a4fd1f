"""Call counts, against programs whose calls are known, and the levels of collection-detail."""

import subprocess

import pytest
from harness import Result
from traces import Trace

EXACT, ESTIMATED, MINIMUM = "Call Count", "Estimated Call Count", "Minimum Call Count"


def knobs(*settings):
    return [word for setting in settings for word in ("-knob", setting)]


def count(attune, names, *target, options=(), **more):
    return attune.collect(*target, options=[*knobs(f"count-calls={names}"), *options], **more)


def counts(result, *options, column=EXACT, key="Function"):
    rows = result.rows("hotspots", *options)
    return {row[key]: int(row[column]) for row in rows if row.get(column)}


def build(attune, *flags):
    return attune.build("programs/calls/counted.c", flags=flags)


def test_leaf_is_called_forty_times(any_attune):
    result = count(any_attune, "leaf", any_attune.build("workloads/split.c"))
    assert counts(result) == {"leaf": 40}
    assert counts(result, "-group-by", "thread,function") == {"leaf": 40}
    assert "Call Counts" in result.done.stderr
    assert 0 < float(result.summary()["Time Added by Counting Calls"]) < 0.1


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"]])
def test_counts_cross_threads_forks_and_execs(user_attune, flags):
    program = build(user_attune, *flags)
    result = count(user_attune, "one,two,hidden,never", "sh", "-c", f"{program} spread; true")
    assert counts(result) == {"one": 400, "two": 800, "hidden": 402, "never": 0}
    assert counts(result, "-filter", "function=two") == {"two": 800}


@pytest.mark.parametrize("flags", [["-static"], ["-static-pie"]])
def test_a_static_program_is_counted_from_its_start(user_attune, flags):
    assert counts(count(user_attune, "hidden", build(user_attune, *flags))) == {"hidden": 101}


def test_a_program_that_does_not_wait_gets_a_minimum(user_attune):
    result = count(user_attune, "one", "env", "-i", build(user_attune), "twice")
    assert not counts(result)
    assert 100 <= counts(result, column=MINIMUM)["one"] <= 200
    assert "began late" in result.done.stderr


def test_libraries_are_counted_from_their_constructors_until_they_are_replaced(user_attune):
    first, second = (
        user_attune.build(
            "programs/calls/plugin.c", flags=["-shared", "-fPIC", f"-DNAME={name}"], output=name
        )
        for name in ("first", "other")
    )
    result = count(user_attune, "first", build(user_attune), "load", first, second, first)
    assert counts(result) == {"first": 102}


def test_loops_and_split_functions_are_not_counted_twice(user_attune):
    result = count(user_attune, "circle,halved", build(user_attune))
    assert counts(result) == {"circle": 100, "halved": 300}
    assert "its returns are counted" in " ".join(result.done.stderr.split())


def test_inlined_calls_and_selectors_get_a_notice(user_attune):
    result = count(user_attune, "sometimes_inlined,one,strlen", build(user_attune))
    assert counts(result) == {"sometimes_inlined": 100, "one": 100}
    assert "sometimes_inlined is also inlined" in result.done.stderr
    assert "one is also inlined" not in result.done.stderr
    assert "calls of strlen in libc.so.6 cannot be counted" in result.done.stderr


def test_cxx_names(user_attune):
    program = user_attune.build("programs/calls/names.cpp", compiler="g++")
    found = counts(count(user_attune, "area,geo::grow,cloned", program), key="Function (Full)")
    assert sorted(found.values()) == [10, 10, 20, 30]
    result = count(user_attune, "geo::area(double, double)", program)
    assert counts(result) == {"geo::area": 20}


def test_fortran_names(user_attune):
    flags = ["-O0", "-J", user_attune.directory]
    program = user_attune.build("programs/calls/names.f90", compiler="gfortran", flags=flags)
    assert sorted(counts(count(user_attune, "Relax,SMOOTH", program)).values()) == [7, 9]


def test_more_than_four_take_privilege(any_attune):
    names = "never,hidden,one,two,three,circle"
    result = count(any_attune, names, build(any_attune), "spread", check=False)
    if not any_attune.is_privileged:
        assert result.done.returncode != 0 and not result.path.exists()
        assert "takes 6 addresses" in result.done.stderr and "sudo" in result.done.stderr
        return
    if "uprobes" in result.done.stderr:
        pytest.skip("needs uprobes")
    expected = {"never": 0, "hidden": 402, "one": 400, "two": 800, "three": 1200, "circle": 400}
    assert counts(result) == expected
    rows = result.rows("hotspots", "-group-by", "function,thread")
    # A uprobe knows the thread of each call, and the last name is certain to get one.
    found = sorted(row[EXACT] for row in rows if row["Function"] == "circle" and row[EXACT])
    assert found == ["100", "100", "200"]  # the child keeps its id across its exec


def test_an_unknown_name_is_an_error_before_the_run_or_a_warning_after(user_attune):
    program = user_attune.build("workloads/split.c")
    done = count(user_attune, "laef", program, check=False).done
    assert done.returncode != 0 and not done.stdout and "did you mean 'leaf'" in done.stderr
    done = count(user_attune, "thre", "env", build(user_attune)).done
    assert "did you mean 'three'" in done.stderr


def test_attach_and_pause(user_attune):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    path = user_attune.new_result_path()
    with subprocess.Popen([*user_attune.prefix, build(user_attune), "obey"], **pipes) as target:

        def call():
            print(file=target.stdin, flush=True)
            assert target.stdout.readline() == "done\n"

        def command(name):
            user_attune.run("command", "status", "-r", path)  # a round of the collector passes
            user_attune.run("command", name, "-r", path)
            user_attune.run("command", "status", "-r", path)

        target.stdout.readline()
        call()
        words = ["collect", "-r", path, "-target-pid", target.pid, *knobs("count-calls=two")]
        with subprocess.Popen(
            user_attune.command(*words), stderr=subprocess.PIPE, text=True
        ) as collector:
            assert any("started" in line for line in collector.stderr)
            call()
            command("pause")
            call()
            command("resume")
            call()
            target.stdin.close()
            collector.communicate()
    assert counts(Result(user_attune, path)) == {"two": 400}


def test_counts_are_unavailable_without_perf_events(timer_attune):
    result = count(timer_attune, "one", build(timer_attune))
    assert "call counts are unavailable" in result.done.stderr
    assert EXACT not in result.report("hotspots", "-format", "csv")


def test_estimates(user_attune):
    program = user_attune.build("programs/calls/paced.c")
    result = user_attune.collect(program, options=knobs("enable-call-counts=true"))
    estimates = counts(result, column=ESTIMATED)
    assert not counts(result)
    # A hit's cost is known to a half, and is a fifth of a call of `late` at most. `rare` is
    # counted whole in its rounds, and `brisk` comes in bursts, which some 20 rounds sample.
    assert estimates["late"] == pytest.approx(result.truth["late"], rel=0.25)
    assert estimates["rare"] == pytest.approx(result.truth["rare"], rel=0.25)
    assert 1 / 3 < estimates["brisk"] / result.truth["brisk"] < 3
    assert 0 < counts(result, column=MINIMUM)["tiny"] < result.truth["tiny"]
    assert not counts(result, "-time-filter", "0:1", column=ESTIMATED)
    summary = result.summary()
    assert float(summary["Time Added by Counting Calls"]) < 0.05 * float(summary["CPU Time"])


@pytest.mark.parametrize(
    "level, has_stacks, has_waits",
    [("auto", True, False), ("hotspots-sampling", False, False), ("stack-sampling", True, True)],
)
def test_levels_of_detail(user_attune, level, has_stacks, has_waits):
    target = ["sh", "-c", "sleep 0.05; i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"]
    result = user_attune.collect(*target, options=knobs(f"collection-detail={level}"))
    assert result.summary()["Collector Type"].endswith("with stacks") == has_stacks
    assert ("Wait Time" in result.rows("hotspots")[0]) == has_waits


@pytest.mark.parametrize(
    "settings",
    [
        ["collection-detail=hotspots-sampling", "enable-stack-collection=true"],
        ["collection-detail=stack-sampling", "enable-stack-collection=false"],
        ["collection-detail=stack-and-callcount", "enable-call-counts=false"],
        ["count-calls=f", "enable-call-counts=false"],
    ],
)
def test_knobs_that_contradict(attune, settings):
    done = attune.collect("true", options=knobs(*settings), check=False).done
    assert done.returncode != 0 and all(setting in done.stderr for setting in settings)


def test_filters_never_pass_off_a_guess_as_a_count(attune):
    trace = Trace().spend(3000, "main work", samples=30)
    trace.add("counted", id=1, stack=trace.stack("idle"))
    for second, calls, thread in [(1, 10, 1), (2, 20, 1), (3, 40, 0)]:
        stretch = {"end_ns": second * 10**9, "duration_ns": 10**9}
        trace.add("calls", **stretch, counted=1, thread=thread, count=calls)
    result = trace.write(attune)
    assert counts(result) == {"idle": 70}
    assert counts(result, "-time-filter", "1:2") == {"idle": 20}
    assert not counts(result, "-time-filter", "0:1.5")
    assert counts(result, "-time-filter", "0:1.5", column=ESTIMATED) == {"idle": 20}
    assert counts(result, "-time-filter", "0:2", "-filter", "thread-id=100") == {"idle": 30}
    for options in (
        ["-filter", "thread-id=100"],
        ["-filter", "function-stack=main"],
        ["-group-by", "function,cpuid"],
        ["-r", result.path],
    ):
        assert EXACT not in result.report("hotspots", "-format", "csv", *options)
