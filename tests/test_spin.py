"""Effective, spin and overhead time, against what programs measure of themselves."""

import ctypes.util
import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from harness import Result, need, run
from traces import Trace

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 CPU")

ACTIVE = {**os.environ, "OMP_WAIT_POLICY": "active"}
PASSIVE = {**os.environ, "OMP_WAIT_POLICY": "passive"}
EFFECTIVE, SPIN, OVERHEAD = (f"CPU Time:{part} Time" for part in ("Effective", "Spin", "Overhead"))
IMBALANCE, LOCK = f"{SPIN}:Imbalance or Serial Spinning", f"{SPIN}:Lock Contention"
SCHEDULING, CREATION = f"{OVERHEAD}:Scheduling", f"{OVERHEAD}:Creation"
COLUMNS = ["CPU Time", EFFECTIVE, SPIN, OVERHEAD, IMBALANCE, LOCK, SCHEDULING, CREATION]


def totals(result, *options):
    rows = result.rows("hotspots", "-group-by", "process", "-column", ",".join(COLUMNS), *options)
    times = {column: sum(float(row[column]) for row in rows) for column in COLUMNS}
    assert times[EFFECTIVE] + times[SPIN] + times[OVERHEAD] == pytest.approx(
        times["CPU Time"], abs=1e-5
    )
    return times


def near(seconds):
    """Within 10%, and the few samples that start-up and the ends of each stretch are worth."""
    return pytest.approx(seconds, abs=0.1 * seconds + 0.02)


def assert_rest_spins(result):
    """All but the program's own work is spinning."""
    times, truth = totals(result), result.truth
    assert times[EFFECTIVE] == near(truth["work"])
    assert times[SPIN] == near(truth["cpu"] - truth["work"])
    return times


def need_two_cpus():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs 2 CPUs, since runtimes do not spin on one")


def build_openmp(attune, compiler, source="programs/spin/openmp.c", *flags):
    need_two_cpus()
    need(compiler)
    if compiler == "clang" and not ctypes.util.find_library("omp"):
        pytest.skip("needs libomp")
    return attune.build(source, compiler=compiler, flags=["-fopenmp", *flags])


def test_a_spin_lock_spins_and_free_mutexes_do_not(each_attune):
    result = each_attune.collect(each_attune.build("workloads/locks.c"))
    times = totals(result)
    assert times[LOCK] == near(result.truth["spin"])
    assert times[SPIN] == near(result.truth["spin"]) and times[OVERHEAD] == 0


@pytest.mark.parametrize("compiler, flags", [("gcc", []), ("gcc", ["-O0"]), ("clang", [])])
def test_loops_that_wait_are_told_from_those_that_work(root_attune, compiler, flags):
    program = root_attune.build("programs/spin/loops.c", compiler=compiler, flags=flags)
    result = root_attune.collect(program)
    rows = result.rows("top-down", "-show-as", "values", "-limit", "0")
    spins = {row["Function Stack"].strip(): float(row[f"{SPIN}:Total"]) for row in rows}
    for name, seconds in result.truth.items():
        spin = spins[name]
        assert spin == near(seconds) if name.startswith("waits") else spin < 0.05 * seconds, name


def test_imported_samples_are_classified(root_attune):
    need("perf")
    root_attune.need_perf_events()
    program, data = build_openmp(root_attune, "gcc"), root_attune.directory / "perf.data"
    record = ["perf", "record", "-N", "-e", "cpu-clock", "-F", "997", "-o", data]
    done = run(*record, program, "imbalance", env=ACTIVE)
    path = root_attune.new_result_path()
    root_attune.run("import", data, "-r", path)
    assert_rest_spins(Result(root_attune, path, done))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_waits_at_barriers_are_imbalance(each_attune, compiler):
    result = each_attune.collect(build_openmp(each_attune, compiler), "imbalance", env=ACTIVE)
    times = assert_rest_spins(result)
    assert times[IMBALANCE] == near(times[SPIN])
    assert any(re.fullmatch(r"func@0x\w+ \[OpenMP wait\]", name) for name in result.times())
    assert "omp.so" not in "".join(re.findall(r"\| .*", result.report()))  # needs no symbols


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_only_the_work_of_regions_is_effective(attune, compiler):
    program = build_openmp(attune, compiler, "workloads/regions.c", "-DUNIT=200000")
    result = attune.collect(program, env=ACTIVE)
    times, work = totals(result), result.stacks().time("work")
    assert times[EFFECTIVE] == near(work) and times[SPIN] == near(times["CPU Time"] - work)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_waits_for_a_critical_section_are_lock_contention(attune, compiler):
    result = attune.collect(build_openmp(attune, compiler), "critical", env=ACTIVE)
    times = assert_rest_spins(result)
    assert times[LOCK] > 0.1 * times[SPIN] and times[IMBALANCE] > 0.1 * times[SPIN]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_tasks_that_run_inside_a_barrier_are_effective(attune, compiler):
    assert_rest_spins(attune.collect(build_openmp(attune, compiler), "tasks", env=ACTIVE))


