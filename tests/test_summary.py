"""The summary: its numbers, its layout, and that it has something to say only when it should."""

import json
import re
from pathlib import Path

import pytest
from traces import Trace

PROPERTIES = {
    "program": "./app",
    "arguments": "-n 3",
    "kernel": "6.1.0",
    "system": "Debian",
    "host": "box",
    "start-time-ns": str(86_400 * 10**9),
    "cpu-name": "Chip",
    "cpu-frequency-hz": "2500000000",
    "logical-cpus": "4",
    "physical-cores": "4",
}


def healthy(**properties):
    trace = Trace()
    for key, value in {**PROPERTIES, **properties}.items():
        trace.add("property", key=key, value=value)
    for name, time in zip("abcdefg", [300, 250, 200, 100, 80, 40, 30]):
        trace.spend(time, f"main {name}", samples=time)
    return trace


def issues(result):
    return [row["Metric Value"] for row in result.rows("summary") if row["Metric Name"] == "Issue"]


def test_text(attune):
    result = healthy().write(attune, time_ns=2 * 10**9)
    assert re.sub(r"Size: [\d.]+ k?B", "Size: N", result.report()).splitlines() == [
        "Elapsed Time: 2.000s",
        "    CPU Time: 1.000s",
        "        Effective Time: 1.000s",
        "        Spin Time: 0s",
        "        Overhead Time: 0s",
        "    Total Thread Count: 1",
        "    Paused Time: 0s",
        "    Sample Count: 1000",
        "    Lost Samples: 0",
        "    Complete Stacks: 100.0%",
        "",
        "Top Hotspots",
        "Function  Module  CPU Time  % of CPU Time(%)",
        "--------  ------  --------  ----------------",
        "a         app       0.300s             30.0%",
        "b         app       0.250s             25.0%",
        "c         app       0.200s             20.0%",
        "d         app       0.100s             10.0%",
        "e         app       0.080s              8.0%",
        "[Others]  N/A       0.070s              7.0%",
        "",
        "Effective Physical Core Utilization: 12.5% (0.500 out of 4)",
        "    Effective Logical Core Utilization: 12.5% (0.500 out of 4)",
        "",
        "Collection and Platform Info",
        "    Application Command Line: ./app -n 3",
        "    Operating System: 6.1.0 Debian",
        "    Computer Name: box",
        "    Result Size: N",
        "    Collection start time: 00:00:00 02/01/1970 UTC",
        "    Collection stop time: 00:00:02 02/01/1970 UTC",
        "    Collector Type: Timer sampling (cpu-clock), user and kernel, with stacks",
        "    Sampling Rate: 1.000 kHz",
        "    CPU",
        "        Name: Chip",
        "        Frequency: 2.500 GHz",
        "        Logical CPU Count: 4",
        "",
        "Verdict: For at least 50% of the elapsed time no thread was seen to run. "
        "30.0% of the CPU time is in a, and 25.0% in b.",
        " | Faster code will not shorten the waiting. "
        "`attune collect threading` shows whether it waited for a lock, a device or a free core.",
        "",
        f"Next Step: attune report top-down -r {result.path}",
    ]


def test_the_verdict_says_where_the_time_is(attune):
    def verdict(trace, *options):
        rows = trace.write(attune).rows("summary", *options)
        return [row["Metric Value"] for row in rows if row["Metric Name"] == "Verdict"]

    assert verdict(healthy().spend(4000, "main z")) == ["80.0% of the CPU time is in z."]
    # What a filter leaves out is not waiting.
    assert verdict(healthy(), "-filter", "function=g") == ["100.0% of the CPU time is in g."]
    assert verdict(healthy(), "-filter", "function=absent") == []
    flat = Trace().spend(100, "main library!first")
    for index in range(10):
        flat.spend(90, f"main f{index}")
    assert verdict(flat) == [
        "No function stands out: the largest, first, has 10.0% of the CPU time. 90.0% is in app."
    ]


def test_csv_and_json_count_only_real_samples(attune):
    trace = healthy().spend(250, "[Truncated] a", samples=250)
    trace.spend(30, "[Lost]", event=0, count=30).spend(20, "[Lost]", event=0, count=12)
    trace.spend(200, "[Kernel]", event=0, count=200)
    trace.add("thread", id=2, process=1, tid=101).add("thread", id=3, tid=100, continues=1)
    result = trace.write(attune)
    text = result.report("summary", "-csv-delimiter", "comma", "-report-knob", "show-issues=false")
    assert text.splitlines()[:14] == [
        "Hierarchy Level,Metric Name,Metric Value",
        "0,Elapsed Time,1.500000",
        "1,CPU Time,1.500000",
        "2,Effective Time,1.500000",
        "2,Spin Time,0.0",
        "2,Overhead Time,0.0",
        "1,Total Thread Count,2",
        "1,Paused Time,0.0",
        "1,Sample Count,1250",
        "1,Lost Samples,42",
        "1,Complete Stacks(%),80.0",
        "0,Top Hotspots,",
        "1,Function,Module,CPU Time,% of CPU Time(%)",
        "1,a,app,0.550000,36.7",
    ]
    assert result.summary()["Sampling Rate"] == "1000"

    elapsed, top = json.loads(result.report("summary", "-format", "json"))["items"][:2]
    cpu_time = elapsed["items"][0]
    assert (cpu_time["name"], cpu_time["value"], cpu_time["unit"]) == ("CPU Time", 1.5, "seconds")
    assert cpu_time["items"][0]["issue"].startswith("13.3% is [Kernel]")
    assert cpu_time["items"][1] == {"name": "Effective Time", "value": 1.5, "unit": "seconds"}
    assert top["rows"][0]["Function"] == "a"


