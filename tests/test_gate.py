"""The regression gate, and the repeated runs that it is for."""

import signal
import subprocess

import pytest
from traces import Trace

STEADY = [1000, 1010, 990, 1005, 995]


def run_of(work_ms, trace=None, samples=100):
    return (trace or Trace()).spend(work_ms, "main work", samples).spend(100, "main rest", 10)


def record(attune, folder, times):
    (attune.directory / folder).mkdir()
    for number, time in enumerate(times):
        run_of(time).write(attune).path.rename(attune.directory / folder / f"r{number:03}hs")


def gate(attune, *options, condition="CPU Time > +5%", sides=("-baseline", "old", "-r", "new")):
    return attune.run("report", "hotspots", *sides, "-fail-if", condition, *options, check=False)


@pytest.mark.parametrize(
    "old, new, status",
    [
        (STEADY, STEADY, 0),
        (STEADY, [1000, 1600, 990, 1400, 1300], 0),
        (STEADY, [time * 1.04 for time in STEADY], 0),
        (STEADY, [time * 1.2 for time in STEADY], 3),
        ([1000, 1600, 990, 1400, 1005], [time * 1.2 for time in STEADY], 3),
        ([1000], [1200], 3),
        ([1000], [1020], 0),
    ],
)
def test_it_fails_on_more_work_and_not_on_disturbed_runs(attune, old, new, status):
    record(attune, "old", old)
    record(attune, "new", new)
    done = gate(attune)
    assert done.returncode == status
    assert f"Verdict: {'FAIL' if status else 'PASS'}" in done.stdout


def test_a_change_within_the_noise_passes_with_a_note(attune):
    record(attune, "old", [800, 1000, 1200])
    record(attune, "new", [900, 1100, 1300])
    done = gate(attune)
    assert done.returncode == 0 and "no more than the runs vary" in done.stdout


@pytest.fixture
def slower(attune):
    """From 1.1 s to 1.32 s, all of it in `work`."""
    record(attune, "old", STEADY)
    record(attune, "new", [time + 220 for time in STEADY])
    return attune


def test_the_verdict_gives_the_change_its_interval_and_its_cause(slower):
    done = gate(slower, "-format", "csv")
    assert "CPU Time changed by +20.0% (+0.220s; 80% interval +19.3% to +20.7%)" in done.stderr
    assert done.stderr.split("Largest Differences")[1].splitlines()[3].split() == (
        "work app 1.000s 1.220s -0.220s +22.0% slower".split()
    )
    assert [line.split("\t")[0] for line in done.stdout.splitlines()] == [
        "Function",
        "work",
        "rest",
    ]


def test_runs_are_named_by_folder_by_pattern_or_one_by_one(slower):
    each = [
        word for n in range(5) for word in ("-baseline", f"old/r00{n}hs", "-r", f"new/r00{n}hs")
    ]
    patterns = ["-baseline", "old/r@@@{at}", "-r", "new/r@@@hs"]
    for sides in each, patterns, each + patterns:
        assert gate(slower, sides=sides).stdout == gate(slower).stdout


@pytest.mark.parametrize(
    "condition, status",
    [
        ("cpu time>+25%", 0),
        ("CPU Time >= 15 %", 3),
        ("CPU Time > +0.2s", 3),
        ("CPU Time > +250ms", 0),
        ("Elapsed Time > +5%", 3),
        ("CPU Time < -5%", 0),
        ("CPU Time < +30%", 3),
        ("Sample Count > +1", 0),
        *[(text, 2) for text in ["CPU Time", "CPU Time >", "CPU Tim > 5%", "CPU Time > +5"]],
        *[(text, 2) for text in ["CPU Time > 2s", "CPU Time > nan%", "> 5%", "CPU Time > 5% x"]],
    ],
)
def test_conditions(slower, condition, status):
    assert gate(slower, condition=condition).returncode == status


def test_any_of_several_conditions_fails_it(slower):
    assert gate(slower, "-fail-if", "Elapsed Time > +50%").returncode == 3
    assert gate(slower, "-fail-if", "CPU Time > +5%", condition="CPU Time > +50%").returncode == 3


