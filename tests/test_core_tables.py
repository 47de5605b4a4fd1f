"""Every event and formula of the built-in models, against the files that the vendors publish."""

import csv
import dataclasses
import functools
import json
import os
import random
import re
from collections import defaultdict
from pathlib import Path

import pytest

from cores import evaluate, models

DATA = Path(os.environ.get("ATTUNE_REFERENCE_DATA", "/nonexistent"))
PERFMON = DATA / "perfmon"
pytestmark = pytest.mark.skipif(not PERFMON.exists(), reason="needs $ATTUNE_REFERENCE_DATA/perfmon")

# The folders of each model, and its column in Intel's sheet of formulas.
INTEL = {
    "haswell": ("HSW HSX", "HSW"),
    "broadwell": ("BDW BDX", "BDW"),
    "skylake": ("SKL", "SKL/KBL"),
    "skylakex": ("SKX CLX", "CLX"),
    "icelake": ("ICL ICX TGL", "ICL"),
    "sapphirerapids": ("SPR EMR", "SPR"),
    "graniterapids": ("GNR", "GNR"),
    "alderlake": ("ADL", "ADL/RPL"),
    "meteorlake": ("MTL", "MTL"),
}
E_CORES = {"gracemont": ("ADL", "GRT"), "crestmont": ("MTL", "CMT")}
AMD = {"zen4": "genoa", "zen5": "turin"}
ARM = {f"neoverse-{core}": f"neoverse-{core}" for core in "n1 n2 n2-r0p3 v1 v2 n3 v3".split()}
ARM["neoverse"] = "neoverse-v3"
GENERIC = ["generic", "generic-e-core"]

# Where the tables differ from the files, or the files are silent, and why.
EVENT_DEVIATIONS = {
    # The files give placeholders for fixed counters 0 and 1. The kernel takes the general code.
    "INST_RETIRED.ANY": "INST_RETIRED.ANY_P",
    "CPU_CLK_UNHALTED.THREAD": "CPU_CLK_UNHALTED.THREAD_P",
    "CPU_CLK_UNHALTED.THREAD_ANY": "CPU_CLK_UNHALTED.THREAD_P_ANY",
    "CPU_CLK_UNHALTED.CORE": "CPU_CLK_UNHALTED.CORE_P",
}
# The codes of the metrics register are the kernel's own, and count up from 0x8000.
REGISTER = """RETIRING BAD_SPECULATION FRONTEND_BOUND BACKEND_BOUND HEAVY_OPERATIONS
    BRANCH_MISPREDICTS FETCH_LATENCY MEMORY_BOUND""".split()
# No file here has Zen 5's FLOPs. Linux's list has the code of Zen 4, less the bit for bfloat.
ZEN5_FLOPS_MASK = 0x0F
FORMULA_DEVIATIONS = {
    # AMD scales it down by a second event. The published counts, like perf, use the plain share.
    ("zen4", "SMT Contention"): "100 * de_no_dispatch_per_slot.smt_contention / (6 * cycles)",
    # AMD divides by an unrelated event, so that the two parts do not add up to their parent.
    ("zen5", "Machine Clears"): "Bad_Speculation - Branch_Mispredicts",
    # Arm has no formula for this core's vectors, which are 256 bits wide.
    ("neoverse-v1", "FLOPs per Cycle"): "(FP_FIXED_OPS_SPEC + 2 * FP_SCALE_OPS_SPEC) / cycles",
    ("neoverse-v1", "FLOPs"): "FP_FIXED_OPS_SPEC + 2 * FP_SCALE_OPS_SPEC",
}
# Ratios that a vendor does not define, over events whose codes are checked.
PLAIN = {
    "Clockticks": "cycles",
    "Instructions Retired": "instructions",
    "CPI Rate": "cycles / instructions",
    "Branch Mispredict Ratio": "100 * branch-misses / branches",
    "Branch MPKI": "1000 * branch-misses / instructions",
}
INTEL_PLAIN = PLAIN | {
    "DTLB MPKI": "1000 * DTLB_LOAD_MISSES.WALK_COMPLETED / instructions",
    "ITLB MPKI": "1000 * ITLB_MISSES.WALK_COMPLETED / instructions",
    "L3 Bytes": "64 * (L2_LINES_IN.ALL + L2_TRANS.L2_WB)",
    "L3 Read Bytes": "64 * L2_LINES_IN.ALL",
    "L3 Write Bytes": "64 * L2_TRANS.L2_WB",
}
INTEL_TITLES = {
    "CPI Rate": "Info_Thread_CPI",
    "L1D MPKI": "Info_Memory_L1MPKI",
    "L2 MPKI": "Info_Memory_L2MPKI",
    "LLC MPKI": "Info_Memory_L3MPKI",
    "FLOPs per Cycle": "Info_Core_FLOPc",
}
NAME = re.compile(r"(?<![\w.])[#%A-Za-z][\w.:]*(?:-[A-Za-z]+)*")
KEYWORDS = {"if", "else", "min", "max"}


