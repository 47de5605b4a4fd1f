"""`collect system-overview`. Every collection has a strategy that keeps only the tests' own
processes, or those of a mocked /proc."""

import os
import subprocess

import pytest
from harness import Result, only
from traces import IN_BYTES, IN_NUMBERS, Trace

MB = 1 << 20
IN_PERCENT, IN_SHARES = 6, 7
STATES = ["User", "Kernel", "Interrupt", "Soft Interrupt", "Stolen", "I/O Wait", "Idle"]


def tables(result):
    """The summary's tables by title, each with its rows by their first cell."""
    found, title, head = {}, None, None
    for line in result.report("summary", "-format", "csv").splitlines():
        level, *cells = line.split("\t")
        if level == "0":
            title, head = cells[0], None
        elif head:
            found[title][cells[0]] = dict(zip(head, cells, strict=False))
        else:
            found[title], head = {}, cells
    return found


def numbers(row, *titles):
    return [float(row[title]) for title in titles]


def prose(result):
    return " ".join(result.report("summary").replace("|", " ").split())


def busy_seconds():
    with open("/proc/stat") as stat:
        user, nice, kernel, _, _, hard, soft = map(int, stat.readline().split()[1:8])
    return (user + nice + kernel + hard + soft) / os.sysconf("SC_CLK_TCK")


def test_a_launched_program_and_a_bystander(any_attune):
    attune = any_attune
    own, other = f"own{os.getpid()}", f"other{os.getpid()}"
    program = attune.build("programs/system_load.c", output=own)
    os.link(program, attune.directory / other)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([attune.directory / other, "a-password"], **pipes) as bystander:
        assert bystander.stdout.readline() == b"ready\n"
        fds = [bystander.stdin.fileno(), bystander.stdout.fileno()]
        script = f"echo >&{fds[0]}; {program}; head -n 2 <&{fds[1]} | sed -n s/cpu/other/p"
        busy = -busy_seconds()
        result = attune.collect(
            "bash", "-c", script, options=only(own, other), analysis="system-overview", pass_fds=fds
        )
        busy += busy_seconds()
    found, summary, truth = tables(result), result.summary(), result.truth

    processes = found["Top Processes"]
    assert set(processes) - {"[Not Recorded]"} == {own, other}
    for name, seconds in (own, truth["cpu"]), (other, truth["other"]):
        time, user = numbers(processes[name], "CPU Time", "User Time")
        assert time == pytest.approx(seconds, rel=0.05, abs=0.04)
        assert user == pytest.approx(0.4, abs=0.12)
    assert int(processes[other]["PID"]) == bystander.pid
    assert 0.85 * float(summary["CPU Time"]) < float(summary["Busy Time"]) < 1.1 * busy + 0.05
    assert len(found["CPUs"]) == 1 + min(os.sysconf("SC_NPROCESSORS_ONLN"), 17)
    assert min(numbers(found["Busy Network Interfaces"]["lo"], "Received", "Sent")) > 511 * MB
    assert (
        truth["used"] - 32 * MB < float(summary["Peak Used Memory"]) < truth["used"] * 2 + 4096 * MB
    )
    assert result.stacks().time("burn") > 0.25

    if "is read from /proc" in prose(result):
        assert not attune.is_privileged
        assert set(result.times("function", "-filter", f"process={other}")) == {
            "[User]",
            "[Kernel]",
        }
    elif "Interrupt Time" in processes[own]:  # which takes the kernel's symbols
        assert float(found["Top Interrupts"]["NET_RX"]["Interrupt Time"]) > 0
        assert float(processes[own]["Interrupt Time"]) < 0.5 * truth["cpu"]
    export = attune.directory / "all.sqlite"
    attune.run("export", "sqlite", "-r", result.path, "-o", export)
    stored = export.read_bytes()
    assert other.encode() in stored and b"a-password" not in stored and b"python" not in stored


def stat_line(pid, name, user=0, kernel=0, parent=1, start=1, threads=1):
    fields = dict.fromkeys(range(4, 53), 0)
    fields |= {4: parent, 14: user, 15: kernel, 20: threads, 22: start}
    return f"{pid} ({name}) S " + " ".join(map(str, fields.values()))


