"""Counters on mocked machines, and the loading of their counts. tests/counters.py has the rates."""

import os
import re
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path

import counters
import pytest
from counters import GHZ, LEVEL_1, WORK
from format_reader import read_records
from harness import Result, run
from machines import Machine
from traces import Trace

COUNT = "Hardware Event Count"
IS_PRECISE = 2048
DENSE = ["-knob", "sampling-interval=0.2"]
LEVEL_1_ONLY = [
    f"-knob=collect-{part}=false"
    for part in ("frontend-bound", "bad-speculation", "memory-bound", "core-bound", "retiring")
]


def records(result, kind):
    return [record for name, record in read_records(result.path / "trace") if name == kind]


def coverages(result):
    """Of each event that ran, by its id."""
    times = defaultdict(lambda: [0, 0])
    for count in records(result, "count"):
        times[count["event"]][0] += count["running_ns"]
        times[count["event"]][1] += count["enabled_ns"]
    return {event: running / enabled for event, (running, enabled) in times.items()}


def functions(result, *options):
    return {row["Function"]: row for row in result.rows("hotspots", *options)}


def check_function(row, name, core="", slack=8):
    assert float(row[f"{core}CPI Rate"]) == pytest.approx(WORK[name].cpi, rel=0.15)
    figures = [float(row[f"{core}{title}(%)"]) for title in LEVEL_1]
    assert figures == pytest.approx(WORK[name][:4], abs=slack), name


def check_cycles(row, seconds, core=""):
    """The mock loses the ticks that a busy host delays."""
    assert 0.7 < float(row[f"{core}Clockticks"]) / (GHZ * 1e9 * seconds) < 1.15


def check_time(result):
    summary, seconds = result.summary(), sum(result.truth.values())
    assert float(summary["CPU Time"]) == pytest.approx(seconds, rel=0.15)
    assert int(summary["Sample Count"]) < 1.2 * seconds * float(summary["Sampling Rate"].split()[0])


def test_each_function_has_its_figures_in_threads_and_children(user_attune):
    result = counters.skylake(smt=False).collect(user_attune, 1, "threads", options=DENSE)
    rows = functions(result)
    for name in WORK:
        check_function(rows[name], name)
        check_cycles(rows[name], result.truth[name])
    check_time(result)
    assert max(coverages(result).values()) < 0.5
    flags = {event["flags"] & 1 for event in records(result, "event")}
    paranoia = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    assert flags == {paranoia < 2}


def test_core_types_are_kept_apart_and_not_scaled_by_each_other(attune):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    result = counters.alder_lake().collect(attune, 0.8, "cpus", options=DENSE)
    rows = functions(result)
    for name, core, other in [("compute", "P-core:", "E-core:"), ("chase", "E-core:", "P-core:")]:
        check_function(rows[name], name, core)
        check_cycles(rows[name], result.truth[name], core)
        assert float(rows[name][f"{other}Clockticks"] or 0) == 0


def test_phases_at_a_third_of_the_time_make_the_figures_uncertain(attune):
    result = counters.two_phases().collect(attune, 1.2, "phases", options=DENSE)
    assert statistics.mean(coverages(result).values()) == pytest.approx(1 / 3, abs=0.1)
    lines = result.report("hotspots", "-group-by", "process").splitlines()
    cells = re.findall(r"(\S*?)([\d.]+)%", next(x for x in lines if x.startswith("pipeline")))
    assert sum(float(number) for _, number in cells) == pytest.approx(100, abs=3)
    assert "~" in cells[0][0] and "~" in cells[3][0]


@pytest.mark.parametrize("trait", ["watchdog", "held"])
def test_groups_leave_room_for_a_counter_that_is_taken(attune, trait):
    result = counters.skylake(smt=False, **{trait: 1}).collect(attune, 0.6, options=DENSE)
    events = records(result, "event")
    assert not any(event["problem"] for event in events)
    assert len(coverages(result)) == len(events) - 1 and min(coverages(result).values()) > 0.1
    check_function(functions(result)["chase"], "chase")


def groups_of(result):
    groups = defaultdict(dict)
    for event in records(result, "event")[1:]:
        groups[event["group"]][event["name"].split(".")[-1]] = event["id"]
    return list(groups.values())


@pytest.mark.parametrize("watchdog", [0, 1])
def test_four_counters_favour_level_1_and_keep_shares_together(attune, watchdog):
    result = counters.skylake(watchdog=watchdog).collect(attune, 0.6, options=DENSE)
    groups, shares = groups_of(result), coverages(result)
    firsts = groups[: 2 + watchdog]
    for need in ("THREAD CORE ANY RECOVERY_CYCLES", "THREAD RETIRE_SLOTS ANY", "REF_XCLK"):
        assert any(set(need.split()) <= set(group) for group in firsts), need
    for need in ("STALLS_MEM_ANY STALLS_TOTAL", "THREAD STALLS_L1D_MISS STALLS_L2_MISS"):
        assert any(set(need.split()) <= set(group) for group in groups), need
    usual = statistics.median(shares[min(group.values())] for group in groups)
    assert all(shares[min(group.values())] > 1.4 * usual for group in firsts)
    row = functions(result)["chase"]
    check_function(row, "chase")
    assert float(row["Back-End Bound:Memory Bound(%)"]) == pytest.approx(78, abs=8)
    seconds = sum(result.truth.values())
    assert 0.7 < float(result.summary()["Clockticks"]) / (GHZ * 1e9 * seconds) < 1.15