@functools.cache
def load(pattern):
    (path,) = PERFMON.glob(pattern)
    return json.loads(path.read_text())


def test_every_model_has_a_vendors_file():
    assert set(models()) == {*INTEL, *E_CORES, *AMD, *ARM, *GENERIC}


def intel_events(folder, model):
    core = model if model in E_CORES else "cove" if folder in ("ADL", "MTL") else ""
    events = load(f"intel/{folder}/events/*{core}_core.json")["Events"]
    return {event["EventName"]: event for event in events}


def intel_terms(event, modifier):
    keys = dict(event="EventCode", umask="UMask", cmask="CounterMask", edge="EdgeDetect")
    keys |= dict(inv="Invert", any="AnyThread", config1="MSRValue")
    terms = {term: int(event.get(key, "0"), 0) for term, key in keys.items()}
    terms |= {"cmask": int(modifier[1:])} if re.fullmatch(r"c\d+", modifier) else {}
    return {term: value for term, value in terms.items() if value}


def counter_bits(text):
    return 0 if "Fixed" in text else sum(1 << int(number) for number in text.split(","))


def check_intel_event(model, own, name, events):
    facts = model.events[own]
    name, _, modifier = name.partition(":")
    fixed = re.findall(r"Fixed counter (\d)", events[name]["Counter"])
    assert fixed == facts["fixed"] or name.endswith(("_P", "_P_ANY"))
    event = events[EVENT_DEVIATIONS.get(name, name)]
    assert model.terms(own) == intel_terms(event, modifier)
    for fact, key in [("counters", "Counter"), ("counters-without-smt", "CounterHTOff")]:
        if key in event:
            existing = (1 << int(model.facts[fact][0])) - 1
            assert int(facts["fits"][0]) & existing == counter_bits(event[key])
    needs = {"alone": event["TakenAlone"] == "1", "privilege": event.get("AnyThread") == "1"}
    needs["lead"] = name == "TOPDOWN.SLOTS"
    assert set(facts["needs"]) - {"apart"} == {need for need, holds in needs.items() if holds}


@pytest.mark.parametrize("name", INTEL | E_CORES)
def test_intels_events(name):
    model = models()[name]
    for folder in (INTEL | E_CORES)[name][0].split():
        events = intel_events(folder, name)
        for own, facts in model.events.items():
            print(folder, own)
            if own.startswith("PERF_METRICS."):
                assert model.terms(own) == {"umask": 0x80 + REGISTER.index(own.split(".")[1])}
                assert (facts["needs"], facts["fits"]) == (["slots"], ["0"])
                continue
            for known_as in [own, *(alias for alias in facts["alias"] if alias[0].isupper())]:
                check_intel_event(model, own, known_as, events)


@pytest.mark.parametrize("name", AMD)
def test_amds_events(name):
    text = (PERFMON / f"amd/perfspect/{AMD[name]}_events.txt").read_text()
    codes = {}
    for terms, event in re.findall(r"^cpu/(.*),name='(.*)'", text, re.M):
        pairs = (term.split("=") for term in terms.split(","))
        codes[re.sub(r"(?<=cyc|ops)\d$", "", event)] = {key: int(n, 0) for key, n in pairs}
    listed = {event["name"]: event for event in load("amd/libpfm4/*zen4.json")}
    flops = listed["RETIRED_SSE_AVX_FLOPS"]
    every = next(int(mask["umask"], 0) for mask in flops["umasks"] if mask["name"] == "ANY")
    codes["ex_ret_instr"] = {"event": int(listed["RETIRED_INSTRUCTIONS"]["code"], 0)}
    codes["ex_ret_brn_tkn"] = {"event": int(listed["RETIRED_TAKEN_BRANCH_INSTRUCTIONS"]["code"], 0)}
    codes["fp_ret_sse_avx_ops.all"] = {
        "event": int(flops["code"], 0),
        "umask": every if name == "zen4" else ZEN5_FLOPS_MASK,
    }
    model = models()[name]
    for event, facts in model.events.items():
        assert model.terms(event) == codes[event], event
        assert facts["needs"] == ["pair"] * (codes[event]["event"] == 3) and not facts["counters"]