def write_proc(folder, cpus, interfaces=(), processes=(), **files):
    """`cpus` has the ticks of each by its number, in the kernel's order."""
    lines = [f"cpu{n} {' '.join(map(str, ticks))}\n" for n, ticks in cpus.items()]
    files["stat"] = "".join(lines) + files.get("stat", "")
    files["net/dev"] = "Inter-| Receive\n" + "".join(
        f"{name:>6}:{received} 0 0 0 0 0 0 0 {sent} 0\n" for name, received, sent in interfaces
    )
    files |= {f"{line.split()[0]}/stat": line for line in processes}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def collect_on_mocks(attune, steps, options):
    """Each step is what /proc holds for a while."""
    for index, step in enumerate(steps):
        write_proc(attune.directory / f"proc{index}", **step)
    (attune.directory / "proc").symlink_to("proc0")
    (attune.directory / "diskstats").touch()
    script = "; ".join(
        f"sleep 0.45; ln -s proc{index} next; mv -T next proc" for index in range(1, len(steps))
    )
    mocks = {"ATTUNE_PROC": "proc", "ATTUNE_DISKSTATS": "diskstats"}
    options = {"options": options, "analysis": "system-overview", "env": os.environ | mocks}
    return attune.collect("sh", "-c", f"{script}; sleep 0.15", **options)


def test_a_mocked_machine_whose_parts_come_and_go(timer_attune):
    def step(count, **rest):
        meminfo = f"MemTotal: 1000000 kB\nMemAvailable: {900000 - 440000 * count} kB\n"
        vmstat = f"pswpin {count * 1000}\npswpout 0\noom_kill {5 + count // 2}\npgmajfault 0\n"
        return {
            "meminfo": meminfo,
            "vmstat": vmstat,
            "self/mounts": "p /proc p rw,hidepid=2",
        } | rest

    def ticks(count):
        return [30 * count, 10 * count, 20 * count, 20 * count, 5 * count, 0, 10 * count, 5 * count]

    old, brief = 3_000_000, 3_000_001
    steps = [
        step(
            0,
            cpus={0: ticks(0), 1: ticks(0)},
            interfaces=[("eth0", 2**32 - MB, 0), ("quiet", 0, 0), ("gone", 0, 0)],
            processes=[stat_line(2, "make"), stat_line(old, "a) b", 500), stat_line(3, "secret")],
        ),
        step(
            1,
            cpus={0: ticks(1), 1: ticks(1)},
            interfaces=[("quiet", 9, 9), ("eth0", 2 * MB, 5), ("gone", MB, 0), ("new", 9 * MB, 0)],
            processes=[
                stat_line(2, "make"),
                stat_line(old, "a) b", 520, 5),
                stat_line(3, "secret", 9),
                stat_line(brief, "cc", 7, parent=2),
            ],
        ),
        step(
            2,
            cpus={0: ticks(2)},
            interfaces=[("eth0", 2 * MB, 5), ("new", 11 * MB, 0)],
            processes=[stat_line(2, "make"), stat_line(brief, "cc", 4, parent=2, start=2)],
        ),
    ]
    result = collect_on_mocks(timer_attune, steps, only("a) b", "make"))
    found, summary = tables(result), result.summary()
    for row in found["CPUs"].values():
        assert numbers(row, "Busy", *STATES[:-1], "Idle Share") == [70, 40, 20, 0, 10, 5, 5, 20]
    assert result.rows("timeline")[-1]["Counter:CPU 1/User"] == "0.0"
    moved = {n: numbers(r, "Received", "Sent") for n, r in found["Busy Network Interfaces"].items()}
    assert moved == {"eth0": [3 * MB, 5], "gone": [MB, 0], "new": [2 * MB, 0]}
    assert result.times("process") == {"a) b": 0.25, "cc": 0.11}
    assert numbers(found["Top Processes"]["a) b"], "User Time", "Kernel Time") == [0.2, 0.05]
    assert int(summary["Swapped Bytes"]) == 2000 * os.sysconf("SC_PAGESIZE")
    assert "Memory ran short: up to 98% was in use" in summary["Verdict"]
    assert "killed 1 process." in summary["Verdict"]
    assert "hidepid" in prose(result) and "Pressure" not in prose(result)


def test_256_cpus_in_a_container_with_a_mask(timer_attune):
    (timer_attune.directory / "proc0/self/ns").mkdir(parents=True)
    (timer_attune.directory / "proc0/self/ns/pid").symlink_to("pid:[4026532000]")
    steps = [
        {"cpus": {n: [0] * 8 for n in range(256)}},
        {"cpus": {n: [50, 0, 0, 0] if n in (200, 255) else [0, 0, 0, 50] for n in range(256)}},
    ]
    result = collect_on_mocks(timer_attune, steps, [*only("none"), "-cpu-mask", "0-249"])
    cpus = tables(result)["CPUs"]
    assert list(cpus)[:3] == ["All", "200", "0"] and list(cpus)[-1] == "[Others]"
    assert float(cpus["All"]["Busy"]) == 0.4
    assert "The 250 CPUs" in prose(result) and "CPU 200 was saturated" in prose(result)
    assert "ran in a container" in prose(result)


