"""OpenMP regions, against what the programs measure of themselves."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import TESTS, need, run

CONSTRUCTS = "programs/openmp/constructs.c"
each_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def libomp():
    need("clang")
    return next(Path("/usr/lib").glob("llvm-*/lib/libomp.so"), None) or pytest.skip("needs libomp")


def build(attune, source, compiler="gcc", flags=(), **options):
    if compiler == "clang":
        libomp()
    return attune.build(source, compiler=compiler, flags=["-fopenmp", *flags], **options)


def collect(attune, *target, policy="passive", variables=None, **options):
    env = {**os.environ, "OMP_WAIT_POLICY": policy, **(variables or {})}
    return attune.collect(*target, **{"analysis": "threading", "env": env, **options})


def regions(result, *options):
    """The rows by the function that each region is in."""
    rows = result.rows("hotspots", "-group-by", "region", *options)
    return {row["OpenMP Region"].partition("@")[0]: row for row in rows}


def near(truth):
    """Within 10%, and a time slice that a thread may lose between two clocks."""
    return pytest.approx(truth, abs=0.1 * truth + 0.02)


def check_regions(result):
    rows, truth = regions(result), result.truth
    assert set(rows) == {"[Serial]", "balanced", "lopsided"}
    assert re.fullmatch(r"lopsided@regions\.c:21", rows["lopsided"]["OpenMP Region"])
    summary = result.report("summary", "-report-width", "1000")
    for name in ("balanced", "lopsided"):
        row = rows[name]
        assert (row["Instance Count"], row["Team Size"]) == ("50", "2")
        assert float(row["Imbalance"]) == near(truth[name])
        share = truth[name] / float(row["Elapsed Time"])
        if not 0.15 < share < 0.25:
            assert (f"{row['OpenMP Region']} is imbalanced" in summary) == (share > 0.2)
    # The truth leaves out the start and the end of the process.
    elapsed = float(result.summary()["Elapsed Time"])
    assert float(rows["[Serial]"]["Elapsed Time"]) - (elapsed - truth["run"]) == near(
        truth["serial"]
    )
    assert "Frame Domain" not in summary
    stacks = result.stacks()
    joined = stacks.time("main", "serial_phase", "work") + sum(
        stacks.time("main", name, "work") for name in ("balanced", "lopsided")
    )
    assert joined > 0.97 * stacks.time("work")


@each_compiler
@pytest.mark.parametrize("policy", ["active", "passive"])
def test_serial_time_and_imbalance(any_attune, compiler, policy):
    program = build(any_attune, "workloads/regions.c", compiler, ["-DUNIT=400000"])
    check_regions(collect(any_attune, program, policy=policy))


def test_under_timers(timer_attune):
    program = build(timer_attune, "workloads/regions.c", flags=["-DUNIT=400000"])
    check_regions(collect(timer_attune, program))


@each_compiler
@pytest.mark.parametrize("mode", ["dynamic", "barriers", "tasks"])
def test_imbalance_is_the_time_without_work(attune, compiler, mode):
    result = collect(attune, build(attune, CONSTRUCTS, compiler), mode)
    row = regions(result)[mode]
    assert float(row["Elapsed Time"]) == near(result.truth["elapsed"])
    assert float(row["Imbalance"]) == near(result.truth["waste"])
    assert row["Schedule"] == ("dynamic" if (compiler, mode) == ("gcc", "dynamic") else "")
    stacks = result.stacks()
    assert stacks.time("main", mode, "work") == pytest.approx(stacks.time("work"), rel=0.03)


@pytest.mark.alone
@each_compiler
def test_barrier_waits_have_objects_and_the_path_runs_through_them(attune, compiler):
    result = collect(attune, build(attune, CONSTRUCTS, compiler), "barriers")
    waits = result.rows("hotspots", "-group-by", "sync-object,blocker")
    barrier = [row for row in waits if "OpenMP Barrier" in row["Sync Object"]]
    blamed = sum(float(row["Wait Time"]) for row in barrier if "No known" not in row["Blocker"])
    assert 0.5 * result.truth["waste"] < blamed < 2.2 * result.truth["waste"]
    path = result.rows("critical-path", "-call-stack-mode", "user-only")
    [work] = [row for row in path if row["Function"] == "work"]
    assert float(work["Critical Time"]) > 0.6 * float(work["CPU Time"])


@pytest.mark.alone
@each_compiler
def test_lock_waits_are_gain_but_no_imbalance(attune, compiler):
    result = collect(attune, build(attune, CONSTRUCTS, compiler), "locks")
    row = regions(result)["locks"]
    assert float(row["Potential Gain"]) == near(result.truth["waste"])
    assert float(row["Potential Gain"]) - float(row["Imbalance"]) == near(result.truth["locks"])
    assert "table_lock" in result.report("hotspots", "-group-by", "sync-object")


@each_compiler
def test_nested_regions_stand_under_both_openers(attune, compiler):
    result = collect(attune, build(attune, CONSTRUCTS, compiler), "nested")
    rows = regions(result)
    assert (rows["nested"]["Instance Count"], rows["inner"]["Instance Count"]) == ("1", "6")
    stacks = result.stacks()
    joined = stacks.time("main", "nested", "inner", "inner_work")
    assert joined == pytest.approx(stacks.time("inner_work"), rel=0.03)
    assert float(rows["inner"]["CPU Time"]) >= 0.97 * joined > 0


@each_compiler
def test_a_region_is_named_by_its_own_function_and_line_after_a_tail_call(attune, compiler):
    lines = (TESTS / CONSTRUCTS).read_text().splitlines()
    line = next(i for i, text in enumerate(lines) if "void last_call(" in text) + 2
    result = collect(attune, build(attune, CONSTRUCTS, compiler), "last_call")
    names = {f"last_call@constructs.c:{line}", f"last_call@constructs.c:{line + 1}"}
    assert regions(result)["last_call"]["OpenMP Region"] in names


def test_scheduling_overhead_is_gain(attune):
    result = collect(attune, build(attune, CONSTRUCTS), "chunks")
    row = regions(result)["chunks"]
    overhead = float(row["Potential Gain"]) - float(row["Imbalance"])
    in_runtime = result.times("module", "-filter", f"region={row['OpenMP Region']}")
    [libgomp] = [time for name, time in in_runtime.items() if name.startswith("libgomp")]
    assert overhead == pytest.approx(libgomp / 2, rel=0.25)


def test_threads_and_filters_divide_a_region(attune):
    result = collect(attune, build(attune, CONSTRUCTS), "barriers")
    whole = regions(result)["barriers"]
    name = whole["OpenMP Region"]
    rows = result.rows("hotspots", "-group-by", "region,thread", "-filter", f"region={name}")
    assert [row["Elapsed Time"] for row in rows] == [whole["Elapsed Time"]] * 2
    assert sum(float(row["Imbalance"]) for row in rows) == pytest.approx(
        float(whole["Imbalance"]), abs=1e-5
    )
    assert "work" not in result.times("function", "-filter", "region=[Serial]")
    middle = float(result.summary()["Elapsed Time"]) / 2
    halves = [regions(result, "-time-filter", part) for part in (f":{middle}", f"{middle}:")]
    assert sum(
        float(half["barriers"]["Elapsed Time"]) for half in halves if "barriers" in half
    ) == pytest.approx(float(whole["Elapsed Time"]), abs=1e-5)


def test_tiny_regions_are_counted_exactly_in_little_room(attune):
    knob = ["-knob", "analyze-openmp=true"]
    result = collect(attune, build(attune, CONSTRUCTS), "tiny", analysis="hotspots", options=knob)
    row = regions(result)["tiny"]
    assert row["Instance Count"] == "100000"
    assert 0.5 * result.truth["elapsed"] < float(row["Elapsed Time"]) < result.truth["elapsed"]
    assert (result.path / "trace").stat().st_size < 200_000
    serial = result.times("function", "-filter", "region=[Serial]")
    assert serial["tiny._omp_fn.0"] < 0.05 * result.times()["tiny._omp_fn.0"]


def test_hotspots_guesses_nothing_without_the_knob(attune):
    result = collect(attune, build(attune, CONSTRUCTS), "barriers", analysis="hotspots")
    assert "OpenMP" not in result.report("summary")
    assert any("work" in stack and "main" not in stack for stack in result.stacks())


def test_fortran(attune):
    result = collect(attune, build(attune, "programs/openmp/relax.f90", "gfortran"))
    [row] = [row for name, row in regions(result).items() if name != "[Serial]"]
    assert row["OpenMP Region"].endswith("@relax.f90:9")
    assert float(row["Imbalance"]) == near(result.truth["waste"])


def test_gcc_code_on_libomp_counts_once(attune):
    program = build(attune, CONSTRUCTS, flags=[libomp(), f"-Wl,-rpath,{libomp().parent}"])
    assert "libgomp" not in run("ldd", program).stdout
    result = collect(attune, program, "barriers")
    row = regions(result)["barriers"]
    assert row["Instance Count"] == "1" and float(row["Imbalance"]) == near(result.truth["waste"])


def test_each_plugin_reaches_its_own_copy_of_libgomp(attune):
    libgomp = Path(run("gcc", "-print-file-name=libgomp.so.1").stdout.strip()).read_bytes()
    plugins = []
    for name in ("libgomp-aa.1", "libgomp-bb.1"):
        copy = attune.directory / name
        copy.write_bytes(libgomp.replace(b"libgomp.so.1\0", name.encode() + b"\0"))
        flags = ["-shared", "-fPIC", copy, f"-Wl,-rpath,{attune.directory}"]
        plugins.append(build(attune, "programs/openmp/plugin.c", flags=flags, output=f"{name}.so"))
        assert name in run("ldd", plugins[-1]).stdout
    script = "import ctypes, sys; print([ctypes.CDLL(p).count_team() for p in sys.argv[1:] * 2])"
    result = collect(attune, sys.executable, "-c", script, *plugins)
    assert "[4, 4, 4, 4]" in result.done.stdout
    assert regions(result)["count_team"]["Instance Count"] == "6"


@each_compiler
def test_a_forked_child_has_its_regions(attune, compiler):
    result = collect(attune, build(attune, CONSTRUCTS, compiler), "forked")
    rows = result.rows("hotspots", "-group-by", "region,process")
    counts = [row["Instance Count"] for row in rows if row["OpenMP Region"].startswith("barriers")]
    assert counts == ["1", "1"]


def test_a_region_that_never_closes_is_recorded(attune):
    result = collect(attune, build(attune, CONSTRUCTS), "unfinished")
    row = regions(result)["unfinished"]
    assert float(row["CPU Time"]) >= 0.97 * result.stacks().time("work") > 0
    assert float(row["Elapsed Time"]) <= float(result.summary()["Elapsed Time"])


@each_compiler
def test_results_are_unchanged(attune, compiler):
    program = build(attune, CONSTRUCTS, compiler)
    expected = run(program, "results").stdout.splitlines()[0]
    result = collect(attune, program, "results")
    assert expected in result.done.stdout.splitlines()
    rows = result.rows("hotspots", "-group-by", "region")
    assert sum(row["Instance Count"] == "1" for row in rows) == 5


@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD", None])
def test_the_users_ompt_tool_comes_first(attune, variable):
    tool = attune.build("programs/openmp/tool.c", flags=["-shared", "-fPIC"], output="libtool.so")
    program = build(attune, CONSTRUCTS, "clang", [] if variable else ["-Wl,--no-as-needed", tool])
    result = collect(attune, program, "results", variables=variable and {variable: str(tool)})
    assert result.done.stdout.count("tool started") == 1
    assert "OpenMP Analysis" not in result.report("summary")
    assert variable == "LD_PRELOAD" or "tool of its own" in result.done.stderr