@pytest.mark.parametrize("name", ARM)
def test_arms_events(name):
    events, model = load(f"arm/{ARM[name]}.json")["events"], models()[name]
    for event, facts in model.events.items():
        assert model.terms(event) == {"event": int(events[event]["code"], 0)}, event
        assert not facts["needs"] and not facts["counters"]


@pytest.mark.parametrize("name", GENERIC)
def test_the_kernels_events(name):
    header = Path("/usr/include/linux/perf_event.h").read_text()
    ids = {key: int(n) for key, n in re.findall(r"PERF_COUNT_HW_(\w+)\s*= (\d+)", header)}
    caches = {"L1-dcache": "L1D", "LLC": "LL", "dTLB": "DTLB", "iTLB": "ITLB"}
    model = models()[name]
    for event, facts in model.events.items():
        cache, _, result = event.partition("-load")
        if result:
            miss = ids["CACHE_RESULT_MISS" if result == "-misses" else "CACHE_RESULT_ACCESS"]
            code = "cache", ids[f"CACHE_{caches[cache]}"] | ids["CACHE_OP_READ"] << 8 | miss << 16
        else:
            code = "hardware", ids[(facts["alias"] or [event])[0].upper().replace("-", "_")]
        kind, config = facts["terms"][0].split("=")
        assert (kind, int(config, 0)) == code


@functools.cache
def compiled(formula):
    def looked_up(name):
        return name[0] if name[0] in KEYWORDS else f"value({name[0]!r})"

    return compile(NAME.sub(looked_up, formula).strip(), formula, "eval")


def work_out(formula, model, counts, definitions):
    def value(name):
        if name in definitions:
            return work_out(str(definitions[name]), model, counts, definitions)
        return counts[name] if name in counts else counts[model.find(name)]

    return eval(compiled(formula), {"value": value})


def check_formulas(model, formulas, definitions=None, constants=None, adjust=None):
    """Compares the metrics in `formulas` on random counts. The tables may raise a value to 0."""
    draw, sets = random.Random(8).uniform, []
    for _ in range(60):
        counts = {event: round(10 ** draw(7, 9.5)) for event in model.events}
        counts[model.find("cycles")] = round(10 ** draw(8, 10))
        sets.append(counts | (adjust(counts) if adjust else {}) | (constants or {}))
    results = evaluate(model.name, *sets)
    for title, formula in formulas.items():
        compared = 0
        for counts, ours in zip(sets, results):
            theirs = work_out(formula, model, counts, definitions or {})
            if not ours[title] == 0 > theirs:
                assert ours[title] == pytest.approx(theirs, rel=1e-9, abs=1e-9), title
            compared += ours[title] != 0
        assert compared >= 3, f"{title} was hardly tested"


def check_all_formulas(model, formulas, definitions=None, **options):
    """Fails on a metric that `formulas` lacks."""
    formulas = {
        title: FORMULA_DEVIATIONS.get((model.name, title)) or formulas[title]
        for title in model.metrics
    }
    own = {name: f for title, f in formulas.items() for name in model.metrics[title]["alias"]}
    check_formulas(model, formulas, own | (definitions or {}), **options)


def floating_point(model):
    """Intel's sums of events by their masks, and the share of vectors, which it does not define."""
    kinds = {e: model.terms(e)["umask"] for e in model.events if e.startswith("FP_ARITH")}

    def total(mask):
        return "(" + " + ".join([e for e, bit in kinds.items() if bit & mask] or ["0"]) + ")"

    sums = {"SCALAR": 0x03, "4_FLOPS": 0x18, "8_FLOPS": 0x60}
    definitions = {f"FP_ARITH_INST_RETIRED.{name}": total(mask) for name, mask in sums.items()}
    # Half precision would take five more counters, and is left out.
    halves = "SCALAR COMPLEX_SCALAR 128B_PACKED 256B_PACKED 512B_PACKED".split()
    definitions |= {f"FP_ARITH_INST_RETIRED2.{name}_HALF": 0 for name in halves}
    shares = {"Vectorization": 0xFF, "DP Vectorization": 0x55, "SP Vectorization": 0xAA}
    return definitions, {
        title: f"100 * {total(mask & 0xFC)} / {total(mask)}" for title, mask in shares.items()
    }


