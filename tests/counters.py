"""Machines whose cores count events, at rates that depend on the function that runs.

    result = counters.skylake().collect(attune)

profiles programs/hardware/pipeline.c, whose functions then have the figures of WORK.
programs/hardware/mock_counters.c tells how that works."""

import os
import struct
from typing import NamedTuple

from harness import run
from machines import ANY_CPU as ANY
from machines import Machine

GHZ = 3
GENERAL, FIXED, CYCLES, METRIC = range(4)
FUNCTION_LIMIT = 8
FORMATS = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "any": "config:21"}
FORMATS |= {"inv": "config:23", "cmask": "config:24-31"}
LEVEL_1 = ("Retiring", "Front-End Bound", "Bad Speculation", "Back-End Bound")


class Work(NamedTuple):
    """Percentages of slots, of which `memory` is a part of `back_end`."""

    retiring: float
    front_end: float
    speculation: float
    back_end: float
    memory: float
    cpi: float


WORK = {
    "compute": Work(80, 5, 5, 10, 2, 0.32),
    "chase": Work(10, 4, 2, 84, 78, 2.5),
    "guess": Work(30, 15, 45, 10, 4, 0.8),
    "decode": Work(30, 55, 5, 10, 4, 0.8),
}
OTHER_CODE = Work(25, 25, 25, 25, 10, 1)


def code(event, umask=0, cmask=0):
    return event | umask << 8 | cmask << 24


def intel_events(work):
    """Each kind of core has a function like this, of how often its events happen in a cycle."""
    return {
        0x3C: 1,
        0xC0: 1 / work.cpi,
        0xC4: 0.2 / work.cpi,
        code(0xC4, 0x20): 0.1 / work.cpi,
        0xC5: work.speculation / 2000,
        code(0xD1, 0x20): work.memory / 20000,
    }


def skylake_events(work):
    stalls, memory = work.back_end / 100, work.memory / 100
    return intel_events(work) | {
        code(0x3C, 1): 0.008,
        code(0x3C, 2): 0.008,
        code(0xC2, 2): 0.04 * work.retiring,
        code(0x0E, 1): 0.04 * (work.retiring + work.speculation),
        code(0x9C, 1): 0.04 * work.front_end,
        code(0x9C, 1, 4): 0.006 * work.front_end,
        code(0xA3, 0x04, 4): stalls,
        code(0xA3, 0x14, 20): memory,
        code(0xA3, 0x0C, 12): 0.9 * memory,
        code(0xA3, 0x05, 5): 0.8 * memory,
        code(0xA3, 0x06, 6): 0.7 * memory,
    }


def golden_cove_events(work):
    shares = [work.retiring, work.speculation, work.front_end, work.back_end]
    shares += [work.retiring / 10, work.speculation * 0.9, work.front_end * 0.6, work.memory]
    events = {code(0, 0x80 + i): 0.06 * share for i, share in enumerate(shares)}
    return (intel_events(work) | events) | {
        code(0, 4): 6,
        code(0xA4, 0x01): 6,
        code(0xC2, 0x02): 0.06 * work.retiring,
        code(0xC2, 0x01): 0.006 * work.retiring,
        code(0x9C, 0x01): 0.06 * work.front_end,
        code(0x9C, 0x01, 6): 0.006 * work.front_end,
        code(0xA4, 0x02): 0.06 * work.back_end,
        code(0xA4, 0x08): 0.054 * work.speculation,
        code(0xA4, 0x10): 0.06 * work.memory,
        code(0xA6, 0x21, 5): work.memory / 100,
        code(0x47, 0x03, 3): 0.009 * work.memory,
        code(0x47, 0x05, 5): 0.008 * work.memory,
        code(0x47, 0x09, 9): 0.007 * work.memory,
    }


def gracemont_events(work):
    shares = {0xC2: work.retiring, 0x71: work.front_end, 0x73: work.speculation}
    shares[0x74] = work.back_end
    return intel_events(work) | {event: 0.05 * share for event, share in shares.items()}


