"""The output of `perf stat -x`, through the metrics of uarch-exploration."""

import json
import random

import pytest
from harness import need, run
from perf_stat import CASES, imported, lines

MODELS = dict(skl="skylake", clx="skylake", cml="skylake", icl="icelake", spr="sapphirerapids")
MODELS |= dict(adl="alderlake", zen4="zen4", n2="neoverse-n2")
TITLES = {
    "Retiring": "retiring",
    "Front-End Bound": "frontend_bound",
    "Bad Speculation": "bad_speculation",
    "Back-End Bound": "backend_bound",
    "SMT Contention": "smt_contention",
    "Light Operations": "light_operations retiring.fastpath",
    "Heavy Operations": "heavy_operations retiring.microcode",
    "Front-End Latency": "fetch_latency frontend_bound.latency",
    "Front-End Bandwidth": "fetch_bandwidth frontend_bound.bandwidth",
    "Branch Mispredict": "branch_mispredicts bad_speculation.mispredicts",
    "Machine Clears": "machine_clears bad_speculation.pipeline_restarts",
    "Memory Bound": "memory_bound backend_bound.memory",
    "Core Bound": "core_bound backend_bound.cpu",
}
TITLE_OF = {name: title for title, names in TITLES.items() for name in names.split()}


def events_of(result):
    """Each event's count, in the file's order; None if it has none."""
    nodes = json.loads(result.report("summary", "-format", "json"))["items"]
    (table,) = [node for node in nodes if node["name"] == "Hardware Events"]
    return [(r["Hardware Event Type"], r["Hardware Event Count"]) for r in table["rows"]]


@pytest.mark.skipif(not CASES.exists(), reason="needs $ATTUNE_REFERENCE_DATA/counts")
def test_published_top_down_figures_are_reproduced(attune):
    checked = 0
    for case in json.loads(CASES.read_text())["cases"]:
        options = [w for c in case["constants"].items() for w in ("-constant", "%s=%s" % c)]
        for group in case["groups"]:
            expected = {k.lower(): v for k, v in group["expected"].items()}
            if not expected.keys() & TITLE_OF.keys():
                continue
            model = MODELS[case["id"].split("-")[0]]
            summary = imported(
                attune, lines(group["counts"]), "-cpu-model", model, *options
            ).summary()
            for name, value in expected.items():
                error = abs(float(summary[TITLE_OF[name]]) - value["published"])
                assert error <= value["tolerance"], (case["id"], name)
                checked += 1
    assert checked >= 80


@pytest.mark.parametrize("options", ["-x,", "-x; -r2", "-x: -I20 --summary", "-x, -I20"])
def test_real_output_of_software_events(attune, options):
    need("perf")
    attune.need_perf_events()
    file, separator = attune.directory / "real", options[2]
    events = "{page-faults:u,task-clock:u},software/config=2,period=9/u,duration_time"
    done = run(
        "perf", "stat", *options.split(), "-o", file, "-e", events, "sleep", 0.05, check=False
    )
    if done.returncode:
        pytest.skip(f"perf stat does not run here: {done.stderr}")
    rows = [
        line.split(separator) for line in file.read_text().splitlines() if "summary" not in line
    ]
    values = [row["-I" in options] for row in rows if "page-faults" in separator.join(row)]
    faults = sum(int(value) for value in values if value.isdigit())
    result = imported(attune, file.read_text())
    counts = [count for _, count in events_of(result)]
    assert len(counts) == 4 and counts[0] == faults > 10
    assert counts[2] == pytest.approx(faults, abs=3)
    summary = result.summary()
    elapsed = float(rows[-1][0]) / (1 if "-I" in options else 1e9)
    assert float(summary["Elapsed Time"]) == pytest.approx(elapsed, abs=1e-6)
    assert float(summary["Task Clock"]) > 0
    assert "skipped" not in result.done.stderr


