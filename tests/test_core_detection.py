"""Which models mocked machines get, and how their events are encoded."""

import csv
import os
import re
from pathlib import Path

import pytest

from cores import CORES_TOOL, evaluate, models, rows
from harness import TESTS, run
from machines import Machine

PERFMON = Path(os.environ.get("ATTUNE_REFERENCE_DATA", "/nonexistent")) / "perfmon"
INTEL = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "any": "config:21"}
INTEL["cmask"] = "config:24-31"
AMD = INTEL | {"event": "config:0-7,32-35"}
ARM = {"event": "config:0-15"}
REGISTER = {"slots": "event=0x00,umask=0x4", "topdown-retiring": "event=0x00,umask=0x80"}


def x86(model, family=6, vendor="GenuineIntel", flags="fpu", stepping=4):
    text = f"vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\n"
    return text + f"model name\t: 12th of its kind\nstepping\t: {stepping}\nflags\t\t: {flags}\n"


def arm(part, variant=0, revision=0, implementer=0x41):
    text = (
        f"CPU implementer\t: {implementer:#x}\nCPU architecture: 8\nCPU variant\t: {variant:#x}\n"
    )
    return text + f"CPU part\t: {part:#x}\nCPU revision\t: {revision}\n"


def hybrid():
    return Machine().pmu("cpu_atom", INTEL, cpus="1").pmu("cpu_core", INTEL, REGISTER, cpus="0")


class Detected:
    def __init__(self, root, machine, *cpus, smt=1, watchdog=0, text=""):
        files = machine.files | {
            "proc/cpuinfo": "".join(f"processor\t: {n}\n{cpu}\n" for n, cpu in enumerate(cpus)),
            "proc/sys/kernel/nmi_watchdog": watchdog,
            "sys/devices/system/cpu/smt/active": smt,
            "mine": text,
        }
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(f"{content}\n")
        self.models, self.counters, self.codes = [], [], {}
        for kind, name, facts in rows("detect", root, root / "mine"):
            if kind == "machine":
                self.constants, self.watchdog = name, facts["watchdog"] == ["1"]
            elif kind == "core":
                self.models.append(name)
                self.counters.append(int(facts["counters"][0]))
                codes = self.codes[facts["unit"][0]] = {}
            else:
                codes[name] = int(facts["type"][0]), int(facts["config"][0], 0)


@pytest.fixture
def detect(tmp_path_factory):
    return lambda *parts, **options: Detected(tmp_path_factory.mktemp("root"), *parts, **options)


def test_a_machine_without_a_pmu_has_no_cores(detect):
    machine = Machine().pmu("software", {}).pmu("uncore_imc_0", INTEL, cpumask="0")
    assert detect(machine, x86(0x8F)).models == []


def test_skylake_has_eight_counters_only_where_smt_is_known_to_be_off(detect):
    machine = Machine().pmu("cpu", INTEL)
    on, off = detect(machine, x86(0x5E), watchdog=1), detect(machine, x86(0x5E), smt=0)
    assert (on.models, on.counters, on.watchdog) == (["skylake"], [4], True)
    assert on.constants == "HYPERTHREADING_ON=1 THREADS_PER_CORE=2 PER_THREAD=1"
    assert (off.counters, off.watchdog) == ([8], False)
    assert off.constants.startswith("HYPERTHREADING_ON=0 THREADS_PER_CORE=1")
    assert detect(machine, x86(0x5E, flags="fpu hypervisor avx"), smt=0).counters == [4]
    assert on.codes["cpu"]["MACHINE_CLEARS.COUNT"] == (100, 0x10401C3)
    assert on.codes["cpu"].keys() == models()["skylake"].events.keys()


def test_a_guest_is_not_offered_the_metrics_register(detect):
    host = detect(Machine().pmu("cpu", INTEL, REGISTER), x86(0x8F)).codes["cpu"]
    guest = detect(Machine().pmu("cpu", INTEL), x86(0x8F)).codes["cpu"]
    assert host.keys() - guest.keys() == {"TOPDOWN.SLOTS", "PERF_METRICS.RETIRING"}
    assert host["PERF_METRICS.RETIRING"] == (100, 0x8000)
    (values,) = evaluate("sapphirerapids", dict.fromkeys(guest, 1000))
    assert values.keys() == models()["sapphirerapids"].metrics.keys()


def test_each_kind_of_core_has_its_own_model_and_unit(detect):
    both = detect(hybrid(), x86(0xB7), x86(0xB7))
    assert (both.models, both.counters) == (["alderlake", "gracemont"], [8, 6])
    assert both.codes["cpu_atom"]["INST_RETIRED.ANY"] == (100, 0xC0)
    assert both.codes["cpu_core"]["INST_RETIRED.ANY"] == (101, 0xC0)
    assert detect(Machine().pmu("cpu", INTEL), x86(0x97)).models == ["alderlake"]
    assert detect(Machine().pmu("cpu", INTEL), x86(0xBE)).models == ["gracemont"]