class CountingMachine(Machine):
    """`watchdog` is told in /proc; `held` counters are taken without a word. Groups take turns of
    `turn_ms`. Events with a code in `dead` read 0, and samples are precise up to `most_precise`.
    With `ibs`, precise events cannot leave out the kernel. No group with `unreadable` is read."""

    def __init__(
        self,
        model,
        smt=True,
        watchdog=False,
        held=0,
        turn_ms=1,
        dead=(),
        most_precise=2,
        work=WORK,
        ibs=False,
        unreadable=ANY,
    ):
        super().__init__()
        self.work, self.dead, self.most_precise, self.cores = work, dead, most_precise, b""
        self.head = struct.pack("<5Q", held, watchdog, ibs, round(5 * turn_ms), unreadable)
        info = f"vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {model}\nstepping\t: 3\n"
        info += "model name\t: A mocked CPU\n"
        cpus = range(os.cpu_count())
        self.files["proc/cpuinfo"] = "\n".join(f"processor\t: {cpu}\n{info}" for cpu in cpus)
        self.files["proc/sys/kernel/nmi_watchdog"] = int(watchdog)
        self.files["sys/devices/system/cpu/smt/active"] = int(smt)

    def core(self, name, counters, events_of, cpu=ANY):
        works = [*self.work.values()]
        works += [OTHER_CODE] * (FUNCTION_LIMIT - len(works))
        tables = [events_of(work) for work in works]
        named = {}
        if 0x400 in tables[0]:
            parts = (
                "retiring bad-spec fe-bound be-bound heavy-ops br-mispredict fetch-lat mem-bound"
            )
            named = {
                f"topdown-{p}": f"event=0,umask={128 + i}" for i, p in enumerate(parts.split())
            }
            named["slots"] = "event=0,umask=4"
        self.pmu(name, FORMATS, named, **({} if cpu == ANY else {"cpus": cpu}))
        for config in [*tables[0], ANY]:
            kind = {0x3C: CYCLES, 0xC0: FIXED, 0x400: FIXED}.get(config, GENERAL)
            kind = METRIC if config >> 11 == 0x10 else kind
            rates = [GHZ * table.get(config, 1e-4) * (config not in self.dead) for table in tables]
            rule = (self.type, config, cpu, kind, counters, self.most_precise, *rates)
            self.cores += struct.pack(f"<6Q{FUNCTION_LIMIT}d", *rule)
        return self

    def install(self, attune, source="programs/hardware/pipeline.c"):
        """Returns the program, whose functions are those of `work`."""
        super().install(attune)
        program = attune.build(source, flags=["-no-pie"])
        symbols = [line.split() for line in run("nm", "-S", program).stdout.splitlines()]
        places = {s[3]: (int(s[0], 16), int(s[1], 16)) for s in symbols if len(s) == 4}
        spans = [places.get(name, (0, 0)) for name in self.work]
        spans += [(0, 0)] * (FUNCTION_LIMIT - len(spans))
        bounds = [begin for begin, _ in spans] + [begin + size for begin, size in spans]
        functions = struct.pack(f"<{2 * FUNCTION_LIMIT}Q", *bounds)
        (attune.directory / "machine/counters").write_bytes(self.head + functions + self.cores)
        mock = attune.build("programs/hardware/mock_counters.c", flags=["-shared", "-fPIC", "-O0"])
        attune.wrapper[-1] = attune.wrapper[-1].replace("=", f"={mock}:", 1)
        return program

    def collect(self, attune, *arguments, analysis="uarch-exploration", options=()):
        return attune.collect(self.install(attune), *arguments, analysis=analysis, options=options)


def skylake(smt=True, **traits):
    """Four general counters, or eight without SMT."""
    return CountingMachine(0x5E, smt, **traits).core("cpu", 4 if smt else 8, skylake_events)


def sapphire_rapids(**traits):
    """Its level 1 and 2 come from the metrics register for the run, and from events for rows."""
    return CountingMachine(0x8F, **traits).core("cpu", 8, golden_cove_events)


def alder_lake(**traits):
    """The first allowed CPU is a P-core and the second an E-core; see the program's mode `cpus`."""
    first, second = sorted(os.sched_getaffinity(0))[:2]
    machine = CountingMachine(0x97, **traits).core("cpu_core", 8, golden_cove_events, first)
    return machine.core("cpu_atom", 6, gracemont_events, second)


def two_phases():
    """Three groups take turns that are as long as the phases of the program's mode `phases`."""
    return sapphire_rapids(turn_ms=120)
