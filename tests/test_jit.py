"""Generated code is named from the perf maps and jitdumps of a toy compiler."""

import subprocess
from pathlib import Path

import pytest
from harness import TIMEOUT_S, Result, need, run

NAMESPACES = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount"]


def remove_file(output):
    for line in output.splitlines():
        if line.startswith("file /tmp/"):
            Path(line.split()[1]).unlink()


def collect(attune, *words):
    result = attune.collect(attune.build("programs/jit/toy.c"), *words)
    remove_file(result.done.stdout)
    return result


def check_times(result):
    times = result.times()
    for name, seconds in result.truth.items():
        assert times[name] == pytest.approx(seconds, abs=0.03), times


@pytest.mark.parametrize("words", ["dump", "dump ticks damaged"])
def test_a_jitdump_gives_times_lines_callers_and_code(user_attune, words):
    result = collect(user_attune, *words.split())
    check_times(result)
    stacks = result.stacks()
    assert stacks.time("main", "run", "second") == pytest.approx(stacks.time("second"))
    rows = result.rows("hotspots", "-group-by", "function,source-line")[:2]
    assert [(row["Function"], row["Source Line"]) for row in rows] == [
        ("second", "21"),
        ("first", "11"),
    ]
    assert "dec" in result.report(
        "hotspots", "-source-object", "function=first", "-group-by", "address"
    )
    assert ("is damaged" in result.report("summary")) == ("damaged" in words)


def test_a_map_is_read_by_time_and_its_code_from_memory(user_attune):
    result = collect(user_attune, "map", "damaged")
    check_times(result)
    assert "dec" in result.report(
        "hotspots", "-source-object", "function=second", "-group-by", "address"
    )
    assert "is damaged" in result.report("summary")


@pytest.mark.parametrize("words", ["dump late", "map late apart"])
def test_names_that_are_written_at_exit_get_their_samples(user_attune, words):
    check_times(collect(user_attune, *words.split()))


def test_a_late_map_names_no_address_that_it_tells_of_twice(user_attune):
    times = collect(user_attune, "map", "late").times()
    assert times["first"] == 0
    assert times["second"] == pytest.approx(0.1, abs=0.03)
    assert times["[Unknown]"] == pytest.approx(0.2, abs=0.04)


def test_what_an_earlier_process_left_in_a_map_is_not_used(user_attune):
    result = collect(user_attune, "map", "stale", "apart")
    times = result.times()
    assert times["first"] == 0
    assert times["second"] == pytest.approx(result.truth["second"], abs=0.03)


def test_a_map_of_another_owner_is_not_used(root_attune):
    result = collect(root_attune, "map", "foreign")
    assert not {"first", "second"} & set(result.times())
    assert "belongs to another user" in result.report("summary")


def test_a_map_is_found_in_a_container(user_attune):
    need("unshare")
    if run(*user_attune.prefix, *NAMESPACES, "true", check=False, cwd="/").returncode:
        pytest.skip("needs user, pid and mount namespaces")
    user_attune.build("programs/jit/toy.c")
    script = "mount -t tmpfs none /tmp && exec ./toy map late apart"
    result = user_attune.collect(*NAMESPACES, "sh", "-c", script)
    assert "file /tmp/perf-1.map" in result.done.stdout
    check_times(result)


def test_timers_name_generated_code(timer_attune):
    check_times(collect(timer_attune, "dump"))


def test_on_attach_earlier_entries_count(attune):
    toy = attune.build("programs/jit/toy.c")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    path = attune.new_result_path()
    with subprocess.Popen([toy, "map", "waits"], **pipes) as target:
        told = target.stdout.readline()
        command = attune.command("collect", "hotspots", "-r", path, "-target-pid", target.pid)
        with subprocess.Popen(command, stderr=subprocess.PIPE, **pipes) as collector:
            assert any("Collection started" in line for line in collector.stderr)
            output = target.communicate("\n", TIMEOUT_S)[0]
            collector.communicate(timeout=TIMEOUT_S)
    remove_file(told)
    check_times(Result(attune, path, subprocess.CompletedProcess([], 0, output)))
