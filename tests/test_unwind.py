"""Stacks are whole, or else marked as cut. They are never wrong."""

import os
import re

import pytest
from harness import ATTUNE, TESTS, WORKLOADS, Stacks, need, run

PROGRAMS = TESTS / "programs" / "unwind"
SHAPES = (PROGRAMS / "shapes.c", PROGRAMS / os.uname().machine / "bare.S")
STEPPER = ATTUNE.parent / "tests" / "unit" / "unwind" / "stepper"
ROUNDS = 60_000_000
CUT = "[Truncated]"


def user_stacks(result):
    """Without the time that has no stack by its nature."""
    stacks = result.stacks().items()
    return Stacks({s: time for s, time in stacks if s[0] not in ("[Kernel]", "[Lost]")})


def holding(stacks, frame):
    chosen = Stacks({stack: time for stack, time in stacks.items() if frame in stack})
    assert chosen, f"no stack holds {frame}: {list(stacks)[:10]}"
    return chosen


def assert_whole(stacks, share=0.99):
    """Allows for two samples more, so that a short run is not held to 100%."""
    cut = [stack for stack in stacks if stack[0] == CUT]
    assert stacks.time(CUT) <= (1 - share) * stacks.time() + 0.002, cut[:10]


def test_the_unwinder_neither_allocates_nor_locks():
    def symbols(kind):
        listing = run("nm", kind, ATTUNE.parent / "src/unwind/libunwind.a").stdout
        return set(re.findall(r" [A-Z] (\S+)$", listing, re.MULTILINE))

    needed = symbols("--undefined-only") - symbols("--defined-only")
    allowed = r"(__)?(mem|strn?(len|cmp|chr)|bcmp)|__(stack_chk|asan|ubsan|gcov)|_GLOBAL_OFFSET"
    assert needed and [name for name in needed if not re.match(allowed, name)] == []


def step_through(program, *shapes):
    done = run(STEPPER, program, 3, *shapes)
    counts = {name: int(count) for name, count in map(str.split, done.stdout.splitlines())}
    assert counts["whole"] > 1000 and counts["wrong"] == 0, done.stderr
    return counts


@pytest.mark.parametrize(
    "compiler, flags, cut_share",
    [
        ("gcc", "-static", 0),
        ("gcc", "-static -fno-omit-frame-pointer", 0),
        ("gcc", "-static -O0 -fno-asynchronous-unwind-tables", 0),  # .debug_frame
        ("gcc", "-static -fno-asynchronous-unwind-tables -g0", 0.01),
        ("clang", "-fuse-ld=lld -s", 0),  # the loader, and lazy binding through a bare PLT
        # Code without tables or symbols that never returns has nothing to go by.
        ("musl-gcc", "-static", 0.01),
        ("musl-gcc", "", 0.1),
    ],
)
def test_every_instruction_has_its_true_stack(attune, compiler, flags, cut_share):
    if "lld" in flags:
        need("ld.lld")
    program = attune.build(*SHAPES, compiler=compiler, flags=flags.split())
    shapes = "vdso plt signal realigned vfork bare_leaf bare_middle bare_aligned noreturn"
    counts = step_through(program, *shapes.split())
    assert counts["cut"] <= cut_share * counts["whole"]


def test_no_instruction_gets_a_wrong_stack_where_the_true_one_is_out_of_reach(attune):
    program = attune.build(*SHAPES, flags=["-static"])
    shapes = "signal_stack own_caller huge_frame jit_framed jit_frameless jit_pushing"
    assert step_through(program, *shapes.split())["cut"] > 0


# A frame that must be sampled, and the callers that it must have.
WHOLE_SHAPES = {
    "vdso": ("in_vdso", ["main"]),
    "signal": ("inner_handler", ["main", "in_signal", "outer_handler"]),
    "realigned": ("in_realigned", ["main"]),
    "bare_leaf": ("bare_leaf", ["main", "in_bare_leaf"]),
    "bare_middle": ("bare_middle", ["main", "in_bare_middle"]),
    "bare_aligned": ("bare_aligned", ["main", "in_bare_aligned"]),
    "jit_framed": ("in_jit_framed", ["main"]),
    "context": ("fiber", []),
    "noreturn": ("spin_and_exit", ["main", "in_noreturn"]),
}


def test_hard_frames_keep_their_callers(any_attune):
    program = any_attune.build(*SHAPES)
    assert re.search(
        r"DW_CFA_def_cfa_expression .*rbp.*deref", run("readelf", "-wf", program).stdout
    )
    stacks = user_stacks(any_attune.collect(program, ROUNDS, *WHOLE_SHAPES))
    assert_whole(stacks)
    for frame, callers in WHOLE_SHAPES.values():
        chosen = holding(stacks, frame)
        assert chosen.share(*callers, frame) == pytest.approx(1), chosen
        assert chosen.time(CUT) == 0, chosen


