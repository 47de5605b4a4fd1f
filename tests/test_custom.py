"""collect-with: the user's own events and formulas, for real and on mocked machines."""

import ctypes.util
import json
import os
import subprocess

import counters
import pytest
from harness import Result, need, run

EVENTS = "programs/hardware/events.c"
COUNT = "Hardware Event Count:"
FAULT_METRICS = """\
# What a fault costs.
let faults = minor-faults + major-faults
metric Fault Rate = faults / "CPU Time"
    help Faults in each second of CPU time.
metric Switches per Fault = context-switches / faults
"""


def collect(attune, *knobs, target=("true",), collector="runsa", **options):
    path = attune.new_result_path()
    words = [word for knob in knobs for word in ("-knob", knob)]
    done = attune.run("collect-with", collector, "-r", path, *words, "--", *target, **options)
    return Result(attune, path, done)


def refusal(attune, *knobs):
    result = collect(attune, *knobs, target=("touch", "ran"), check=False)
    assert result.done.returncode == 2
    assert not result.path.exists() and not (attune.directory / "ran").exists()
    return result.done.stderr


def table(result, title):
    """The rows of a table in the summary, by their first cell."""
    items = json.loads(result.report("summary", "-format", "json"))
    found = next(item for item in walk(items) if item.get("name") == title)
    cells = ([row.get(column["name"]) for column in found["columns"]] for row in found["rows"])
    return {first: rest for first, *rest in cells}


def walk(node):
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node:
        if isinstance(child, (dict, list)):
            yield from walk(child)


def by_function(result, report="hw-events", *options):
    return {row["Function"]: row for row in result.rows(report, *options)}


def test_software_events_are_what_the_program_counts(root_attune):
    events = "event-config=page-faults,cs:k,task-clock,minor-faults:sa=100:u"
    result = collect(root_attune, events, target=[root_attune.build(EVENTS)])
    truth, totals = result.truth, table(result, "Hardware Events")
    assert list(totals) == ["page-faults", "cs:k", "task-clock", "minor-faults:u"]
    # The program's own count includes the faults before its exec.
    assert truth["faults"] - 200 < totals["page-faults"][0] < truth["faults"] + 20
    assert totals["cs:k"][0] == pytest.approx(truth["switches"], rel=0.1, abs=20)
    assert totals["task-clock"][0] / 1e9 == pytest.approx(truth["seconds"], rel=0.25)
    assert totals["minor-faults:u"][1] == pytest.approx(totals["minor-faults:u"][0] / 100, abs=4)
    assert {row[2] for row in totals.values()} == {100}
    for report in ("hw-events", "hotspots"):
        rows = by_function(result, report)
        for function in ("touch_many", "touch_few"):
            assert int(rows[function][COUNT + "page-faults"]) == pytest.approx(
                truth[function], abs=2
            )
            sampled = int(rows[function][COUNT + "minor-faults:u"])
            assert sampled == pytest.approx(truth[function], abs=300)
    assert next(iter(by_function(result))) == "touch_many"
    assert "touch_many" in result.done.stderr.split("Top Functions by Event")[1].splitlines()[3]


def test_a_tracepoint_is_counted(root_attune):
    need("unshare")
    script = "cd /sys/kernel && { test -d tracing/events || mount -t tracefs nodev tracing; }"
    wrapper = ["unshare", "--mount", "sh", "-c", f'({script}) && exec "$@"', "sh"]
    if run(*wrapper, "true", check=False).returncode:
        pytest.skip("needs to mount tracefs in a namespace of its own")
    root_attune.wrapper = wrapper
    events = "event-config=sched:sched_switch:sa=1"
    result = collect(root_attune, events, target=[root_attune.build(EVENTS)])
    count = table(result, "Hardware Events")["sched:sched_switch"][0]
    assert count == pytest.approx(result.truth["switches"], rel=0.1, abs=20)