def test_a_tail_call_from_a_region_is_effective(attune):
    result = attune.collect(build_openmp(attune, "gcc"), "clear", env=PASSIVE)
    memset = next(row for row in result.rows() if row["Module"].startswith("libc."))
    assert memset[EFFECTIVE] == memset["CPU Time"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_tiny_chunks_are_scheduling_overhead(attune, compiler):
    result = attune.collect(build_openmp(attune, compiler), "dynamic", env=PASSIVE)
    times = totals(result)
    assert times[SCHEDULING] > 0.6 * times["CPU Time"]
    assert "raise the chunk or grain size" in " ".join(result.report().replace("|", "").split())


def test_fortran(attune):
    program = build_openmp(attune, "gfortran", "programs/spin/imbalance.f90")
    assert_rest_spins(attune.collect(program, env=ACTIVE))


def test_a_renamed_runtime_as_in_python_wheels(attune):
    program = build_openmp(attune, "gcc")
    original = Path(run("gcc", "-print-file-name=libgomp.so.1").stdout.strip())
    copy = shutil.copy(original, attune.directory / "libgomp-a34b3233.so.1")
    result = attune.collect("env", f"LD_PRELOAD={copy}", program, "imbalance", env=ACTIVE)
    assert result.times("module")[copy.name] == near(assert_rest_spins(result)[IMBALANCE])


def build_tbb(attune, *flags):
    need_two_cpus()
    if not Path("/usr/include/tbb/parallel_for.h").exists():
        pytest.skip("needs oneTBB's headers")
    return attune.build("programs/spin/tbb.cpp", compiler="g++", flags=["-ltbb", *flags])


def test_tbb(attune):
    program = build_tbb(attune)
    assert_rest_spins(attune.collect(program, "coarse"))
    locked = assert_rest_spins(attune.collect(program, "lock"))
    assert locked[LOCK] == near(locked[SPIN])
    idle = attune.collect(program, "imbalance")
    assert totals(idle)[EFFECTIVE] == near(idle.truth["work"])
    fine = totals(attune.collect(program, "fine"))
    assert fine[SCHEDULING] + fine[CREATION] > 0.7 * fine["CPU Time"]

    # Without DWARF, the loop's body cannot be told from the template that it was inlined into.
    for command in (["true"], ["strip", "--strip-debug"]):
        run(*command, program)
        inlined = totals(attune.collect(program, "inlined"))
        assert inlined[EFFECTIVE] == near(inlined["CPU Time"])


def test_openblas(each_attune):
    need_two_cpus()
    if not (library := ctypes.util.find_library("openblas")):
        pytest.skip("needs OpenBLAS")
    program = each_attune.build("programs/spin/blas.c", flags=[f"-l:{library}"])
    two = {**os.environ, "OPENBLAS_NUM_THREADS": "2"}
    idle = each_attune.collect(program, env=two)
    threads = idle.rows("hotspots", "-group-by", "thread-id")
    worker = max(threads, key=lambda row: int(row["TID"]) if row["TID"].isdigit() else 0)
    assert float(worker[SPIN]) == near(idle.truth["others"])
    rows = each_attune.collect(program, "large", env=two).rows()
    kernels = [row for row in rows if row["Function"].startswith("dgemm_kernel")]
    assert kernels and all(row[EFFECTIVE] == row["CPU Time"] for row in kernels)


def test_callees_take_the_class_of_a_runtime_up_to_the_users_code(attune):
    trace = Trace().spend(1, "main libiomp5.so!__kmpc_fork_call libc!malloc vmlinux!fault")
    trace.spend(20, "main libiomp5.so!__kmpc_fork_call body libc!malloc")
    trace.spend(300, "main body libomp-1a2b.so!__kmpc_dispatch_next_4 libomp-1a2b.so!func@0x10")
    trace.spend(4000, "main libiomp5.so!__kmpc_critical libc!sched_yield vmlinux!schedule")
    trace.spend(50000, "main libompi.so!work")
    times = totals(trace.write(attune))
    assert [times[part] for part in (CREATION, SCHEDULING, LOCK)] == [0.001, 0.3, 4]
    assert times[EFFECTIVE] == 50.02


def test_a_jvm_spins_for_monitors_and_for_its_other_workers(attune):
    trace = Trace(
        names={
            "spin": {"name": "ObjectMonitor::TrySpin"},
            "step": {"name": "TaskTerminator::DelayContext::do_step"},
        }
    )
    trace.spend(1, "main libjvm.so!spin").spend(20, "main libjvm.so!spin libjvm.so!SpinPause")
    trace.spend(300, "main libjvm.so!step libjvm.so!SpinPause").spend(4000, "main libjvm.so!enter")
    times = totals(trace.write(attune))
    assert [times[part] for part in (LOCK, SPIN, EFFECTIVE)] == [0.021, 0.321, 4]


def test_kernel_time_without_a_stack_spins_only_beside_samples_that_do(attune):
    def kernel(milliseconds):
        trace.spend(milliseconds, "[Kernel]", samples=milliseconds, event=0)

    trace = Trace().spend(1, "main work")
    kernel(10)
    trace.spend(1, "main work").spend(1, "main libc!sched_yield")
    kernel(5)
    trace.spend(1, "main libc!sched_yield")
    kernel(100)  # of which 24 are within reach
    result = trace.spend(1, "main work").write(attune)
    assert totals(result)[SPIN] == pytest.approx(0.031)
    assert "is an estimate: kernel time" in result.report()


def test_a_runtime_whose_code_is_gone_is_owned_up_to(attune):
    trace = Trace()
    trace.module("libgomp.so.1", quality=0)
    report = trace.spend(100, "main libgomp.so.1!func@0x10", samples=100).write(attune).report()
    assert "code of libgomp.so.1 could not be read" in report