@pytest.mark.parametrize(
    "shape, leaf", [("signal_stack", "spin"), ("huge_frame", "spin"), ("own_caller", "own_caller")]
)
def test_a_stack_out_of_reach_is_marked_as_cut(attune, shape, leaf):
    stacks = user_stacks(attune.collect(attune.build(*SHAPES), ROUNDS, shape))
    for stack in holding(stacks, leaf):
        assert stack[0] == CUT or {"main", f"in_{shape}"} <= set(stack)
        assert stack.count(leaf) == 1


def test_a_copy_that_ends_in_main_is_enough(attune):
    stacks = user_stacks(attune.collect(attune.build(PROGRAMS / "large_main.c")))
    assert holding(stacks, "below_buffer").share("_start", "main", "below_buffer") == 1


def test_vfork_keeps_its_callers(root_attune):
    """Between such brief children, the parent seldom runs for a whole interval of 1 ms."""
    program, options = root_attune.build(*SHAPES), ["-knob", "sampling-interval=0.05"]
    stacks = user_stacks(root_attune.collect(program, 200_000_000, "vfork", options=options))
    in_vfork = Stacks({s: t for s, t in stacks.items() if {"vfork", "__vfork"} & set(s)})
    assert in_vfork.share("main", "in_vfork") == pytest.approx(1), in_vfork


@pytest.mark.parametrize(
    "linker, flags",
    [
        ("bfd", "-Wl,-z,lazy"),
        ("bfd", "-Wl,-z,now"),
        ("bfd", "-fcf-protection -Wl,-z,ibtplt"),
        ("bfd", "-static"),
        ("lld", ""),
        ("mold", ""),
    ],
)
def test_plt_stubs_keep_their_callers(attune, linker, flags):
    need(f"ld.{linker}")
    program = attune.build(*SHAPES, flags=[f"-fuse-ld={linker}", *flags.split()])
    stacks = user_stacks(attune.collect(program, 4 * ROUNDS, "plt"))
    assert_whole(stacks)
    assert stacks.share("main", "in_plt") > 0.8


def deep_stacks(attune, frames):
    stacks = user_stacks(attune.collect(attune.build("workloads/deep.c"), frames))
    for caller in ("ping", "pong"):
        for stack in holding(stacks, f"{caller}_work"):
            assert stack[0] == CUT or (caller in stack and stack.count("descend") == frames + 1)
    return stacks


def test_forty_deep_frames_are_whole(any_attune):
    assert_whole(deep_stacks(any_attune, 40))


def test_a_thousand_deep_frames_are_whole_or_marked(any_attune):
    deep_stacks(any_attune, 1000)


def test_clang_at_work_is_whole(attune):
    """Deep template instantiation would outgrow the copy, so this only preprocesses."""
    need("clang++")
    command = ("clang++", "-E", WORKLOADS / "compile_me.cpp", "-o", "preprocessed")
    assert_whole(user_stacks(attune.collect(*command)), 0.97)


def test_python_threads_are_whole(attune):
    work = "import threading; threading.Thread(target=sum, args=[range(20_000_000)]).start()"
    assert_whole(user_stacks(attune.collect("/usr/bin/python3", "-c", work)))


@pytest.mark.parametrize(
    "options, has_c",
    [
        (["-ldflags=-s -w"], False),
        ([], True),
        (["-ldflags=-w -linkmode=external", "-buildmode=pie"], True),
    ],
    ids=["stripped", "cgo", "cgo-external-pie"],
)
def test_go_stacks_cross_to_the_goroutine(user_attune, options, has_c):
    need("go")
    program = user_attune.directory / "program"
    sources = ["runtime_calls.go"] + ["c_calls.go"] * has_c
    environment = {**os.environ, "GO111MODULE": "off", "CGO_ENABLED": str(int(has_c))}
    run("go", "build", *options, "-o", program, *sources, cwd=PROGRAMS, env=environment)
    stacks = user_stacks(user_attune.collect(program))
    assert_whole(stacks, 0.95)
    works = ["main.spin", "main.trace", "main.clock"] + ["main.foreign"] * has_c
    for depth, work in enumerate(works):
        for stack in holding(stacks, work):
            assert stack[0] == CUT or stack.count("main.descend") == depth + 1, stack
    assert stacks.time("main.main", "main.trace", "runtime.callers", "runtime.systemstack") > 0
    if has_c:
        assert holding(stacks, "c_spin").share("main.foreign", "runtime.cgocall", "c_spin") > 0.95
