"""`collect power`: wake-ups and idle time for real, and the rest on mocked machines."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import Result
from machines import Machine
from pytest import approx
from traces import Trace

IN_WATTS, IN_HERTZ, IN_SHARES = 4, 5, 7
STATES = {"POLL": 0.0, "C1": 0.1, "C1E": 0.2, "C6": 0.4}


class Summary:
    def __init__(self, result, *options):
        self.values, self.tables = {}, {}
        self.text = " ".join(result.report("summary", *options).replace(" | ", " ").split())
        self.read(json.loads(result.report("summary", "-format", "json", *options)))

    def read(self, node):
        if isinstance(node, dict) and "name" in node:
            rows = node.get("table", node).get("rows")
            if rows is not None:
                self.tables[node["name"]] = {next(iter(row.values())): row for row in rows}
            elif "value" in node:
                self.values.setdefault(node["name"], node["value"])
        if isinstance(node, (dict, list)):
            for part in node.values() if isinstance(node, dict) else node:
                self.read(part)

    def thread(self, name):
        rows = self.tables["Top Waking Threads"]
        return next(row for label, row in rows.items() if label.startswith(f"{name} "))


def collect(attune, machine, seconds=0.5, options=()):
    machine.install(attune)
    return attune.collect("sleep", seconds, analysis="power", options=options)


@pytest.mark.parametrize("who", ["root", "user", "timer"])
def test_threads_are_named_with_the_rates_at_which_they_wake(request, who):
    attune = request.getfixturevalue(f"{who}_attune")
    result = attune.collect(attune.build("programs/power/wakers.c"), 1, analysis="power")
    summary = Summary(result)
    causes = {"ticker": "Timer", "feeder": "Timer", "reader": "I/O", "poller": "Poll"}
    rates = {"ticker": 1000, "feeder": 400, "reader": 400, "poller": 50}
    for name, cause in causes.items():
        row = summary.thread(name)
        # Without switches, a sleep that a late thread skips may be counted.
        most = rates[name] if who == "timer" else result.truth[name]
        assert result.truth[name] * 0.9 <= row["Wake-up Rate"] <= most * 1.05 + 3, name
        assert row["Cause"] == cause
    rate = summary.thread("ticker")["Wake-up Rate"]
    assert summary.values["Verdict"].startswith("Thread ticker ")
    assert f"wakes {rate:.0f} times a second" in summary.values["Verdict"]
    assert "sleep_until" in summary.values["Verdict"]
    stacks = {row["Function Stack"]: row for row in result.rows("callstacks")}
    assert int(stacks["tick"]["Wait Count"]) == approx(summary.thread("ticker")["Wake-ups"], abs=20)
    assert 0 < summary.values["Attune's Wake-ups"] < (200 if who == "root" else 80)


READ_IDLE_TIMES = """
import glob, time
def read():
    lines = [line.split() for line in open("/proc/stat") if line.startswith("cpu")][1:]
    times = {"Idle": sum(int(line[4]) + int(line[5]) for line in lines) / 100 / len(lines)}
    for path in glob.glob("/sys/devices/system/cpu/cpu*/cpuidle/state*/"):
        name, time_us = (open(path + file).read().strip() for file in ("name", "time"))
        times[name] = times.get(name, 0) + int(time_us) / 1e6 / len(lines)
    return time.monotonic(), times
begin, before = read()
time.sleep(0.7)
end, after = read()
print("truth seconds", end - begin)
for name in before:
    print("truth", name.replace(" ", "_"), after[name] - before[name])
