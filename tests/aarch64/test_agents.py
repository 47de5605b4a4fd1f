"""The libraries of hooks on aarch64, and the results of each architecture on the other."""

import shutil

import pytest
from harness import Result
from stored_results import STORE


def collect(attune, analysis):
    return attune.collect(attune.build("programs/aarch64/hooked.c"), analysis=analysis)


def row_of(result, grouping, name, *options):
    rows = result.rows("hotspots", "-group-by", grouping, *options)
    return next(row for row in rows if name in next(iter(row.values())))


def test_a_wait_has_its_lock_its_stack_and_its_holder(user_attune):
    result = collect(user_attune, "threading")
    row = row_of(result, "sync-object,blocker", "Mutex lock", "-filter", "function-stack=waiter")
    assert float(row["Wait Time"]) == pytest.approx(result.truth["waited"], rel=0.05)
    assert row["Blocker"] == "holder"


def test_allocations_have_their_stacks(user_attune):
    result = collect(user_attune, "memory-consumption")
    row = row_of(result, "function", "leaker", "-filter", "function-stack=main")
    assert float(row["Allocation Size"]) == result.truth["leaked"]


def test_writes_have_their_file_and_their_stacks(user_attune):
    result = collect(user_attune, "io")
    row = row_of(result, "file", "written", "-filter", "function-stack=writer")
    assert float(row["Bytes Written"]) == result.truth["written"]


def test_regions_of_openmp_are_counted(user_attune):
    program = user_attune.build("workloads/regions.c", flags=["-fopenmp", "-DUNIT=100000"])
    result = user_attune.collect(program, analysis="threading")
    for name in "balanced", "lopsided":
        row = row_of(result, "region", name)
        assert (row["Instance Count"], row["Team Size"]) == ("50", "2")


def test_python_frames_stand_above_native_ones(user_attune):
    (user_attune.directory / "work.py").write_text(
        "import zlib\n"
        "def pack():\n"
        "    zlib.compress(bytes(range(256)) * 20000, 9)\n"
        "for _ in range(3):\n"
        "    pack()\n"
    )
    stacks = user_attune.collect("/usr/bin/python3.11", "-S", "work.py").stacks()
    assert stacks.time("pack", "deflate") > 0.9 * stacks.time("deflate") > 0


@pytest.mark.parametrize(
    "name, function",
    [
        ("hotspots", "heavy"),
        ("threading", "slow_holder"),
        ("memory-access", "bump"),
        ("job", "compute"),
    ],
)
def test_a_result_of_x86_reads_the_same(attune, name, function):
    (stored,) = sorted(STORE.glob(f"*/x86_64/{name}"))[-1:]
    path = shutil.copytree(stored, attune.new_result_path())
    listing = ["hotspots", "-source-object", f"function={function}", "-group-by", "address"]
    for question in ["summary"], ["top-down"], listing:
        there, here = (Result(reader, path).rows(*question) for reader in (attune, attune.host))
        assert str(there).replace(str(attune.place), str(attune.directory)) == str(here) and here


def test_a_result_reads_the_same_on_x86(attune):
    result = collect(attune, "hotspots")
    for question in ["hotspots", "-group-by", "loop"], ["top-down"]:
        assert Result(attune, result.path).rows(*question) == result.rows(*question)
    assert row_of(result, "loop", "in walker")
    listing = result.report("hotspots", "-source-object", "function=walker", "-group-by", "address")
    assert "ldr x" in listing