def spelled_out(metric):
    names = {part["Alias"]: part["Name"] for part in metric["Events"] + metric["Constants"]}
    return NAME.sub(lambda alias: names.get(alias[0], alias[0]), metric["Formula"])


@pytest.mark.parametrize("smt", [0, 1])
@pytest.mark.parametrize("name", INTEL)
def test_intels_formulas(name, smt):
    model = models()[name]
    definitions, vectorization = floating_point(model)
    # FLOPs are per cycle of the thread, where Intel has them per cycle of the core.
    definitions["CPU_CLK_UNHALTED.DISTRIBUTED"] = "cycles"
    for folder in INTEL[name][0].split():
        path = f"intel/{folder}/metrics/*_metrics*" + "core" * (folder in ("ADL", "MTL"))
        metrics = load(f"{path}.json")["Metrics"]
        theirs = {metric["MetricName"]: metric for metric in metrics}
        formulas = INTEL_PLAIN | vectorization
        formulas |= {model.find(key): spelled_out(m) for key, m in theirs.items()}
        formulas |= {
            t: spelled_out(theirs[key]) for t, key in INTEL_TITLES.items() if key in theirs
        }
        if "FLOPs per Cycle" in formulas:
            formulas["FLOPs per Cycle"] = formulas["FLOPs per Cycle"].replace(
                "HYPERTHREADING_ON", "0"
            )
            # Intel weighs both precisions in one formula, which gives each if the other is absent.
            formulas["FLOPs"] = flops = f"({formulas['FLOPs per Cycle']}) * cycles"
            flops = NAME.sub(lambda name: str(definitions.get(name[0], name[0])), flops)
            for title, other in ("SP FLOPs", "DOUBLE"), ("DP FLOPs", "SINGLE"):
                formulas[title] = re.sub(rf"FP_ARITH\S*_{other}", "0", flops)
        constants = {"HYPERTHREADING_ON": smt, "THREADS_PER_CORE": 1 + smt}
        check_all_formulas(model, formulas, definitions, constants=constants)


def sheet(file, column):
    """An empty cell is as its neighbour on the right, an older core."""
    with open(PERFMON / "intel" / file, encoding="utf-8-sig", errors="replace") as stream:
        lines = list(csv.reader(stream))
    head = next(line for line in lines if line[0] == "Key")
    levels = sum(title.startswith("Level") for title in head)
    columns = range(head.index(column), head.index("Locate-with"))
    columns = [i for i in columns if head[i] != "SPR-HBM"]
    cells = {
        "".join(line[1 : 1 + levels]): next((line[i] for i in columns if line[i]), "")
        for line in lines
    }
    return {name: formula for name, formula in cells.items() if formula}


@pytest.mark.parametrize("name", INTEL)
def test_intels_formulas_for_one_thread_and_without_the_metrics_register(name):
    model, definitions = models()[name], sheet("TMA_Metrics-full.csv", INTEL[name][1])
    definitions |= {"#PERF_METRICS_MSR": 0, "#EBS_Mode": 1, "#SMT_on": 1, "#PMM_App_Direct": 0}
    definitions |= {"TOPDOWN.SLOTS": "TOPDOWN.SLOTS_P"}
    # The thread's own recovery, in place of half of the core's, which takes privilege.
    definitions |= {"INT_MISC.RECOVERY_CYCLES_ANY": "2 * INT_MISC.RECOVERY_CYCLES"}
    # A precise event has the code of the plain one.
    definitions |= {f"{event}_PS": event for event in model.events}
    formulas = {model.find(key): f"100 * {key}" for key in definitions}
    formulas = {
        t: formulas[t] for t, facts in model.metrics.items() if "% of" in str(facts["unit"])
    }
    assert len(formulas) == 17

    def alone_at_times(counts):
        alone, always = "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE", "CPU_CLK_UNHALTED.REF_XCLK"
        if alone in counts:
            return dict(zip([alone, always], sorted([counts[alone], counts[always]])))
        return {"TOPDOWN.SLOTS_P": 5 * counts[model.find("cycles")]}

    events = {
        event: facts for event, facts in model.events.items() if set(facts["needs"]) <= {"apart"}
    }
    ordinary = dataclasses.replace(model, events=events)
    constants = {"HYPERTHREADING_ON": 1, "PER_THREAD": 1}
    check_formulas(ordinary, formulas, definitions, constants, adjust=alone_at_times)