PLAIN = """1500.25,msec,task-clock,1500250000,100.00,0.998,CPUs utilized
3000,,cycles:u,750000000,50.00,2.0,GHz
1000,,instructions:u,750000000,50.00,0.33,insn per cycle
,,,,,0.12,stalled cycles per insn
<not supported>,,branches:u,0,100.00,,
"""
FORMS = {
    "plain": PLAIN,
    "windows": "\ufeff# started on Monday\n\n" + PLAIN.replace("\n", "\r\n"),
    "utf-16": PLAIN.encode("utf-16"),
    "decimal commas": PLAIN.replace(".", ","),
    "semicolons": PLAIN.replace(",", ";").replace(".", ","),
    **{f"separator {s!r}": PLAIN.replace(",", s) for s in "\t| :"},
    "repeated": PLAIN.replace(":u,", ":u,1.25%,")
    .replace("clock,", "clock,0.50%,")
    .replace(".", ","),
    "cgroup": PLAIN.replace(":u,", ":u,/app.slice,").replace("clock,", "clock,/app.slice,"),
}
HALF = PLAIN.replace("1500.25", "750.125").replace("3000,", "1500,").replace("1000,", "500,")
for form, prefixes in {
    "intervals": ["     1.000100000,", "     2.000200000,"],
    "cpus": ["CPU0,", "CPU1,"],
    "cores": ["S0-D0-C0,2,", "S0-D0-C1,2,"],
    "threads": ["app-12,", "a worker-13,"],
    "intervals of sockets": ["1.000100000,S0,8,", "2.000200000,S0,8,"],
}.items():
    FORMS[form] = "".join(p + line for p in prefixes for line in HALF.splitlines(True))
FORMS["summary"] = FORMS["intervals"] + PLAIN


def test_each_form_of_a_file_gives_the_same_counts(attune):
    expected = [("task-clock", 1_500_250_000), ("cycles:u", 3000), ("instructions:u", 1000)]
    for form, text in FORMS.items():
        result = imported(attune, text)
        assert events_of(result) == [*expected, ("branches:u", None)], form
        summary = result.done.stderr
        assert "CPI Rate: 3.0" in summary and "Counter Coverage: 50.0%" in summary, form
        assert "skipped" not in summary, form
    for words in "user mode only", "-cpu-model NAME", "branches:u: the machine does not support":
        assert words in summary
    assert "only totals" in attune.run("report", "top-down", "-r", result.path).stderr


def test_events_are_known_by_names_and_codes(attune):
    counts = {
        "cpu/event=0x76,umask=0x0/": 1000,
        "r1000001a0": 1800,
        "cpu/de_no_dispatch_per_slot.no_ops_from_frontend,cmask=0x6/": 100,
        "EX_RET_OPS [cpu]": 3000,
        "amd_l3/event=0xc0/": 5,
    }
    result = imported(attune, lines(counts) + "hello\n", "-cpu-model", "zen4")
    summary = result.summary()
    assert (summary["Retiring"], summary["Front-End Bound"]) == ("50.0", "30.0")
    assert (summary["Front-End Latency"], summary["Front-End Bandwidth"]) == ("10.0", "20.0")
    assert summary["Back-End Bound"].startswith("unavailable") and "CPI Rate" not in summary
    assert "de_src_op_disp.all, de_no_dispatch_per_slot.backend_stalls" in result.done.stderr
    assert "from line 6" in result.done.stderr


def test_a_ratio_takes_its_events_from_one_group_or_run(attune):
    first, second = {"cycles": 1000, "ex_ret_ops": 3000}, {"cycles": 4000, "instructions": 1000}
    groups = lines(first, 500_000_001, 50) + lines(second, 499_999_999, 50)
    runs = "".join("# started on Monday\n\n" + lines(counts) for counts in (first, second))
    for text in groups, runs:
        summary = imported(attune, text, "-cpu-model", "zen4").summary()
        assert (summary["Retiring"], float(summary["CPI Rate"])) == ("50.0", 4)