"""


@pytest.mark.parametrize("source", ["/proc/stat", "/sys/devices/system/cpu/cpu0/cpuidle/state0"])
def test_residency_is_what_this_machine_tells_a_program(user_attune, source):
    if not Path(source).exists():
        pytest.skip("needs a cpuidle driver")
    result = user_attune.collect(sys.executable, "-ISc", READ_IDLE_TIMES, analysis="power")
    values, truth = Summary(result).values, result.truth
    elapsed = values["Elapsed Time"]
    slack = elapsed - truth.pop("seconds") + 0.05
    idle = truth.pop("Idle")
    if source == "/proc/stat":
        assert values["Idle Residency"] / 100 * elapsed == approx(idle, abs=slack)
        assert bool(truth) == ("C-states" not in values)
        return
    # The program's readings are late by as much as a CPU sleeps on.
    slack += 0.1 + values.get("Unknown State", 0) / 100 * elapsed
    for name, seconds in truth.items():
        assert values[name.replace("_", " ")] / 100 * elapsed == approx(seconds, abs=slack)


@pytest.mark.parametrize("who", ["timer", "root"])
def test_a_running_program_has_its_rates_when_attached_or_among_all(request, who):
    attune = request.getfixturevalue(f"{who}_attune")
    program = attune.build("programs/power/wakers.c", output=f"wake{os.getpid()}")
    command = [*attune.prefix, program, "1.2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as target:
        while len(os.listdir(f"/proc/{target.pid}/task")) < 5:
            assert target.poll() is None
        options = ["-strategy", f"{program.name}:trace:trace", "-strategy", ":notrace:notrace"]
        options = options if who == "root" else ["-target-pid", target.pid]
        path = attune.new_result_path()
        done = attune.run("collect", "power", "-r", path, "-duration", 1, *options, check=False)
        truth = {line.split()[1]: float(line.split()[2]) for line in target.stdout}
    if "ptrace_scope" in done.stderr:
        pytest.skip("Yama forbids attaching")
    row = Summary(Result(attune, path)).thread("ticker")
    assert (row["Wake-up Rate"], row["Cause"]) == (approx(truth["ticker"], rel=0.25), "Timer")


def test_energy_counts_nothing_twice_and_survives_wraps(attune):
    machine = Machine()
    machine.files["proc/cpuinfo"] = "vendor_id\t: GenuineIntel"
    machine.zone("intel-rapl:0", "package-0", 40, wrap_j=30).zone("intel-rapl:0:0", "core", 25)
    machine.zone("intel-rapl:0:1", "dram", 5).zone("intel-rapl:0:2", "uncore", 0)
    machine.zone("intel-rapl:1", "package-1", 20).zone("intel-rapl:1:0", "dram", 3)
    machine.zone("intel-rapl:2", "psys", 100).zone("intel-rapl:3", "psys", 100)
    machine.zone("intel-rapl-mmio:0", "package-0", 40)
    result = collect(attune, machine, 1)
    summary = Summary(result)
    watts = {name: row["Mean Power"] for name, row in summary.tables["Energy by Zone"].items()}
    parts = {"Package 0": 40, "DRAM 0": 5, "Package 1": 20, "DRAM 1": 3}
    assert watts == approx(parts | {"Cores 0": 25, "Platform": 100}, rel=0.03)
    assert summary.values["Energy"] == approx(68 * summary.values["Elapsed Time"], rel=0.03)
    assert "the whole machine's processors and DRAM" in summary.text
    for row in result.rows("timeline", "-report-knob", "bin-count=3"):
        assert float(row["Counter:Package 0"]) == approx(40, rel=0.1)


def test_a_counter_that_is_reset_has_not_wrapped(attune):
    machine = Machine().zone("intel-rapl:0", "package-0", 40, wrap_j=12)
    machine.files["sys/class/powercap/intel-rapl:0/max_energy_range_uj"] = 262143 * 10**6
    assert Summary(collect(attune, machine, 0.7)).values["Mean Power"] == approx(40, rel=0.05)


def test_a_cpu_that_goes_offline_is_not_active(attune):
    Machine().cpu(0, {"C1": 0}).cpu(1, {"C1": 0}).install(attune)
    script = "sleep 0.2; sed -i /^cpu1/d machine/proc/stat; sleep 0.6"
    rows = attune.collect("sh", "-c", script, analysis="power").rows("timeline")
    assert [float(rows[-1][f"Counter:CPU {cpu}/Active"]) for cpu in (0, 1)] == [100, 0]
    assert float(rows[0]["Counter:CPU 1/Active"]) == 100


def test_hotspots_have_rates_over_a_threads_life_or_else_the_run(attune):
    trace = Trace().has("analysis", "power").has("power").has("waits", "switches")
    trace.sync_object("nap", kind=11)
    trace.wait(1000, "main:1 tick:5", "nap", count=100, span_ns=10**9)
    trace.add("thread", id=2, process=1, tid=101, name="late", begin_ns=trace.time_ns)
    trace.wait(1000, "main:1 tick:5", "nap", count=900, span_ns=10**9, thread=2)
    result = trace.write(attune)
    for grouping, rates in ("thread", [900, 50]), ("process", [500]), ("function", [500]):
        rows = result.rows("hotspots", "-group-by", grouping)
        assert [float(row["Wake-up Rate"]) for row in rows] == approx(rates)


def test_the_one_core_that_amd_reports_is_not_taken_for_all(attune):
    machine = Machine().zone("intel-rapl:0", "package-0", 40).zone("intel-rapl:0:0", "core", 2)
    machine.files["proc/cpuinfo"] = "vendor_id\t: AuthenticAMD"
    assert list(Summary(collect(attune, machine, 0.1)).tables["Energy by Zone"]) == ["Package 0"]


def with_units(refusal=0, share=1):
    """Its powercap files are closed. Two packages draw 30 W each, and the CPU runs at 3 GHz."""
    events = {"energy-pkg": "event=0x02", "energy-psys": "event=0x05"}
    events |= {f"{name}.scale": 2.0**-32 for name in events} | {
        f"{name}.unit": "Joules" for name in events
    }
    traits = dict(can_exclude=0, percent=100, refusal=refusal)
    machine = Machine().zone("intel-rapl:0", "package-0", None).cpu(0, {"C1": 0.5})
    machine.pmu("power", {"event": "config:0-7"}, events, cpumask="0,28")
    machine.event(2, rate=share * 30 << 32, **traits).event(5, rate=share * 90 << 32, **traits)
    clocks = {"tsc": "event=0x00", "aperf": "event=0x01", "mperf": "event=0x02"}
    machine.pmu("msr", {"event": "config:0-63"}, clocks).event(0, rate=2 * 10**9, **traits)
    machine.event(1, rate=share * 15 * 10**8, **traits).event(2, rate=share * 10**9, **traits)
    return machine


def test_the_kernels_units_stand_in_for_files(attune):
    summary = Summary(collect(attune, with_units()))
    watts = {name: row["Mean Power"] for name, row in summary.tables["Energy by Zone"].items()}
    assert watts == approx({"Package 0": 30, "Package 1": 30, "Platform": 90}, rel=0.03)
    assert summary.values["Mean Power"] == approx(60, rel=0.03)
    assert summary.values["Active Frequency"] == approx(3e9, rel=0.03)
    doctor = attune.run("doctor").stdout
    assert "Energy: yes, through perf events" in doctor
    assert "Frequency: yes, through APERF and MPERF" in doctor
    assert "C-states: yes, C1" in doctor


@pytest.mark.parametrize(
    "traits, reason, step",
    [({"refusal": errno.EACCES}, "need privilege", "sudo"), ({"share": 0}, "told nothing", "host")],
)
def test_what_is_closed_or_stands_still_is_unavailable(attune, traits, reason, step):
    summary = Summary(collect(attune, with_units(**traits), 0.1))
    assert summary.values["Energy"] is None and summary.values["Active Frequency"] is None
    assert summary.text.count(f"{reason})") == 2 and summary.text.count(step) >= 2


def test_idle_states_and_frequencies_are_told_for_each_cpu(attune):
    machine = Machine().cpu(0, STATES, khz=3_000_000)
    machine.cpu(1, dict.fromkeys(STATES, 0) | {"C6": 0.9}, khz=1_000_000)
    machine.cpu(2, dict.fromkeys(STATES, 0) | {"C6": 1}, khz=800_000, wakes_every_s=0.7)
    result = collect(attune, machine, 1.05)
    summary = Summary(result)
    cpus = summary.tables["Busiest CPUs"]
    for name, share in (STATES | {"Active": 0.3}).items():
        assert cpus["CPU 0"][name] == approx(100 * share, abs=3)
    assert [row["Active Frequency"] for row in cpus.values()] == [3e9, 1e9, None]
    assert summary.values["Active Frequency"] == approx((0.3 * 3e9 + 0.1 * 1e9) / 0.4, rel=0.05)
    assert "an estimate, from cpufreq" in summary.text

    # A long sleep is spread over the time that it took, and one that goes on is not activity.
    sleeper, elapsed = cpus["CPU 2"], summary.values["Elapsed Time"]
    assert sleeper["Active"] < 4 and sleeper["Idle"] > 0
    assert elapsed > 1.3 or sleeper["C6"] / 100 * elapsed == approx(0.7, abs=0.12)
    rows = result.rows("timeline", "-report-knob", "column-by=CPU 2")
    assert all(float(row["Counter:CPU 2/C6"]) > 85 for row in rows[: len(rows) // 3])


def test_many_cpus_are_read_seldom_and_summed_up(attune):
    machine = Machine()
    for cpu in range(256):
        machine.cpu(cpu, {"C1": 0.25, "C6": 0.25 if cpu == 200 else 0.5}, khz=2_000_000)
    folder = "sys/devices/system/cpu"
    alike = {f"cpu{cpu}" for cpu in range(1, 256)} - {"cpu200"}
    machine.files = {p: text for p, text in machine.files.items() if alike.isdisjoint(p.split("/"))}
    machine.install(attune)
    for name in alike:
        (attune.directory / "machine" / folder / name).symlink_to("cpu0")
    result = attune.collect("sleep", 0.7, analysis="power")
    summary = Summary(result)
    cpus = list(summary.tables["Busiest CPUs"])
    assert len(cpus) == 8 and cpus[0] == "CPU 200"
    assert summary.values["C6"] == approx(50, abs=8)
    assert (result.path / "trace").stat().st_size < 100_000
    assert len(result.rows("timeline")[0]) < 10
    assert "column-by='CPU 0'" in attune.run("report", "timeline", "-r", result.path).stderr


def test_a_time_filter_and_pauses_cut_energy_and_rates(attune):
    trace = Trace().has("analysis", "power").has("power").has("waits", "switches")
    trace.sync_object("nap", kind=11)
    for watts, wake_ups, hertz, active in (10, 100, 1e9, 10), (50, 900, 3e9, 30):
        trace.gauge("Power", "Package 0", watts, IN_WATTS)
        trace.gauge("CPU 0", "Active", active, IN_SHARES)
        trace.gauge("CPU 0", "C6", 100 - active, IN_SHARES)
        trace.gauge("CPU 0", "Frequency", hertz, IN_HERTZ)
        trace.wait(1000, "main:1 tick:5", "nap", count=wake_ups, span_ns=10**9)
    trace.time_ns += 10**9
    result = trace.add("pause", end_ns=trace.time_ns, length_ns=10**9).write(attune)
    names = "Energy", "Mean Power", "Active Frequency", "C6", "Wake-up Rate", "Timer"
    whole, late = Summary(result), Summary(result, "-time-filter", "1:2")
    assert [whole.values[name] for name in names] == approx([60, 30, 2.5e9, 80, 500, 500])
    assert [late.values[name] for name in names] == approx([50, 50, 3e9, 70, 900, 900])
    assert whole.tables["Top Waking Code"]["tick"]["Called From"] == "main"


def test_rounding_leaves_no_negative_idle_time(attune):
    trace = Trace().has("analysis", "power").has("power")
    trace.gauge("CPU 0", "Active", 100.0001, IN_SHARES).spend(1000, "main")
    assert "Idle Residency: 0.0%" in Summary(trace.write(attune)).text
