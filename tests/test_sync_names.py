"""The names of sync objects: by their variable in a real program, or else by their place."""

from pathlib import Path

import pytest
from harness import TESTS, need, run
from traces import Trace

PROGRAMS = TESTS / "programs" / "variables"
MUTEX, FUTEX, SLEEP, FILE = 1, 8, 11, 13


def wait_for(trace, **fields):
    """Adds a wait of 1 ms for a new object."""
    fields = {"kind": MUTEX, "process": 1, "address": 0x7000, **fields}
    number, _ = trace.define("sync_object", len(trace.lines), **fields)
    trace.add("wait", end_ns=10**6, duration_ns=10**6, thread=1, count=1, sync_object=number)


def waiting_trace():
    return Trace().add("property", key="waits", value="switches")


def wait_counts(result):
    rows = result.rows("hotspots", "-group-by", "sync-object")
    return {row["Sync Object"]: int(row["Wait Count"]) for row in rows}


def locks_of(binary):
    """What the program calls its locks, by their addresses."""
    pairs = (line.split() for line in run(binary).stdout.splitlines())
    return {int(address, 16): name for address, name in pairs}


def labels(attune, addresses_by_binary):
    """The labels of a result that holds waits at these addresses, and no sample."""
    trace = waiting_trace()
    for module, (binary, addresses) in enumerate(addresses_by_binary.items(), 1):
        status = Path(binary).stat()
        identity = {"file_size": status.st_size, "modified_ns": status.st_mtime_ns}
        trace.add("module", id=module, path=str(binary), **identity)
        for address in addresses:
            wait_for(trace, module=module, link_address=address, address=address)
    return set(wait_counts(trace.write(attune, time_ns=10**6)))


@pytest.mark.parametrize(
    "source, compiler, flags",
    [
        ("locks.c", "gcc", []),
        ("locks.c", "gcc", ["-gdwarf-4", "-flto"]),
        ("locks.c", "gcc", ["-gsplit-dwarf"]),
        ("locks.c", "clang", []),
        ("locks.cpp", "g++", []),
        ("locks.cpp", "clang++", ["-std=c++17"]),
        ("locks.f90", "gfortran", []),
    ],
)
def test_a_path_leads_to_the_lock_and_not_into_it(attune, source, compiler, flags):
    modules = ["-J", attune.directory] if compiler == "gfortran" else []
    binary = attune.build(PROGRAMS / source, compiler=compiler, flags=["-no-pie", *modules, *flags])
    locks = locks_of(binary)
    assert labels(attune, {binary: locks}) == {f"Mutex {name}" for name in locks.values()}


def test_rust(attune):
    need("rustc")
    binary = attune.directory / "locks"
    run("rustc", "-g", "-C", "relocation-model=static", PROGRAMS / "locks.rs", "-o", binary)
    locks = locks_of(binary)
    assert labels(attune, {binary: locks}) == {f"Mutex {name}" for name in locks.values()}


def test_without_dwarf_a_symbol_and_an_offset_name_it(attune):
    binary = attune.build(PROGRAMS / "locks.c", flags=["-no-pie", "-g0"])
    at = {name: address for address, name in locks_of(binary).items()}
    member = at["pool.queues[2].lock"]
    assert labels(attune, {binary: [at["plain"], member, at["show_local::guard"]]}) == {
        "Mutex plain",
        f"Mutex pool+{member - at['pool.first']:#x}",
        "Mutex guard",
    }
    run("strip", binary)
    assert labels(attune, {binary: [member]}) == {f"Mutex in locks at {member:#x}"}


def test_variables_of_one_name_are_told_apart(attune):
    first, second = (
        attune.build(PROGRAMS / "locks.c", flags=["-no-pie"], output=name) for name in "ab"
    )
    at = {name: address for address, name in locks_of(first).items()}
    found = labels(attune, {first: [at["plain"], at["pool.first"]], second: [at["plain"]]})
    assert found == {"Mutex plain in a", "Mutex plain in b", "Mutex pool.first"}


def test_other_objects_are_named_by_their_place_and_pooled(attune):
    trace = waiting_trace()
    made = trace.stack("main:3 make_queue:12 libc!pthread_mutex_init")
    for address in range(0x1000, 0x1300, 0x100):
        wait_for(trace, stack=made, address=address, was_made_there=1)
    wait_for(trace, stack=trace.stack("main:4 pop:30+__gthread_mutex_lock:9 libc!lock"))
    wait_for(trace, kind=FUTEX, stack=trace.stack("main:5 libgomp.so.1!barrier libc!syscall"))
    wait_for(trace, kind=FUTEX, address=0xABC0)
    wait_for(trace, kind=SLEEP, address=0, stack=trace.stack("main:6 libc!nanosleep"))
    wait_for(trace, kind=FILE, address=0, name="/data/log")
    wait_for(trace, kind=0, type="Ring", name="jobs")
    assert wait_counts(trace.write(attune, time_ns=10**6)) == {
        "Mutex made in make_queue at app.c:12": 3,
        "Mutex used in pop at app.c:30": 1,
        "Futex used in main at app.c:5": 1,
        "Futex 0xabc0": 1,
        "Sleep": 1,
        "File /data/log": 1,
        "Ring jobs": 1,
    }


def test_a_lock_on_the_heap_is_named_by_where_it_was_made(attune):
    source = PROGRAMS / "heap.c"
    line = 1 + source.read_text().partition("pthread_mutex_init")[0].count("\n")
    result = attune.collect(attune.build(source), analysis="threading")
    assert f"Mutex made in make_lock at heap.c:{line}" in wait_counts(result)