def test_hybrid_cores_stay_apart_and_no_work_is_invented(attune):
    big = {"cpu_core/cycles/": 4000, "cpu_core/instructions/": 8000}
    small = {"cpu_atom/cycles/": 2000, "cpu_atom/instructions/": 1000}
    small["cpu_atom/topdown-retiring/"] = 1000
    of_thread = lines(big, 250_000_000, 25) + lines(small, 750_000_000, 75)
    result = imported(attune, of_thread, "-cpu-model", "alderlake")
    assert [count for _, count in events_of(result)] == [1000, 2000, 1500, 750, 750]
    rows = [(row["Metric Name"], row["Metric Value"]) for row in result.rows("summary")]
    assert [float(value) for name, value in rows if name == "CPI Rate"] == [0.5, 2]
    assert ("Retiring", "10.0") in rows and ("Counter Coverage(%)", "100.0") in rows
    of_machine = imported(attune, lines(big) + lines(small))
    assert [count for _, count in events_of(of_machine)] == [*big.values(), *small.values()]


def test_a_metric_without_a_value_has_the_true_reason(attune):
    reasons = {
        "cycles / instructions": "instructions was not counted)",
        "cycles / brnches": "brnches was not counted; the nearest name is branches",
        "cycles / branches": "its events were counted in different modes",
        "cycles / seconds": "seconds is not known",
        "1 - cycles; unit count": "it is below 0",
    }
    text = "".join(f"metric M{i} = {formula}\n" for i, formula in enumerate(reasons))
    (attune.directory / "mine.txt").write_text(text)
    result = imported(attune, lines({"cycles:u": 50, "branches": 5}), "-metrics", "mine.txt")
    for i, reason in enumerate(reasons.values()):
        assert f"M{i}: unavailable ({reason}" in result.done.stderr


def test_slots_that_no_count_explains_are_no_sign_of_health(attune):
    counts = {"cycles": 1000, "ex_ret_ops": 600}
    rest = {"de_src_op_disp.all": 600, "de_no_dispatch_per_slot.backend_stalls": 300}
    rest["de_no_dispatch_per_slot.no_ops_from_frontend"] = 300
    for given, percent in (counts, 10), (counts | rest, 20):
        text = imported(attune, lines(given), "-cpu-model", "zen4").done.stderr
        assert f"explain only {percent}% of the slots" in text and "core is busy" not in text


def test_what_a_file_lacks_is_never_a_zero(attune):
    first, second = (imported(attune, PLAIN + "0.42,Watts,hw/w/,9,100.00,,\n") for _ in "12")
    assert events_of(first)[-1] == ("hw/w/ (millionths of Watts)", 420_000)
    assert "Sample" not in first.report("summary")
    compared = attune.run("report", "summary", "-r", first.path, "-r", second.path).stderr
    assert "Result 2" in compared and "elapsed" not in compared


def test_bad_input_is_refused_with_the_way_on(attune):
    for_people = "  0.95 msec task-clock  #  0.555 CPUs utilized\n  49  page-faults  # 51.6 K/sec\n"
    for text, options, words in [
        (for_people, [], "perf stat -x,"),
        ("name,size\n3,kg,apples\n", [], "not of a kind"),
        (PLAIN, ["-cpu-model", "zen9"], "zen4"),
        (PLAIN, ["-constant", "SMT=on"], "NAME=NUMBER"),
        (PLAIN + "\0" + PLAIN, [], "damaged"),
    ]:
        result = imported(attune, text, *options, check=False)
        assert result.done.returncode > 0 and words in result.done.stderr
        assert not result.path.exists()
    assert "constant SMT" in imported(attune, PLAIN, "-constant", "SMT=1").done.stderr


def test_garbled_files_never_crash(attune):
    chance = random.Random(1)
    pieces = [",", "/", "\n", "9" * 400, "0", ":", " [", "<not counted>", "cpu_atom/", "cpu_core/"]
    for _ in range(30):
        text = list(FORMS[chance.choice(["plain", "intervals", "cores"])])
        for _ in range(6):
            text[chance.randrange(len(text))] = chance.choice(pieces)
        done = imported(attune, "".join(text), "-cpu-model", "alderlake", check=False).done
        assert done.returncode == 0 or "not of a kind" in done.stderr
