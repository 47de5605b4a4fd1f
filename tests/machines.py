"""Machines with hardware that this one lacks, for programs/hardware/mock_machine.c to play."""

import errno
import os
import struct
from pathlib import Path

ANY_CPU = 2**64 - 1
PMUS = "sys/bus/event_source/devices"
INTEL_CORE = {"event": "config:0-7", "umask": "config:8-15", "ldlat": "config1:0-15"}
INTEL_UNCORE = {"event": "config:0-7", "umask": "config:8-15"}
LINE_IN_MIB = "6.103515625e-5"

# Values of `data_src`.
LOAD, STORE = 2, 4
L1_HIT, L1_MISS = (0x08 | 2) << 5, (0x08 | 4) << 5
L2_HIT, DRAM_HIT = (0x20 | 2) << 5 | 2 << 33, (0x80 | 2) << 5 | 13 << 33


def growing(rate, start=0, wrap=2**63, step_s=1e-6):
    """A number in a file that starts with ~."""
    return f"{{{start} {rate} {wrap} {step_s}}}"


class Machine:
    def __init__(self):
        self.files, self.rules, self.type = {}, b"", 99

    def pmu(self, name, formats, events=None, **files):
        """Adds a unit, which the events that follow are of."""
        self.type += 1
        entries = {"type": self.type, **files}
        entries |= {f"format/{term}": bits for term, bits in formats.items()}
        entries |= {f"events/{event}": terms for event, terms in (events or {}).items()}
        self.files |= {f"{PMUS}/{name}/{path}": text for path, text in entries.items()}
        return self

    def event(self, config, cpu=ANY_CPU, **traits):
        """Lets an event open. The traits are the members of `struct rule`."""
        rule = dict(leader=0, most_precise=0, can_exclude=1, refusal=0, rate=0, percent=0)
        rule |= dict(data_source=0, weight=0) | traits
        self.rules += struct.pack("<11Q", self.type, config, cpu, *rule.values())
        return self

    def counter(self, config, bytes_per_s, percent=100, **traits):
        return self.event(config, can_exclude=0, rate=bytes_per_s // 64, percent=percent, **traits)

    def nodes(self, *cpu_lists):
        self.files |= {"nodes": "", "sys/devices/system/node/has_memory": f"0-{len(cpu_lists) - 1}"}
        for node, cpus in enumerate(cpu_lists):
            self.files[f"sys/devices/system/node/node{node}/cpulist"] = cpus
        return self

    def zone(self, folder, name, watts, wrap_j=262143):
        """Adds a powercap zone, whose counter is about to wrap. It is closed for `watts` None."""
        path, wrap = f"sys/class/powercap/{folder}", wrap_j * 10**6
        self.files |= {f"{path}/name": name, f"{path}/max_energy_range_uj": wrap}
        if watts is not None:
            self.files[f"{path}/energy_uj"] = "~" + growing(watts * 1e6, wrap - 10**6, wrap)
        return self

    def cpu(self, number, states, khz=None, wakes_every_s=1e-6):
        """`states` has the share of the time in each idle state. As in the kernel, their files
        grow only when the CPU wakes, and /proc/stat all the time."""
        path, idle = f"sys/devices/system/cpu/cpu{number}", sum(states.values())
        line = f"cpu{number} {growing(100 - 100 * idle)} 0 0 {growing(100 * idle)} 0 0 0 0 0 0\n"
        self.files["proc/stat"] = self.files.get("proc/stat", "~cpu  0 0 0 0 0 0 0 0 0 0\n") + line
        for index, (name, share) in enumerate(states.items()):
            time = growing(share * 1e6, 10**9, step_s=wakes_every_s)
            self.files[f"{path}/cpuidle/state{index}/name"] = name
            self.files[f"{path}/cpuidle/state{index}/time"] = f"~{time}"
        # A folder in a file's place hides the real one.
        self.files[f"{path}/cpuidle/state{len(states)}/name/none"] = ""
        if not khz:
            self.files[f"{path}/cpufreq/scaling_driver/none"] = ""
        else:
            self.files[f"{path}/cpufreq/scaling_driver"] = "mock"
            self.files[f"{path}/cpufreq/scaling_cur_freq"] = khz
        return self

    def install(self, attune):
        root = attune.directory / "machine"
        (root / PMUS).mkdir(parents=True)
        for path, text in self.files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(f"{text}\n")
        Path(root, "events").write_bytes(self.rules)
        mock = attune.build("programs/hardware/mock_machine.c", flags=["-shared", "-fPIC", "-O0"])
        attune.wrapper = [*attune.wrapper, "env", f"MOCK_MACHINE={root}", f"LD_PRELOAD={mock}"]


def intel_core(machine, name, loads, stores, aux=False, cpu=ANY_CPU, load=DRAM_HIT, most_precise=3):
    """Loads take 200 cycles, and stores hit L1."""
    events = {"mem-loads": f"event={loads & 255:#x},umask={loads >> 8:#x},ldlat=3"}
    events["mem-stores"] = f"event={stores & 255:#x},umask={stores >> 8:#x}"
    events |= {"mem-loads-aux": "event=0x03,umask=0x82"} if aux else {}
    machine.pmu(name, INTEL_CORE, events, **({} if cpu == ANY_CPU else {"cpus": cpu}))
    machine.event(0x8203, cpu)
    traits = dict(cpu=cpu, most_precise=most_precise)
    machine.event(loads, leader=0x8203 * aux, data_source=LOAD | load, weight=200, **traits)
    return machine.event(stores, data_source=STORE | L1_HIT, **traits)


def intel_server(machine, refusal=0):
    """Two packages of three channels, each of which reads 1 GB and writes 0.5 GB a second."""
    events = {"cas_count_read": "event=0x04,umask=0x03", "cas_count_write": "event=0x04,umask=0x0c"}
    events |= {f"{name}.scale": LINE_IN_MIB for name in events} | {
        f"{name}.unit": "MiB" for name in events
    }
    for channel in range(3):
        machine.pmu(f"uncore_imc_{channel}", INTEL_UNCORE, events, cpumask="0,28")
        machine.counter(0x304, 2**30, refusal=refusal).counter(0xC04, 2**29, refusal=refusal)
    free = {"data_read": "event=0xff,umask=0x20", "data_write": "event=0xff,umask=0x21"}
    machine.pmu("uncore_imc_free_running_0", INTEL_UNCORE, free, cpumask="0,28")
    return machine.counter(0x20FF, 3 * 2**30).counter(0x21FF, 3 * 2**29)


def skylake():
    return intel_server(intel_core(Machine(), "cpu", 0x1CD, 0x82D0, most_precise=1))


def sapphire_rapids():
    """Its memory controllers are closed to the user."""
    return intel_server(intel_core(Machine(), "cpu", 0x1CD, 0x2CD, aux=True), errno.EACCES)


def alder_lake():
    """The first allowed CPU is a P-core, whose loads reach DRAM, and the second an E-core, whose
    loads hit L2. It reads 4 GB and writes 2 GB a second."""
    first, second = sorted(os.sched_getaffinity(0))[:2]
    machine = intel_core(Machine(), "cpu_core", 0x1CD, 0x2CD, aux=True, cpu=first)
    intel_core(machine, "cpu_atom", 0x5D0, 0x6D0, cpu=second, load=L2_HIT)
    events = {"data_read": "event=0xff,umask=0x20", "data_write": "event=0xff,umask=0x30"}
    for unit in range(2):
        machine.pmu(f"uncore_imc_free_running_{unit}", INTEL_UNCORE, events, cpumask=0)
        machine.counter(0x20FF, 2**31).counter(0x30FF, 2**30)
    return machine


def zen(family, model, filters):
    """With `filters`, its kernel can keep IBS to user mode."""
    machine = Machine()
    machine.files["proc/cpuinfo"] = f"cpu family\t: {family}\nmodel name\t: Zen\nmodel\t\t: {model}"
    machine.pmu("ibs_op", {"cnt_ctl": "config:19"} | ({"swfilt": "config2:0"} if filters else {}))
    machine.event(1 << 19, can_exclude=filters, data_source=LOAD | DRAM_HIT, weight=200)
    machine.pmu("amd_df", {"event": "config:0-7,32-35,59-60", "umask": "config:8-15"}, cpumask=0)
    for channel in range(8):
        machine.counter(channel // 4 << 32 | 0x3807 + 0x40 * (channel % 4), 2**30, percent=50)
    return machine


def zen_3():
    """Eight channels move 1 GB a second each, and share four counters."""
    return zen(0x19, 0x01, filters=False)


def zen_4(filters=False):
    """Two channels read 1 GB and write 0.5 GB a second each."""
    machine = zen(0x19, 0x11, filters)
    for channel in range(2):
        machine.pmu(
            f"amd_umc_{channel}", {"event": "config:0-7", "rdwrmask": "config:8-9"}, cpumask=0
        )
        machine.counter(0x10A, 2**30).counter(0x20A, 2**29)
    return machine
