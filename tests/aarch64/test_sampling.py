"""Samples, stacks and counters on aarch64, against what programs measure of themselves."""

import pytest
from harness import TESTS, need, share_tolerance
from test_accuracy import check_split
from test_unwind import CUT, WHOLE_SHAPES, assert_whole, holding, user_stacks

UNWIND = TESTS / "programs" / "unwind"
SHAPES = (UNWIND / "shapes.c", UNWIND / "aarch64" / "bare.S")


def step_through(attune, program, shapes):
    done = attune.shell(attune.words("/tmp/stepper", program, 3, *shapes.split()))
    counts = {name: int(count) for name, count in map(str.split, done.stdout.splitlines())}
    print(counts, done.stderr)
    assert counts["whole"] > 1000 and counts["wrong"] == 0, done.stderr
    return counts


@pytest.mark.parametrize(
    "compiler, flags, cut_share",
    [
        ("gcc", "-static -mbranch-protection=pac-ret+leaf+b-key", 0),
        ("gcc", "-static -fno-asynchronous-unwind-tables -g0", 0.02),
        ("clang", "-fuse-ld=lld -s", 0),  # the loader, lazy binding, and tables that lag
    ],
)
def test_every_instruction_has_its_true_stack(attune, compiler, flags, cut_share):
    if "lld" in flags:
        need("ld.lld")
    program = attune.build(*SHAPES, compiler=compiler, flags=flags.split())
    shapes = "vdso plt signal realigned vfork bare_leaf bare_middle bare_aligned noreturn"
    counts = step_through(attune, program, shapes)
    assert counts["cut"] <= cut_share * counts["whole"]


def test_no_instruction_gets_a_wrong_stack_where_the_true_one_is_out_of_reach(attune):
    program = attune.build(*SHAPES, flags=["-static"])
    shapes = "signal_stack own_caller huge_frame jit_framed jit_frameless jit_pushing"
    assert step_through(attune, program, shapes)["cut"] > 0


def test_time_is_split_by_samples_of_cycles(any_attune):
    result = any_attune.collect(any_attune.build("workloads/split.c"))
    assert "cycles" in result.summary()["Collector Type"]
    result.attune.is_privileged = any_attune.is_privileged
    check_split(result)
    assert_whole(user_stacks(result))


def test_hard_frames_keep_their_callers(user_attune):
    shapes = {name: shape for name, shape in WHOLE_SHAPES.items() if "jit" not in name}
    stacks = user_stacks(user_attune.collect(user_attune.build(*SHAPES), 10_000_000, *shapes))
    assert_whole(stacks)
    for frame, callers in shapes.values():
        chosen = holding(stacks, frame)
        assert chosen.share(*callers, frame) == pytest.approx(1) and not chosen.time(CUT), chosen


def check_deep(result, frames, interval_s):
    stacks, truth = user_stacks(result), result.truth
    assert_whole(stacks, 0.95)
    for caller in ("ping", "pong"):
        for stack in holding(stacks, f"{caller}_work"):
            assert stack[0] == CUT or (caller in stack and stack.count("descend") == frames + 1)
    ping, pong = stacks.time("ping"), stacks.time("pong")
    share = truth["ping"] / (truth["ping"] + truth["pong"])
    tolerance = share_tolerance(share, (ping + pong) / interval_s)
    print(ping / (ping + pong), share, stacks.share(CUT))
    assert ping / (ping + pong) == pytest.approx(share, abs=tolerance)


@pytest.mark.parametrize("frames", [40, 1000])
def test_deep_signed_stacks_are_whole(user_attune, frames):
    check_deep(user_attune.collect(user_attune.build("workloads/deep.c"), frames), frames, 0.001)


def test_timers_sample_where_perf_events_are_refused(timer_attune):
    result = timer_attune.collect(timer_attune.build("workloads/deep.c"), 200)
    assert "Using CPU timers" in result.done.stderr
    check_deep(result, 200, 0.004)
