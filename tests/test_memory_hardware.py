"""Page faults on the real kernel; precise accesses, bandwidth and NUMA on mocked machines."""

import os
import re
import struct
import subprocess
from collections import Counter
from pathlib import Path

import machines
import perf_data
import pytest
from harness import Result, need, run
from traces import Trace

GB = 2**30
PERIOD = 61  # of the samples of faults in a burst
MOCK_PERIOD, MOCK_LATENCY = 1000, 200
LATENCY, AVERAGE = "Total Latency (cycles)", "Average Latency (cycles)"
PEBS_FILE = Path(os.environ.get("ATTUNE_REFERENCE_DATA", "/")) / "perfdata/skx-pebs-loadlat.data"


def collect(attune, *arguments, machine=None, options=()):
    if machine:
        machine.install(attune)
    program = attune.build("programs/hardware/touches.c")
    return attune.collect(program, *arguments, analysis="memory-access", options=options)


def sums(result, grouping, column, *options):
    totals = Counter()
    for row in result.rows("hotspots", "-group-by", grouping, *options):
        totals[next(iter(row.values()))] += float(row[column] or 0)
    return totals


def of(totals, word):
    return sum(amount for name, amount in totals.items() if word in name)


def words(result):
    return " ".join(result.report("summary").split())


def check_total(result):
    """The program's own count has the faults before its exec, and lacks those of its exit."""
    assert float(result.summary()["Page Faults"]) == pytest.approx(result.truth["all"], abs=400)


def test_a_burst_of_faults_is_divided_by_code_and_data(any_attune):
    result = collect(any_attune, "fast", 8000)
    check_total(result)
    functions = sums(result, "function", "Page Faults")
    objects = sums(result, "memory-object", "Page Faults")
    assert sum(functions.values()) == float(result.summary()["Page Faults"])
    slack = 2 * PERIOD * len(os.sched_getaffinity(0))
    for size in ("large", "small"):
        truth = result.truth[f"touch_{size}"]
        least = truth - functions["[Lost]"] - slack
        assert least <= functions[f"touch_{size}"] <= truth + slack
    assert of(objects, "make_large") == pytest.approx(functions["touch_large"], abs=slack)
    if not any_attune.is_privileged:  # which sees no fault inside `read`
        assert functions["[Unsampled]"] >= 8000 - slack


def test_a_few_faults_are_exact_and_absent_hardware_is_named(user_attune):
    result = collect(user_attune, "slow", 20, machine=machines.Machine().nodes("0-1023"))
    functions = sums(result, "function", "Page Faults", "-filter", "module=touches")
    assert functions["touch_large"] == pytest.approx(59, abs=1)
    assert functions["touch_small"] == pytest.approx(19, abs=1)
    text = words(result)
    for reason in ("neither PEBS nor IBS", "no counters of its memory", "one memory node"):
        assert text.count(reason) == 1
    assert not {"Loads", "Remote Memory Time"} & set(result.rows()[0])


def test_without_perf_events_faults_have_their_total_alone(timer_attune):
    result = collect(timer_attune, "fast", 2000)
    check_total(result)
    assert "Page Faults" not in result.rows()[0]


def test_faults_of_a_pause_are_left_out(user_attune):
    result = collect(user_attune, "fast", 2000, options=["-start-paused"])
    assert float(result.summary()["Page Faults"]) == 0


def check_accesses(result, loads, stores):
    by_function = {row["Function"]: row for row in result.rows()}
    row = by_function["touch_large"]
    assert float(row["Loads"]) == pytest.approx(loads * MOCK_PERIOD, rel=0.2)
    assert float(row.get("Stores", 0)) == pytest.approx(stores * MOCK_PERIOD, rel=0.2)
    assert float(row[LATENCY]) == float(row["Loads"]) * MOCK_LATENCY
    assert float(row[AVERAGE]) == MOCK_LATENCY
    return row


def gigabytes(count):
    return pytest.approx(count * GB, rel=0.005)