@pytest.mark.parametrize("name", E_CORES)
def test_the_formulas_of_e_cores(name):
    model, definitions = models()[name], sheet("E-core_TMA_Metrics.csv", E_CORES[name][1])
    formulas = INTEL_PLAIN | {model.find(key): f"100 * {key}" for key in definitions}
    formulas |= {"Front-End Latency": "100 * IFetch_Latency", "CPI Rate": "CPI"}
    formulas |= {"Front-End Bandwidth": "100 * IFetch_Bandwidth", "FLOPs per Cycle": "FLOPc"}
    formulas["FLOPs"] = "FLOPc * cycles"
    formulas |= {"L1 Bound": "L1_Bound", "Store Bound": "Store_Bound"}
    # Intel gives the levels as shares of all stalls on misses, whose count cancels out.
    definitions |= {"MEM_BOUND_STALLS.LOAD": 7, "MEM_BOUND_STALLS_LOAD.ALL": 7}
    for level, share in {"L2": "L2Hit", "L3": "L3Hit", "DRAM": "L3Miss"}.items():
        formulas[
            f"{level} Bound"
        ] = f"%_Load_Miss_Bound_Cycles * %_LoadMissBound_with_{share} / 100"
    misses = {"L1D": "MEM_LOAD_UOPS_RETIRED.L1_MISS", "L2": "MEM_LOAD_UOPS_RETIRED.L2_MISS"}
    for cache, event in (misses | {"LLC": "LONGEST_LAT_CACHE.MISS"}).items():
        formulas[f"{cache} MPKI"] = f"1000 * {event} / instructions"
    check_all_formulas(model, formulas, definitions)


@pytest.mark.parametrize("name", AMD)
def test_amds_formulas(name):
    model, theirs = models()[name], {}
    for metric in load(f"amd/perfspect/{AMD[name]}_metrics.json"):
        # An event that stands in several groups has a digit after its name.
        theirs[metric["name"]] = re.sub(
            r"\[((.*?)\d?)\]",
            lambda name: name[1 if name[1] in model.events else 2],
            metric["expression"],
        )
    fills = "ls_dmnd_fills_from_sys.dram_io_near + ls_dmnd_fills_from_sys.dram_io_far"
    formulas = PLAIN | {
        "CPI Rate": theirs["CPI"],
        "Branch Mispredict Ratio": "100 * " + theirs["Branch Misprediction Ratio"],
        "L1D MPKI": theirs["L2 Cache Accesses from L1 Data Cache Misses PTI"],
        "L2 MPKI": theirs["L2 Cache Misses from L1 Data Cache Misses PTI"],
        "LLC MPKI": f"1000 * ({fills}) / instructions",
        "DTLB MPKI": theirs["L2 DTLB Misses and Data Page Walks PTI"],
        "ITLB MPKI": theirs["L2 ITLB Misses and Instruction Page Walks PTI"],
        "FLOPs per Cycle": "fp_ret_sse_avx_ops.all / cycles",
        "FLOPs": "fp_ret_sse_avx_ops.all",
        "L3 Bytes": f"64 * ({theirs['All L2 Cache Misses PTI']}) * instructions / 1000",
    }
    for title, formula in theirs.items():
        for path in re.findall(r"Pipeline Utilization - (.*) \(%\)", title):
            formulas[model.find(path.replace(" - ", ".").replace(" ", "_"))] = formula
    check_all_formulas(model, formulas)