@pytest.mark.parametrize("hard", [0, 10])
def test_interrupts_that_the_kernel_does_not_time_are_not_zero(timer_attune, hard):
    steps = [
        {"cpus": {0: [50 * n, 0, 0, 40 * n, 0, hard * n]}, "stat": "intr 99\n"} for n in (1, 2)
    ]
    result = collect_on_mocks(timer_attune, steps, only("none"))
    assert tables(result)["CPUs"]["All"]["Interrupt"] == ("10.0" if hard else "")
    assert ("Counter:All CPUs/Interrupt" in result.rows("timeline")[0]) == bool(hard)
    for words in "does not time hard interrupts", "0% in soft interrupts":
        assert (words in prose(result)) == (not hard)


def test_without_a_target_or_privilege(timer_attune):
    path = timer_attune.new_result_path()
    timer_attune.run("collect", "system-overview", "-r", path, "-duration", 0.3, *only("none"))
    result = Result(timer_attune, path)
    cpus = tables(result)["CPUs"]["All"]
    assert sum(float(cpus[title] or 0) for title in [*STATES[:-1], "Idle Share"]) > 99.5
    assert not result.times("process") and "The processes' time is read from /proc" in prose(result)


def machine(*cpus, scope="all", **gauges):
    """A second in which each CPU has these shares, and is idle for the rest."""
    trace = Trace().has("analysis", "system-overview").has("system-scope", scope)
    trace.has("memory-bytes", str(100 * MB)).gauge("System", "Used Memory", 50 * MB, IN_BYTES)
    for number, shares in enumerate(cpus):
        for state, share in {**shares, "Idle": 100 - sum(shares.values())}.items():
            trace.gauge(f"CPU {number}", state, share, IN_SHARES)
    for name, value in gauges.items():
        trace.gauge("System", name, value, IN_NUMBERS if name == "Run Queue" else IN_PERCENT)
    return trace


@pytest.mark.parametrize(
    ("cpus", "gauges", "words", "step"),
    [
        ([{}, {}], {}, "Neither the CPUs, nor memory, nor storage ran short", "report timeline"),
        ([{"User": 95}] * 2, {"Run Queue": 7}, "short: on average 7.0 threads", "process=app"),
        ([{}, {"Kernel": 99}], {}, "CPU 1 was saturated", "process=app"),
        ([{"User": 30}], {"CPU Pressure": 40}, "waited for a CPU for 40%", "process=app"),
        ([{"Stolen": 30}], {}, "hypervisor took 30%", "report timeline"),
        ([{}, {"Soft Interrupt": 40}], {}, "Interrupts took 40% of CPU 1", "process=app"),
        ([{"I/O Wait": 50}], {}, "50% of their time waiting for storage", "collect io"),
        ([{}], {"I/O Pressure": 60}, "Storage held threads up for 60%", "collect io"),
        ([{}], {"Memory Pressure": 30}, "stalled for it 30%", "ps -eo"),
    ],
)
def test_the_verdict_says_what_ran_short(attune, cpus, gauges, words, step):
    summary = machine(*cpus, **gauges).spend(10, "main").write(attune, time_ns=10**9).summary()
    assert words in summary["Verdict"] and step in summary["Next Step"]
    assert ("Neither" in summary["Verdict"]) == ("Neither" in words)


def test_a_small_part_of_a_cpus_work_is_not_its_top_process(attune):
    trace = machine({"User": 90}, {"User": 50}).spend(10, "main", cpu=0).spend(400, "main", cpu=1)
    cpus = tables(trace.write(attune, time_ns=10**9))["CPUs"]
    assert [cpus[cpu]["Top Process"] for cpu in "01"] == ["[Not Recorded]", "app"]


def test_stacks_tell_interrupts_from_the_kernel(attune):
    trace = machine({"User": 40, "Kernel": 40})
    trace.add("module", id=trace.module("vmlinux"), kind=1, path="vmlinux")

    def spend(milliseconds, functions):
        trace.spend(milliseconds, "main " + " ".join(f"vmlinux!{f}" for f in functions.split()))

    spend(300, "")
    spend(100, "sysvec_apic_timer_interrupt irqentry_exit schedule")
    spend(80, "do_IRQ irq_exit __do_softirq net_rx_action tcp_v4_rcv")
    spend(40, "handle_softirqs net_rx_action __sysvec_apic_timer_interrupt tick")
    spend(20, "handle_softirqs")
    found = tables(trace.write(attune, time_ns=10**9))
    times = numbers(found["Top Processes"]["app"], "User Time", "Kernel Time", "Interrupt Time")
    assert times == [0.3, 0.1, 0.14]
    assert float(found["Top Processes"]["[Not Recorded]"]["CPU Time"]) == 0.26
    times = {name: float(row["Interrupt Time"]) for name, row in found["Top Interrupts"].items()}
    assert times == {"NET_RX": 0.08, "Local timer interrupts": 0.04, "[Unnamed]": 0.02}