def check_bandwidth(result, total, reads=None):
    summary = result.summary()
    for title in ("DRAM Bandwidth", "Observed Maximum"):
        assert float(summary[title]) == gigabytes(total)
    if reads:
        assert float(summary["Read Bandwidth"]) == gigabytes(reads)
        assert float(summary["Write Bandwidth"]) == gigabytes(total - reads)
    return summary


NO_PEAK = ["-knob", "dram-bandwidth-limits=false"]


def test_skylake_has_pebs_and_bandwidth_against_a_peak(user_attune):
    result = collect(user_attune, "slow", 20, machine=machines.skylake())
    row = check_accesses(result, 59, 59)
    assert row["LLC Miss Count"] == row["Loads"]
    assert of(sums(result, "memory-object", "Loads"), "make_large") >= float(row["Loads"])
    only = ["-filter", "function=touch_large"]
    assert +sums(result, "memory-level", "Loads", *only) == {"DRAM": float(row["Loads"])}
    assert +sums(result, "memory-level", "Stores", *only) == {"L1": float(row["Stores"])}
    summary = check_bandwidth(result, 9, reads=6)
    if "the test was not run" not in words(result):  # for lack of memory
        assert float(summary["Peak Bandwidth"]) == gigabytes(9)
        assert float(summary["DRAM Bandwidth Bound(%)"]) == 100


def test_sapphire_rapids_has_its_loads_in_a_group_also_when_attached(user_attune):
    program = user_attune.build("programs/hardware/touches.c")
    machines.sapphire_rapids().install(user_attune)
    path = user_attune.new_result_path()
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    with subprocess.Popen([*user_attune.prefix, program, "slow", "20", "wait"], **pipes) as target:
        command = user_attune.command(
            "collect", "memory-access", "-r", path, "-target-pid", target.pid
        )
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as collector:
            said = next((line for line in collector.stderr if "Collection started" in line), None)
            target.communicate(b"\n")
            collector.communicate()
    assert said and collector.returncode == 0
    result = Result(user_attune, path)
    assert float(check_accesses(result, 59, 59)["Page Faults"]) == pytest.approx(59, abs=1)
    assert "memory controllers need privilege" in words(result)


def test_each_kind_of_core_of_a_hybrid_has_its_own_events(user_attune):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    result = collect(user_attune, "slow", 20, machine=machines.alder_lake(), options=NO_PEAK)
    check_accesses(result, 59, 59)
    levels = sums(result, "memory-level", "Loads", "-filter", "function=touch_large")
    assert levels["DRAM"] == pytest.approx(29 * MOCK_PERIOD, rel=0.2)
    assert levels["L2"] == pytest.approx(30 * MOCK_PERIOD, rel=0.2)
    assert "DRAM Bandwidth Bound(%)" not in check_bandwidth(result, 6, reads=4)


def test_ibs_works_with_privilege(root_attune):
    result = collect(root_attune, "slow", 20, machine=machines.zen_4(), options=NO_PEAK)
    check_accesses(result, 59, 0)
    check_bandwidth(result, 3, reads=2)


def test_ibs_works_without_privilege_where_the_kernel_filters_it(user_attune):
    machine = machines.zen_4(filters=True)
    check_accesses(collect(user_attune, "slow", 20, machine=machine, options=NO_PEAK), 59, 0)


def test_ibs_says_that_it_needs_privilege_and_shared_counters_are_scaled(user_attune):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("needs a kernel.perf_event_paranoid of 2")
    result = collect(user_attune, "slow", 20, machine=machines.zen_3(), options=NO_PEAK)
    assert "IBS needs privilege" in words(result)
    assert "Read Bandwidth" not in check_bandwidth(result, 8)
    assert "the counters took turns" in words(result)