def test_a_file_brings_its_events_and_stays_in_the_result(root_attune):
    file = root_attune.directory / "mine.txt"
    file.write_bytes(b"\xef\xbb\xbf" + FAULT_METRICS.replace("\n", "\r\n").encode())
    result = collect(root_attune, "metrics=mine.txt", target=[root_attune.build(EVENTS)])
    file.write_text("metric Kilobytes = 4 * minor-faults\n    unit count\n")
    totals, summary = table(result, "Hardware Events"), result.summary()
    assert list(totals) == ["minor-faults", "major-faults", "context-switches"]
    faults = totals["minor-faults"][0] + totals["major-faults"][0]
    rate = faults / float(summary["CPU Time"])
    assert float(summary["Fault Rate"]) == pytest.approx(rate, rel=0.01)
    switches = totals["context-switches"][0]
    assert float(summary["Switches per Fault"]) == pytest.approx(switches / faults, abs=0.001)
    row = by_function(result, "hotspots", "-metrics", file)["touch_few"]
    assert float(row["Kilobytes"]) == pytest.approx(4 * result.truth["touch_few"], abs=8)
    assert "Fault Rate" not in row


def test_what_cannot_be_counted_is_never_zero(user_attune):
    counters.Machine().install(user_attune)  # which has no PMU
    events = "event-config=INST_RETIRED.ANY:sa=2000003,r1a8,cpu/event=0xa8,umask=1/,faults,cs:u"
    result = collect(user_attune, events)
    warnings = [line for line in result.done.stderr.splitlines() if "Warning" in line]
    assert [line for line in warnings if "hardware counters" in line] == [
        "attune: Warning: cannot count INST_RETIRED.ANY, r1a8, cpu/event=0xa8,umask=1/: "
        "this machine offers no hardware counters"
    ]
    counts = {name: row[0] for name, row in table(result, "Hardware Events").items()}
    assert counts.pop("faults") > 0 and list(counts.values()) == [None] * 4
    assert [title for title in result.rows("hw-events")[0] if COUNT in title] == [COUNT + "faults"]


def test_without_perf_events_the_reason_is_given_and_time_is_sampled(timer_attune):
    result = collect(timer_attune, "event-config=faults", target=[timer_attune.build(EVENTS)])
    assert "cannot count faults: the kernel refuses perf_event_open" in result.done.stderr
    assert result.times()["spin"] > 0.1


MISTAKES = [
    ("event-config=pagefaults", "did you mean 'page-faults'?"),
    ("event-config=INST_RETIRED.ANX_PS", "did you mean 'INST_RETIRED.ANY'?"),
    ("event-config=ex_ret_instr", "it is one of AMD Zen 4"),
    ("event-config=sched:sched_swich", "did you mean 'sched:sched_switch'?"),
    ("event-config=cycles:x", "unknown modifier"),
    ("event-config=cycles:sa=0", "a period cannot be '0'"),
    ("event-config=cs,cs:sa=5", "'cs' is listed twice"),
    ("event-config={cycles,branches", "braces"),
    ("event-config=cpu/event=0x3c", "cannot read the event"),
    ("event-config=cpu/evnt=1/", "no event or term 'evnt'"),
    ("event-config=cpu/event=0x100/", "does not fit the 8 bits"),
    ("event-config=uncore_imc/event=1/", "a whole socket"),
    ("metrics=absent.txt", "absent.txt"),
    ("formulas=metric A = 1 +", "the knob formulas, line 1: expected a number or a name"),
]
FILE_MISTAKES = [
    (
        "# cycls\n\nmetric A = 2 * \\\n cycls",
        "line 4: this machine has no event 'cycls'",
        "'cycles'?",
    ),
    ("let weight = 2\nmetric A = wieght * cs", "line 2", "did you mean 'weight'?"),
    ("metric A = 1\r\nmetrc B = 2\r\n", "line 2: a line cannot start with 'metrc'", "start it"),
    ("# mine\rmetrc B = 2\r", "line 2: a line cannot start with 'metrc'", "start it"),
    ("metric A = either(ABSENT, cs) / page-fualts", "no event 'page-fualts'", "'page-faults'?"),
    ("metric A = (cs\n", "line 1: expected ')'", "shows the syntax"),
    ("\nmetric A = B\nmetric B = A", "line 2: the formula of 'A' refers to itself", "write it"),
    ("event MINE = event=1,mask=2", "line 1: cpu has no event or term 'mask'", "lists them"),
    (
        "cpu a; event e; alias f; cpu b" + "; like a; cpu a; like b; cpu b" * 40,
        "65536",
        "each like",
    ),
    ("metric A = 1\n".encode("utf-16").decode("latin-1"), "is not plain text", "UTF-8"),
]


