"""What keeps the collector cheap: fitted copies of the stack, and draining on several threads."""

import filecmp
import os

import pytest
from harness import ATTUNE, run
from spinners import build_library

OFTEN = ["-knob", "sampling-interval=0.1"]
PARTS = ["shallow", "deeper", "in_thread", "in_process", "beyond_copy"]
FITTED_PARTS = ["shallow", "deeper", "in_thread"]
ROUND_S = 0.015  # for which stacks stay cut, with some room for the collector to be late


@pytest.mark.alone
def test_shares_stay_true_and_stacks_whole_as_the_copy_changes_its_size(any_attune):
    result = any_attune.collect(any_attune.build("programs/depths.c"), options=OFTEN)
    truth, stacks = result.truth, result.stacks()
    for part in FITTED_PARTS:
        assert truth[f"{part}_events"] > truth["first_events"], f"{part} was never fitted"
    total = sum(truth[part] for part in PARTS)
    assert stacks.time() == pytest.approx(total, rel=0.03)
    # One jump passes the fitted copy, and one the full copy too, so that the agent takes over.
    cut_s = {"deeper": ROUND_S, "beyond_copy": 3 * ROUND_S}
    assert stacks.time("[Truncated]") < sum(cut_s.values())
    for part in PARTS:
        lowest = 0.9 * truth[part] - cut_s.get(part, 0)  # the rest is [Kernel] without privilege
        assert lowest < stacks.time(part) < 1.02 * truth[part], part


def test_copy_is_not_fitted_where_its_size_was_chosen(attune):
    program = attune.build("programs/depths.c")
    truth = attune.collect(program, options=[*OFTEN, "-knob", "stack-size=60000"]).truth
    assert {truth[f"{part}_events"] for part in FITTED_PARTS} == {truth["first_events"]}


def test_smaller_rings_away_from_a_ranks_cpu_lose_nothing_to_a_fit(user_attune):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    rank = ["OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_SIZE=1", "OMPI_COMM_WORLD_LOCAL_SIZE=8"]
    user_attune.wrapper = [
        "prlimit",
        f"--memlock={2 << 20}",
        "taskset",
        "-c",
        cpus[0],
        "env",
        *rank,
    ]
    result = user_attune.collect("taskset", "-c", cpus[1], user_attune.build("workloads/split.c"))
    assert result.summary()["Lost Samples"] == "0"


def rings_tool(*arguments):
    output = run(ATTUNE.parent / "tests" / "rings_tool", *arguments).stdout
    return {words[0]: words[-1] for words in map(str.split, output.splitlines())}


def test_rings_of_many_cpus_give_the_same_trace_on_any_number_of_threads(attune):
    attune.need_perf_events()
    rings = attune.directory / "rings"
    # Libraries take turns at one address, so that code changes between a scout and its sample.
    loads = [f"{build_library(attune, name)}:17" for name in ("in_a", "in_b")]
    script = f'{attune.build("programs/loader.c")} close 4 {" ".join(loads)}'
    rings_tool("record", rings, "sh", "-c", f"{script}; {script}")

    def replay(cpus, threads):
        trace = attune.directory / f"trace-{cpus}-{threads}"
        figures = rings_tool("replay", rings, trace, cpus, threads)
        return trace, {name: int(value) for name, value in figures.items()}

    _, one_cpu = replay(1, 1)
    expected, alone = replay(24, 1)
    assert alone["samples"] == 24 * one_cpu["samples"] > 2400
    assert alone["target_ns"] == pytest.approx(24 * one_cpu["target_ns"], rel=0.001)
    assert alone["stacks"] == one_cpu["stacks"] and alone["scouted"] == 0
    for threads in 2, 7:
        trace, figures = replay(24, threads)
        assert filecmp.cmp(trace, expected, shallow=False)
        assert alone["samples"] / 2 < figures["scouted"] < alone["samples"]