@pytest.mark.parametrize("name", ARM)
def test_arms_formulas(name):
    model, file = models()[name], load(f"arm/{ARM[name]}.json")
    theirs = {key: metric["formula"] for key, metric in file["metrics"].items()}
    keys = {
        "Retiring": "retiring",
        "Front-End Bound": "frontend_bound",
        "Bad Speculation": "bad_speculation",
        "Back-End Bound": "backend_bound",
        "Branch MPKI": "branch_mpki",
        "L1D MPKI": "l1d_cache_mpki",
        "L2 MPKI": "l2_cache_mpki",
        "LLC MPKI": "ll_cache_read_mpki",
        "DTLB MPKI": "dtlb_mpki",
        "ITLB MPKI": "itlb_mpki",
    }
    formulas = PLAIN | {title: theirs[key] for title, key in keys.items() if key in theirs}
    formulas["Branch Mispredict Ratio"] = "100 * " + theirs["branch_misprediction_ratio"]
    # N2's file lacks it. Its vectors are 128 bits wide, as V2's are.
    formulas["FLOPs per Cycle"] = load("arm/*-v2.json")["metrics"]["fp_ops_per_cycle"]["formula"]
    formulas["FLOPs"] = f"({formulas['FLOPs per Cycle']}) * cycles"

    def every_slot_stalls_or_starts(counts):
        slots = file["product_configuration"]["num_slots"] * counts["CPU_CYCLES"]
        return {"STALL_SLOT": slots - counts["OP_SPEC"]} if name == "neoverse" else {}

    check_all_formulas(model, formulas, adjust=every_slot_stalls_or_starts)


@pytest.mark.parametrize("name", GENERIC)
def test_the_generic_formulas(name):
    caches = {"L1D": "L1-dcache", "LLC": "LLC", "DTLB": "dTLB", "ITLB": "iTLB"}
    misses = {f"{k} MPKI": f"1000 * {v}-load-misses / instructions" for k, v in caches.items()}
    misses["Cache Miss Ratio"] = "100 * cache-misses / cache-references"
    check_all_formulas(models()[name], PLAIN | misses)


# By the start of a case's id.
CASE_MODELS = dict(skl="skylake", clx="cascadelake", cml="cometlake", icl="icelake", n2="n2")
CASE_MODELS |= dict(spr="sapphirerapids", zen4="zen4", hsw="haswell", bdx="broadwellx")
CASE_MODELS |= {"adl-pcore": "alderlake", "adl-ecore": "gracemont", "skx": "skx", "rkl": "icl"}
CASE_TITLES = {
    "retiring": "Retiring",
    "frontend_bound": "Front-End Bound",
    "bad_speculation": "Bad Speculation",
    "backend_bound": "Back-End Bound",
    "branch_mpki": "Branch MPKI",
    "branch_misprediction_ratio_percent": "Branch Mispredict Ratio",
    "vectorised_percent": "Vectorization",
}
NOT_METRICS = re.compile(r".*(_MBps|_GB|_W|_MFLOPS|_per_byte|_tlb_miss_ratio_percent)")


def test_published_counts_give_the_published_values():
    titles = {title: title for model in models().values() for title in model.metrics}
    titles |= {a: t for m in models().values() for t in m.metrics for a in m.metrics[t]["alias"]}
    # The runs of LIKWID counted double precision alone.
    singles = [event for event in models()["icelake"].events if event.endswith("_SINGLE")]
    checked = defaultdict(int)
    for case in json.loads((DATA / "counts/cases.json").read_text())["cases"]:
        (model,) = (model for start, model in CASE_MODELS.items() if case["id"].startswith(start))
        for group in case["groups"]:
            (ours,) = evaluate(
                model, dict.fromkeys(singles, 0) | group["counts"] | case["constants"]
            )
            for key, expected in group["expected"].items():
                if not NOT_METRICS.fullmatch(key):
                    error = abs(ours[(titles | CASE_TITLES)[key]] - expected["published"])
                    assert error <= expected["tolerance"], (case["id"], key)
                    checked[case["id"]] += 1
    print(len(checked), "cases,", sum(checked.values()), "values")
    assert len(checked) >= 18


def test_the_rule_for_later_arm_cores_finds_the_width_of_a_real_one():
    cases = json.loads((DATA / "counts/cases.json").read_text())["cases"]
    group = next(case for case in cases if case["id"] == "n2-l1")["groups"][0]
    counts = group["counts"]
    mended = counts | {"STALL_SLOT": counts["STALL_SLOT"] - counts["CPU_CYCLES"]}
    (ours,) = evaluate("neoverse", mended)
    assert ours["Retiring"] == pytest.approx(group["expected"]["retiring"]["recomputed"], rel=1e-3)