def test_mistakes_are_told_before_the_program_runs(attune):
    machine = counters.skylake().pmu("uncore_imc", counters.FORMATS, cpumask=0)
    machine.files["sys/kernel/tracing/events/sched/sched_switch/id"] = 1
    counters.Machine.install(machine, attune)
    for knob, reason in MISTAKES:
        assert reason in refusal(attune, knob), knob
    for text, cause, step in FILE_MISTAKES:
        (attune.directory / "mine.txt").write_bytes(text.encode("latin-1"))
        error, hint = refusal(attune, "metrics=mine.txt").splitlines()
        assert "mine.txt" in error and cause in error and step in hint, text
    assert "both give formulas" in refusal(attune, "metrics=mine.txt", "formulas=let a = 1")
    listed = attune.run("collect-with", "runsa", "-knob", "event-config=?").stdout
    names = {line.split()[0] for line in listed.splitlines()}
    assert {"page-faults", "UOPS_ISSUED.ANY", "LLC-load-misses", "sched:sched_switch"} <= names


def test_vtunes_command_line_attaches(attune):
    attune.need_perf_events()
    program = counters.skylake().install(attune)
    with subprocess.Popen([program, "600"], stdout=subprocess.DEVNULL) as target:
        try:
            line = (
                "-r out -collect-with runsa -knob event-config=INST_RETIRED.ANY,cycles:sa=1000003"
            )
            attune.run(*line.split(), "-target-pid", target.pid, "-duration", 0.5)
        finally:
            target.kill()
    cpi = float(by_function(Result(attune, "out"), "hotspots")["compute"]["CPI Rate"])
    assert cpi == pytest.approx(counters.WORK["compute"].cpi, rel=0.1)


def cycles_in(result, function):
    return result.truth[function] * counters.GHZ * 1e9


def test_vtunes_command_line_with_calls_from_branch_records(attune):
    program = counters.skylake(smt=False).install(attune)
    line = (
        "-collect-with runsa -knob enable-call-counts=true -knob "
        "event-config=CPU_CLK_UNHALTED.REF_TSC:sa=1800000,CPU_CLK_UNHALTED -data-limit=0"
    )
    attune.need_perf_events()
    result = Result(attune, attune.directory / "r000runsa", attune.run(*line.split(), program))
    rows = by_function(result, "hotspots")
    for index, (function, work) in enumerate(counters.WORK.items()):
        cycles = cycles_in(result, function)
        assert int(rows[function][COUNT + "CPU_CLK_UNHALTED"]) == pytest.approx(cycles, rel=0.15)
        calls = cycles * 0.1 / work.cpi * (index + 1) / 16
        assert int(rows[function]["Estimated Call Count"]) == pytest.approx(calls, rel=0.15)
    assert "branch records" in result.done.stderr


def test_a_core_without_branch_records_or_precision_gives_what_it_can(attune):
    program = counters.skylake(most_precise=0).install(attune)
    knobs = ["enable-call-counts=true", "event-config=INST_RETIRED.ANY_PS"]
    result = collect(attune, *knobs, target=[program, 0.1])
    assert "INST_RETIRED.ANY_PS cannot be precise here" in result.done.stderr
    assert table(result, "Hardware Events")["INST_RETIRED.ANY_PS"][0] > 0
    assert "branch records" not in result.done.stderr
    assert "Counting Calls" in result.done.stderr or "counts are unavailable" in result.done.stderr