def test_it_judges_the_filtered_total(slower):
    assert gate(slower, "-filter", "function=rest").returncode == 0
    assert "+22.0%" in gate(slower, "-filter", "function=work").stderr
    for condition in "CPU Time > +50%", "Elapsed Time > +50%":
        done = gate(slower, "-filter", "function=typo", condition=condition)
        assert done.returncode == 3 and "match nothing" in done.stdout


def lasting(seconds):
    return Trace().add("property", key="duration-ns", value=str(seconds * 10**9))


def test_recordings_of_the_same_set_length_are_judged(attune):
    def judge(work_ms, seconds=2, reason=5, **options):
        new = run_of(work_ms, lasting(seconds)).write(attune, reason=reason).path
        return gate(attune, sides=["-baseline", old, "-r", new], **options)

    old = run_of(1000, lasting(2)).write(attune, reason=5).path
    assert judge(1010).returncode == 0
    assert "CPU Time changed" in judge(1300).stderr
    assert "has -duration 3" in judge(1000, seconds=3).stderr
    assert "cannot judge" in judge(1000, reason=2).stderr
    assert "cannot judge" in judge(1000, condition="Elapsed Time > +5%").stderr


@pytest.mark.parametrize(
    "trace, end, reason",
    [
        (Trace, {"status": 1}, "failed with status 1"),
        (Trace, {"reason": 1, "status": 9}, "killed by signal 9"),
        (Trace, {"reason": 2}, "ends before its program"),
        (Trace, {"reason": 4}, "stopped before its program"),
        (lambda: lasting(1), {"reason": 5}, "recorded part differs"),
        (Trace, {"end": False}, "ends before its program"),
        (lambda: Trace(event_flags=2), {}, "sampler differs"),
        (lambda: Trace().add("property", key="cpu-name", value="Other"), {}, "CPU differs"),
    ],
)
def test_it_fails_when_it_cannot_judge(attune, trace, end, reason):
    good, bad = run_of(1000).write(attune).path, run_of(1000, trace()).write(attune, **end).path
    for old, new in (good, bad), (bad, good):
        done = gate(attune, sides=["-baseline", old, "-r", new])
        assert done.returncode == 3 and reason in done.stdout and "cannot judge" in done.stderr
    assert reason in attune.run("report", "hotspots", "-r", good, "-r", bad).stderr


def test_it_needs_both_sides_named(slower):
    for sides in ["-r", "old", "-r", "new"], ["-baseline", "old"]:
        assert gate(slower, sides=sides).returncode == 2
    assert gate(slower, sides=["-baseline", "none@@@", "-r", "new"]).returncode == 1


def repeat(attune, name, script, **options):
    return attune.run("collect", "-repeat", "3", "-r", name, "--", "sh", "-c", script, **options)


def names_in(path):
    return sorted(entry.name for entry in path.iterdir())


def test_each_repeated_run_starts_alike(attune, tmp_path):
    (tmp_path / "input").write_text("text\n")
    with open(tmp_path / "input") as text:
        script = "cat; ulimit -n; grep -E 'SigIgn|SigBlk' /proc/self/status"
        lines = repeat(attune, "base", script, stdin=text).stdout.splitlines()
    assert lines[0] == "text" and lines == lines[:4] * 3
    assert names_in(attune.directory / "base") == ["r000hs", "r001hs", "r002hs"]
    assert "3 runs" in attune.run("report", "-r", "base", "-r", "base").stderr
    assert "last of 3 runs" in attune.run("report", "-r", "base").stderr
    assert "already holds" in repeat(attune, "base", "true", check=False).stderr


def test_a_failed_run_is_the_last(attune):
    done = repeat(attune, "runs/x@@@", "test -e flag && exit 7; touch flag", check=False)
    assert done.returncode == 7 and names_in(attune.directory / "runs") == ["x000", "x001"]


def test_an_interrupted_run_is_the_last_however_it_ends(attune):
    script = "trap 'exit 0' INT; echo ready; while :; do sleep 0.02; done"
    command = attune.command("collect", "-repeat", "3", "-r", "runs", "--", "sh", "-c", script)
    with subprocess.Popen(command, cwd=attune.directory, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        process.wait(60)
    assert names_in(attune.directory / "runs") == ["r000hs"]