def test_a_group_that_cannot_be_read_is_unavailable_and_spares_the_others(attune):
    result = counters.sapphire_rapids(unreadable=0xC4).collect(attune, 0.3, options=DENSE)
    events = records(result, "event")
    lost = {event["group"] for event in events if "would not tell" in (event["problem"] or "")}
    assert lost == {e["group"] for e in events if e["name"] == "BR_INST_RETIRED.ALL_BRANCHES"}
    row = functions(result)["chase"]
    assert not row.get("Branch Mispredict Ratio(%)")
    check_cycles(row, result.truth["chase"])


def test_an_event_that_reads_0_is_unavailable(attune):
    machine = counters.skylake(dead=[counters.code(0xC2, 2)])
    result = machine.collect(attune, 0.2, options=DENSE)
    row = functions(result)["compute"]
    assert not row.get("Retiring(%)") and float(row["CPI Rate"]) > 0
    assert "RETIRE_SLOTS cannot be counted: it always reads 0" in attune.run("doctor").stdout


def test_counters_that_are_all_dead_are_no_counters(attune):
    result = counters.skylake(dead=[0x3C]).collect(attune, 0.05)
    assert len(records(result, "event")) == 1
    assert "Clockticks" not in result.rows()[0]


def test_several_runs_make_one_result_without_multiplexing(attune):
    options = ["-allow-multiple-runs", "-knob=enable-stack-collection=true", *DENSE, *LEVEL_1_ONLY]
    result = counters.skylake(smt=False).collect(attune, 0.3, options=options)
    run_count = result.done.stdout.count("truth compute")
    assert run_count == len({event["group"] for event in records(result, "event")[1:]}) > 1
    assert min(coverages(result).values()) > 0.99
    check_time(result)
    assert result.summary()["Total Thread Count"] == "1"
    rows = functions(result)
    for name in WORK:
        check_function(rows[name], name, slack=4)
    assert float(rows["chase"]["LLC MPKI"]) == pytest.approx(78 / 20 * 2.5, rel=0.2)


def test_a_run_that_ends_otherwise_is_left_out(attune):
    counters.skylake().install(attune)
    options = ["-allow-multiple-runs"]
    result = attune.collect(
        "mkdir", "x", analysis="uarch-exploration", options=options, check=False
    )
    assert result.done.returncode == 1
    assert "run 2 did not end as the first one did" in result.done.stderr
    later = [event for event in records(result, "event") if event["group"] > 1]
    assert later and all(event["problem"] for event in later)


def test_every_run_starts_as_it_would_without_attune(attune):
    script = "grep -E 'Sig(Ign|Blk)|Cpus_allowed:' /proc/self/status; ulimit -n; nice; ls /dev/fd"
    usual = run("sh", "-c", script).stdout
    machine = counters.alder_lake() if len(os.sched_getaffinity(0)) > 1 else counters.skylake()
    machine.install(attune)
    options = ["-allow-multiple-runs"]
    done = attune.collect("sh", "-c", script, analysis="uarch-exploration", options=options).done
    assert done.stdout == usual * (1 + done.stderr.count("attune: Run ")) != usual


def whole_count(result, name):
    return sum(float(row[f"{COUNT}:{name}"] or 0) for row in result.rows("hw-events"))


def test_summary_mode_only_counts_and_leaves_out_a_pause(attune):
    options = ["-knob=pmu-collection-mode=summary", "-resume-after=0.2"]
    result = counters.sapphire_rapids().collect(attune, 0.6, options=options)
    assert {sample["event"] for sample in records(result, "sample")} <= {0, 1}
    seconds = float(result.summary()["CPU Time"])
    assert seconds < 0.59
    assert 0.7 < whole_count(result, "TOPDOWN.SLOTS") / (6 * GHZ * 1e9 * seconds) < 1.15


def test_an_attached_process_is_counted(user_attune):
    program = counters.sapphire_rapids().install(user_attune)
    path = user_attune.new_result_path()
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with subprocess.Popen([*user_attune.prefix, program, "0.6", "attach"], **pipes) as target:
        while os.readlink(f"/proc/{target.pid}/exe") != str(program):
            pass
        command = ["collect", "uarch-exploration", "-r", path, *DENSE, "-target-pid", target.pid]
        with subprocess.Popen(user_attune.command(*command), **pipes) as collector:
            while (line := collector.stderr.readline()) and "Collection started" not in line:
                pass
            target.communicate("\n")
            collector.communicate()
    rows = functions(Result(user_attune, path))
    check_function(rows["guess"], "guess")
    check_cycles(rows["guess"], 0.15)
    assert float(rows["chase"]["Back-End Bound:Memory Bound(%)"]) == pytest.approx(78, abs=8)