def test_remote_time_names_the_object_and_its_first_touch(user_attune):
    result = collect(user_attune, "nodes", machine=machines.Machine().nodes("0-1023", ""))
    time = sums(result, "memory-object", "Memory Time")
    remote = sums(result, "memory-object", "Remote Memory Time")
    assert remote["far_table"] > 0.8 * time["far_table"] > 0
    assert remote["near_table"] == 0 < time["near_table"]
    assert sums(result, "memory-node", "Memory Time")["1"] == pytest.approx(
        sum(remote.values()), abs=1e-4
    )
    share = 100 * remote["far_table"] / (time["far_table"] + time["near_table"])
    assert float(result.summary()["NUMA Remote Share(%)"]) == pytest.approx(share, abs=15)
    assert "for far_table, which was first touched in fill_far" in words(result)


def test_bandwidth_is_weighed_by_time_and_follows_a_filter(attune):
    trace = Trace().spend(1000, "main")
    trace.add("property", key="analysis", value="memory-access")
    trace.add("property", key="peak-bandwidth", value=str(10 * GB))
    trace.add("topic", id=1, kind=3, domain="Memory", name="DRAM Bandwidth", unit=2)
    for milliseconds, rate in ((0, 8), (250, 1), (900, 2.5)):
        bits = int.from_bytes(struct.pack("<d", rate * GB), "little")
        trace.add("reading", time_ns=milliseconds * 10**6, topic=1, value_bits=bits)
    result = trace.write(attune)
    summary = result.summary()
    assert float(summary["DRAM Bandwidth"]) == gigabytes(2.9)
    assert float(summary["Observed Maximum"]) == gigabytes(8)
    assert float(summary["DRAM Bandwidth Bound(%)"]) == 25
    assert "near its limit" in words(result)
    assert "near its limit" not in result.report("summary", "-time-filter", "0.3:1")


def imported(attune, path):
    result = Result(attune, attune.new_result_path())
    attune.run("import", path, "-r", result.path)
    return result


def test_a_real_pebs_recording_agrees_with_perf(attune):
    if not PEBS_FILE.exists():
        pytest.skip("needs ATTUNE_REFERENCE_DATA")
    need("perf")
    script = run("perf", "script", "-f", "-i", PEBS_FILE, "-F", "period,data_src,weight").stdout
    loads, latency = Counter(), Counter()
    for period, level, weight in re.findall(r"^ *(\d+) .*\|LVL (LFB|L\d).* (\d+) *$", script, re.M):
        level = level.replace("LFB", "Fill Buffer")
        loads[level] += int(period)
        latency[level] += int(period) * int(weight)
    assert sum(loads.values()) == 14 * 10009
    result = imported(attune, PEBS_FILE)
    assert sums(result, "memory-level", "Loads") == loads
    assert sums(result, "memory-level", LATENCY) == latency
    assert sums(result, "memory-object", "Loads")["Mapping of the kernel"] == 8 * 10009
    assert float(result.summary()[AVERAGE]) == pytest.approx(1725 / 14, abs=0.01)
    assert "Stores" not in result.summary()


def test_an_import_names_variables_and_mappings(attune):
    """The real perf records the addresses, and each sample is then made a load."""
    need("perf")
    attune.need_perf_events()
    program = attune.build("programs/hardware/touches.c")
    path = attune.directory / "faults.data"
    record = [
        "perf",
        "record",
        "-q",
        "-N",
        "-e",
        "page-faults:u",
        "-c",
        "16",
        "-d",
        "-W",
        "-o",
        path,
    ]
    run(*record, "sh", "-c", f"{program} nodes; {program} fast 1000")
    data = bytearray(path.read_bytes())
    offset, size = struct.unpack_from("<2Q", data, 40)
    end = offset + size
    while offset < end:
        kind, _, size = struct.unpack_from("<IHH", data, offset)
        offset += size
        if kind == 9:
            data[offset - 16 : offset] = perf_data.words(50, machines.LOAD | machines.L2_HIT)
    path.write_bytes(data)
    result = imported(attune, path)
    slack = 32 * len(os.sched_getaffinity(0))
    assert sums(result, "memory-object", "Loads")["far_table"] == pytest.approx(8192, abs=slack)
    large = sums(result, "memory-object", LATENCY, "-filter", "function=touch_large")
    assert of(large, "anonymous memory at 0x") == pytest.approx(3000 * 50, abs=slack * 50)