def test_each_spelling_of_an_event_gives_its_count(attune):
    program = counters.skylake(smt=False).install(attune)
    spellings = ["BR_MISP_RETIRED.ALL_BRANCHES_PS", "branch-misses:up", "rc5", "mine"]
    events = "BR_MISP_RETIRED.ALL_BRANCHES_PS:sa=50000,branch-misses:u:p,{rc5,"
    events += "cpu/event=0xc5,umask=0,name=mine,period=50000/}"
    formula = "formulas=metric Misses per Kilocycle = 1000 * branch-misses / cycles"
    result = collect(attune, f"event-config={events}", formula, target=[program, 0.8])
    assert "Warning" not in result.done.stderr
    assert sorted(table(result, "Hardware Events")) == sorted(
        [*spellings, "CPU_CLK_UNHALTED.THREAD"]
    )
    row, rate = by_function(result, "hotspots")["guess"], counters.WORK["guess"].speculation / 2000
    for name in spellings:
        assert int(row[COUNT + name]) == pytest.approx(rate * cycles_in(result, "guess"), rel=0.15)
    assert float(row["Misses per Kilocycle"]) == pytest.approx(1000 * rate, rel=0.1)


def test_each_type_of_core_has_its_own_count(attune):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    program = counters.alder_lake().install(attune)
    result = collect(
        attune, "event-config=INST_RETIRED.ANY,cpu_atom/event=0x3c/", target=[program, 0.6, "cpus"]
    )
    totals = table(result, "Hardware Events")
    assert list(totals)[:2] == ["INST_RETIRED.ANY@alderlake", "INST_RETIRED.ANY@gracemont"]
    counts = [row[0] for row in totals.values()]
    expected = [cycles_in(result, name) / counters.WORK[name].cpi for name in ("compute", "chase")]
    assert counts == pytest.approx([*expected, cycles_in(result, "chase")], rel=0.2)


def test_names_that_only_libpfm_knows(attune, monkeypatch):
    if not ctypes.util.find_library("pfm"):
        pytest.skip("needs libpfm4")
    monkeypatch.setenv("LIBPFM_FORCE_PMU", "skl")
    program = counters.skylake().install(attune)
    name = "BR_MISP_RETIRED.CONDITIONAL"
    result = collect(
        attune, f"event-config={name}:sa=1000,UOPS_RETIRED:RETIRE_SLOTS:u", target=[program, 0.4]
    )
    row = by_function(result)["compute"]
    slots = 0.04 * counters.WORK["compute"].retiring * cycles_in(result, "compute")
    assert int(row[COUNT + "UOPS_RETIRED:RETIRE_SLOTS:u"]) == pytest.approx(slots, rel=0.2)
    assert int(row[COUNT + name]) > 0


NEW_CPU = """\
cpu newlake; title Newlake; counters 4
    match vendor=GenuineIntel family=6 model=0xfe
    like metrics
event CLOCKS = event=0x3c; alias cycles
event WORK_DONE = event=0xc2,umask=2
metric Retiring = 100 * WORK_DONE / (4 * CLOCKS)
"""


@pytest.mark.parametrize("analysis", ["runsa", "uarch-exploration"])
def test_a_file_defines_a_new_cpu(attune, analysis):
    (attune.directory / "new.txt").write_text(NEW_CPU)
    machine = counters.CountingMachine(0xFE).core("cpu", 4, counters.skylake_events)
    result = machine.collect(attune, 0.6, analysis=analysis, options=["-knob", "metrics=new.txt"])
    rows = by_function(result, "hotspots")
    for function, work in counters.WORK.items():
        retiring = next(cell for title, cell in rows[function].items() if "Retiring" in title)
        assert float(retiring) == pytest.approx(work.retiring, abs=6)


def test_an_import_takes_the_same_file(attune):
    (attune.directory / "new.txt").write_text(NEW_CPU)
    (attune.directory / "counts").write_text(
        "1000,,CLOCKS,9,100.00,,\n2600,,WORK_DONE,9,100.00,,\n"
    )
    attune.run("import", "counts", "-metrics", "new.txt", "-cpu-model", "newlake", "-r", "r")
    assert float(Result(attune, "r").summary()["Retiring"]) == 65


def test_runss_takes_stacks_and_waits_as_told(attune):
    target = [attune.build(EVENTS)]
    plain = collect(attune, "cpu-samples-mode=nostack", target=target, collector="runss")
    assert ("spin",) in plain.stacks() and "Wait Time" not in plain.summary()
    full = collect(
        attune, "waits-mode=stack", "signals-mode=stack", target=target, collector="runss"
    )
    assert full.stacks().time("main", "spin") > 0.1
    assert float(full.summary()["Wait Time"]) > 200 * 200e-6