def test_the_whole_system_has_only_the_counts_of_what_is_profiled(root_attune):
    program = counters.sapphire_rapids().install(root_attune)
    program = program.rename(program.with_name(f"pipe{os.getpid()}"))
    options = ["-analyze-system", "-strategy", f":notrace:notrace,{program.name}:trace:trace"]
    result = root_attune.collect(
        program, 0.6, analysis="uarch-exploration", options=options + DENSE
    )
    rows = functions(result)
    check_function(rows["decode"], "decode")
    check_cycles(rows["decode"], result.truth["decode"])
    assert float(rows.get("[Unsampled]", {}).get("Clockticks") or 0) == 0


def test_samples_are_scaled_and_the_rest_is_unsampled(attune):
    trace = Trace()
    shared, counted, idle, high = (
        trace.event(name, sampled=name != "counted")
        for name in ("shared", "counted", "idle", "high")
    )
    for milliseconds, frames in [(1000, "main early"), (1000, "main late")]:
        trace.spend(milliseconds, frames, samples=10).hit(shared, 1000, frames).hit(
            high, 500, frames
        )
        trace.count(shared, 1100, coverage=0.25).count(counted, 700, coverage=0.5)
        trace.count(idle, 0, coverage=0).count(high, 400)
    result = trace.write(attune)

    def column(name, *options):
        rows = result.rows("hw-events", *options)
        return {r["Function"]: int(cell) for r in rows if (cell := r[f"{COUNT}:{name}"]) != "0"}

    assert column("shared") == {"early": 4000, "late": 4000, "[Unsampled]": 800}
    assert column("shared", "-time-filter", "1.5:2") == {"late": 4000, "[Unsampled]": 400}
    assert column("high") == {"early": 400, "late": 400}
    # A row has no column for what took no samples, since a 0 there would be wrong.
    assert not {f"{COUNT}:counted", f"{COUNT}:idle"} & set(result.rows("hw-events")[0])
    totals = result.report("summary", "-format", "csv")
    assert "\tcounted\t2800\t0\t" in totals and "\tidle\t\t\t" in totals
    summary = result.summary()
    assert (summary["Sample Count"], float(summary["CPU Time"])) == ("20", 2)


# A core whose counters are the kernel's software events, so that nothing but sysfs is mocked.
SOFTWARE_CORE = """cpu soft; counters 4; match unit=cpu
event cycles = event=1; period 1000000
event faults = event=2; period 10
event minor = event=5; period 7
metric Minor Share = minor / faults"""


def test_a_group_counts_and_samples_on_the_real_kernel(user_attune):
    Machine().pmu("cpu", {"event": "config:0-7"}, type=1).install(user_attune)
    program = user_attune.build("programs/hardware/touches.c")
    path = user_attune.new_result_path()
    command = ["collect-with", "runsa", "-r", path, "-knob", f"formulas={SOFTWARE_CORE}"]
    done = user_attune.run(*command, "--", "sh", "-c", f"{program} fast 2000; true")
    result = Result(user_attune, path, done)
    assert [event["group"] for event in records(result, "event")] == [0, 1, 1]
    assert min(coverages(result).values()) > 0.99
    rows = {row["Function"]: row for row in result.rows("hw-events")}
    for name in ("touch_large", "touch_small"):
        for event in ("faults", "minor"):
            count = float(rows[name][f"{COUNT}:{event}"])
            assert count == pytest.approx(result.truth[name], abs=11 * os.cpu_count())


def test_the_events_of_a_core_lock_one_ring_for_each_cpu(user_attune):
    Machine().pmu("cpu", {"event": "config:0-7"}, type=1).install(user_attune)
    command = ["collect-with", "runsa", "-r", user_attune.new_result_path()]
    command += ["-knob", f"formulas={SOFTWARE_CORE}"]
    done = user_attune.run(*command, "--", "sh", "-c", "grep -c perf_event /proc/$PPID/maps")
    assert int(done.stdout.split()[0]) == 3 * os.cpu_count()  # with those of tasks and of time


def test_an_event_gives_up_precision_to_leave_out_the_kernel(attune):
    program = counters.skylake(ibs=True).install(attune)
    path = attune.new_result_path()
    done = attune.run(
        "collect-with", "runsa", "-r", path, "-k", "event-config=cycles:up", "--", program, 0.05
    )
    assert not records(Result(attune, path), "event")[1]["problem"]
    assert "cannot be precise" in done.stderr


def test_precision_is_lowered_until_the_kernel_accepts_it(attune):
    program = counters.skylake(most_precise=2).install(attune)
    path = attune.new_result_path()
    done = attune.run(
        "collect-with", "runsa", "-r", path, "-k", "event-config=branches:p", "--", program, 0.05
    )
    event = records(Result(attune, path), "event")[1]
    assert event["flags"] & IS_PRECISE and "cannot be precise" not in done.stderr