def test_generic_events_name_their_unit_only_on_a_hybrid_cpu(detect):
    both = detect(hybrid(), x86(0xC6), x86(0xC6))
    assert both.models == ["generic", "generic-e-core"]
    assert both.codes["cpu_atom"]["instructions"] == (0, 100 << 32 | 1)
    assert both.codes["cpu_core"]["dTLB-load-misses"] == (3, 101 << 32 | 0x10003)
    one = detect(Machine().pmu("cpu", INTEL), x86(0x3E))
    assert (one.models, one.codes["cpu"]["instructions"]) == (["generic"], (0, 1))


def test_amd(detect):
    machine = Machine().pmu("cpu", AMD)
    cpus = {(25, 1): "generic", (25, 0x21): "generic", (25, 0x61): "zen4", (26, 2): "zen5"}
    for (family, model), name in (cpus | {(26, 0x50): "generic"}).items():
        assert detect(machine, x86(model, family, "AuthenticAMD")).models == [name]
    genoa = detect(machine, x86(0x11, 25, "AuthenticAMD"))
    assert genoa.codes["cpu"]["de_no_dispatch_per_slot.backend_stalls"] == (100, 0x100001EA0)


def test_arm(detect):
    machine = Machine().pmu("armv8_pmuv3_0", ARM, {"stall_slot": "event=0x3f"}, cpus="0")
    for cpu, name in {
        arm(0xD49, revision=2): "neoverse-n2",
        arm(0xD49, revision=3): "neoverse-n2-r0p3",
        arm(0xD49, variant=1): "neoverse-n2-r0p3",
        arm(0xD49, implementer=0x6D): "neoverse-n2",
        arm(0xD84): "neoverse-v3",
        arm(0xDF0): "neoverse",
        arm(0xD84, implementer=0xC0): "generic",
    }.items():
        assert detect(machine, cpu).models == [name]
    machine.pmu("armv8_pmuv3_1", ARM, cpus="1-2")
    assert detect(machine, arm(0xD40), arm(0xDF0)).models == ["neoverse-v1", "generic"]


def test_a_users_file_defines_a_new_cpu(detect):
    text = "cpu mine; counters 10\nmatch family=18 model=1-3 stepping=4\nlike graniterapids\n"
    text += "event TOPDOWN.SLOTS_P = event=0xa5"
    machine = Machine().pmu("cpu", INTEL)
    mine = detect(machine, x86(2, 18), text=text)
    assert (mine.models, mine.counters) == (["mine"], [10])
    assert mine.codes["cpu"]["TOPDOWN.SLOTS_P"] == (100, 0xA5)
    assert detect(machine, x86(2, 18, stepping=5), text=text).models == ["generic"]


@pytest.mark.skipif(not PERFMON.exists(), reason="needs $ATTUNE_REFERENCE_DATA/perfmon")
def test_every_cpu_in_intels_map_gets_its_model_or_the_generic_one(detect):
    names = {a: m.name for m in models().values() for a in [m.name, *m.facts["alias"]]}
    expected = {}
    with open(PERFMON / "intel/mapfile.csv") as stream:
        for cpu, _, path, kind, *_ in csv.reader(stream):
            if kind in ("core", "hybridcore"):
                product, *_, core = Path(path).stem.removesuffix("_core").split("_") * 2
                found = expected.setdefault(tuple(cpu.split("-")[1:3]), set())
                found.add(names[core] if product in names else "generic")
    for (family, model), wanted in expected.items():
        machine = hybrid() if len(wanted) > 1 else Machine().pmu("cpu", INTEL)
        cpu = x86(int(model, 16), int(family))
        assert set(detect(machine, cpu, cpu).models) == wanted, model


def test_an_unknown_model_is_refused_with_the_list():
    for name in ["pentium", "metrics"]:
        error = run(CORES_TOOL, "evaluate", input=f"{name}\n", check=False).stderr
        assert f"no CPU model '{name}'" in error and "haswell, broadwell" in error


def test_without_constants_the_events_say_whether_there_is_smt():
    counts = {"cycles": 1000, "UOPS_RETIRED.RETIRE_SLOTS": 1000}
    shared = counts | {"CPU_CLK_UNHALTED.THREAD_ANY": 1000}
    cases = counts, shared, shared | {"THREADS_PER_CORE": 1}, counts | {"HYPERTHREADING_ON": 1}
    assert [values.get("Retiring") for values in evaluate("skylake", *cases)] == [25, 50, 25, None]


def test_the_manual_names_every_model_and_metric():
    manual = (TESTS.parent / "docs/metrics.md").read_text()
    quoted = set(re.findall(r"`([^`]+)`", manual))
    for model in models().values():
        assert {model.name, *model.metrics} <= quoted
        assert all(facts["help"] for facts in model.metrics.values())
        assert all(facts["advice"] for facts in model.metrics.values() if facts["above"])