def test_without_stacks_none_is_called_incomplete(attune):
    result = Trace(event_flags=1).spend(500, "leaf", samples=500).write(attune)
    assert result.summary()["Complete Stacks(%)"] == ""
    assert issues(result) == []


def test_threads_that_share_a_core_count_as_one_core(attune):
    trace = Trace().add("property", key="cpu-cores", value="0:0:0 1:0:0 2:0:1 3:0:1")
    trace.add("property", key="logical-cpus", value="4")
    trace.add("property", key="physical-cores", value="2")
    for cpu, start_ms in [(0, 0), (1, 250)]:
        trace.time_ns = start_ms * 10**6
        trace.spend(500, "main", samples=50, cpu=cpu)
    summary = trace.write(attune, time_ns=10**9).summary()
    assert summary["Effective Physical Core Utilization"] == "37.5% (0.750 out of 2)"
    assert summary["Effective Logical Core Utilization"] == "25.0% (1.000 out of 4)"


@pytest.mark.parametrize(
    "frames, fields, expected",
    [
        ("[Kernel]", {"event": 0}, r"20.0% is \[Kernel\].*perf_event_paranoid=1"),
        ("[Unsampled]", {"event": 0}, r"20.0% is \[Unsampled\]"),
        ("[Lost]", {"event": 0}, r"20.0% of the CPU time is shown as \[Lost\]"),
        ("main [Unknown]", {}, r"20.0% is \[Unknown\]"),
        ("[Truncated] a", {}, r"20.0% of the stacks .* \[Truncated\]"),
        ("main bare!func@0x10", {}, "20.0% .* bare that has no symbols: it is stripped; add it"),
        ("main plain!named", {}, "20.0% .* plain that has no source lines"),
    ],
)
def test_what_is_unclear_is_said(attune, frames, fields, expected):
    trace = healthy()
    trace.module("bare", quality=1, problem="it is stripped", hint="add it")
    trace.module("plain", quality=2)
    (issue,) = issues(trace.spend(250, frames, samples=250, **fields).write(attune))
    assert re.search(expected, issue)


def test_modules_that_lack_symbols_for_one_reason_share_a_note(attune):
    trace = healthy()
    for name, time in {"c": 150, "a": 400, "e": 10, "b": 300, "d": 40}.items():
        trace.module(name, quality=1, problem="it is stripped", hint="add it")
        trace.spend(time, f"main {name}!func@0x10", samples=time)
    trace.module("gone", quality=0, problem="it was deleted", hint="find it")
    trace.spend(100, "main gone!func@0x10", samples=100)
    assert issues(trace.write(attune)) == [
        "45.0% of the time is in code of a (20.0%), b (15.0%), c (7.5%) and 2 more "
        "that has no symbols: it is stripped; add it",
        "5.0% of the time is in code of gone that has no symbols: it was deleted; find it",
    ]


def test_page_faults_are_named_and_explained(root_attune):
    if not re.search(r"(?m)^f\w+ T asm_exc_page_fault$", Path("/proc/kallsyms").read_text()):
        pytest.skip("needs the symbols of an x86-64 kernel")
    result = root_attune.collect(root_attune.build("programs/faults.c"))
    stacks = result.stacks()
    assert stacks.time("touch", "[Page Fault]") > 0.1 * stacks.time()
    (row,) = [row for row in result.rows() if row["Function"] == "[Page Fault]"]
    assert (row["Module"], row["Function (Full)"]) == ("[vmlinux]", "asm_exc_page_fault")
    assert "is [Page Fault]: the kernel supplying memory" in result.done.stderr
    assert "[Page Fault]" not in result.times("function", "-call-stack-mode", "user-only")


@pytest.mark.parametrize(
    "end, expected",
    [
        ({"status": 3}, "exited with status 3"),
        ({"reason": 1, "status": 11}, "killed by signal 11 (Segmentation fault)"),
        ({"reason": 2}, "ended before the target did"),
        ({"end": False}, "cut short: it holds the first 1.000s"),
    ],
)
def test_how_the_run_ended(attune, end, expected):
    (issue,) = issues(healthy().write(attune, **end))
    assert expected in issue


def test_few_and_slow_samples(attune):
    few, slow = issues(Trace().spend(400, "main", samples=100).write(attune))
    assert "off by 10 percentage points" in few
    assert "250 samples per CPU second, not the 1000" in slow


def test_advice_stands_under_its_metric(attune):
    result = healthy().add("notice", message="a ring was small", hint="raise it").write(attune)
    assert "Elapsed Time: 1.000s\n | A ring was small. Raise it.\n" in result.report()
    assert "|" not in result.report("-report-knob", "show-issues=false")


def test_no_samples_under_a_mask_of_cpus_name_the_mask(attune):
    result = Trace().has("target-options", "-cpu-mask=0 --").write(attune)
    assert "may not have run where `-cpu-mask`" in result.report("summary")
