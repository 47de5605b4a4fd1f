"""Names, lines and inline chains, for each language, compiler and linker."""

import json
import os
import platform
import re
import shutil
import struct
from pathlib import Path

import pytest
from harness import need, run
from resolved import (
    EXPORTED,
    LINES,
    NAMES,
    PAIR,
    PROGRAMS,
    code_addresses,
    finalize,
    function_symbols,
    record,
    resolve,
)

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def assert_agrees_with_llvm(symbols, binary, compare_names=False):
    """Every frame of every address has the file and the line that llvm-symbolizer gives it."""
    need("llvm-symbolizer")
    asked = "".join(f"{address:#x}\n" for address in symbols.places)
    answers = run("llvm-symbolizer", "--output-style=JSON", "-e", binary, input=asked).stdout
    ours = symbols.chains()
    assert len(answers.splitlines()) == len(ours) > 50
    for answer in map(json.loads, answers.splitlines()):
        chain = ours[int(answer["Address"], 16)]
        frames = answer["Symbol"]
        # A part that GCC split off a function, and inlined back, is no call.
        frames = frames[:1] + [
            outer
            for inner, outer in zip(frames, frames[1:])
            if (outer["FunctionName"], outer["Line"]) != (inner["FunctionName"], inner["StartLine"])
        ]
        theirs = [(Path(frame["FileName"]).name, frame["Line"]) for frame in frames]
        assert [(file or "", line) for _, file, line in chain] == theirs, answer
        if compare_names:
            names = [frame["FunctionName"].split(".")[0] for frame in frames]
            assert [name for name, _, _ in chain] == names


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-gdwarf-5"),
        ("gcc", "-gdwarf-4 -no-pie"),
        ("gcc", "-gdwarf-3 -O0"),
        ("gcc", "-gdwarf64"),
        ("gcc", "-fuse-ld=gold"),
        ("gcc", "-fuse-ld=mold"),
        ("clang", "-gdwarf-5 -fuse-ld=lld"),
        ("clang", "-gdwarf-4 -fuse-ld=lld -no-pie"),
        ("clang", "-ffunction-sections -Wl,--gc-sections"),
    ],
)
def test_c_agrees_with_llvm(attune, compiler, flags):
    need(*(f"ld.{linker}" for linker in re.findall(r"-fuse-ld=(\w+)", flags)))
    binary = attune.build(*PAIR, compiler=compiler, flags=flags.split())
    symbols = resolve(attune, binary, code_addresses(binary, "^(main|helper|work|other_work)"))
    assert_agrees_with_llvm(symbols, binary, compare_names=True)
    assert ("helper", "mix", "rotate") in symbols.stacks()
    assert (symbols.module.quality, symbols.module.problem) == (LINES, "")
    assert not symbols.module.is_system


@pytest.mark.parametrize("flags", ["-g", "-g0", "-flto", "-flto -g0"])
def test_clones_merge_and_statics_stay_apart(attune, flags):
    binary = attune.build(*PAIR, flags=flags.split())
    stored = [name for name, _, _ in function_symbols(binary)]
    assert any(name.endswith(".cold") for name in stored)
    assert any(".constprop." in name for name in stored)
    names = resolve(attune, binary).names
    assert (names.count("work"), names.count("helper")) == (1, 2)
    assert names.count("mix") == (0 if "-g0" in flags else 1)
    assert not [name for name in names if "." in name]


def test_one_address_stores_its_whole_function(attune):
    binary = attune.build(*PAIR)
    ((_, start, size),) = function_symbols(binary, "^work$")
    symbols = resolve(attune, binary, [start + 1])
    (body,) = symbols.bodies.values()
    assert (body.address, body.size) == (start, size)
    bounds = f"--start-address={start}", f"--stop-address={start + size}"
    dump = run("objdump", "-s", "-j", ".text", *bounds, binary).stdout
    assert body.code == bytes.fromhex("".join(re.findall(r"(?m)^ \w+ (.{35})", dump)))

    spans = symbols.records["span"]
    for address, chain in resolve(attune, binary, range(start, start + size)).chains().items():
        assert symbols.chain([span for span in spans if span.address <= address][-1]) == chain
    for name in ("first.c", "mix.h"):
        assert symbols.source(name).text == (PROGRAMS / name).read_bytes()


def test_discarded_code_does_not_lend_its_lines(attune):
    """A linker moves it to address 0, from where a large function reaches over the real code."""
    source = attune.directory / "large.c"
    body = "sink++;\n" * 1000
    source.write_text(f"volatile int sink;\nint main() {{ return sink; }}\nvoid gone() {{{body}}}")
    binary = attune.build(source, flags=["-O0", "-ffunction-sections", "-Wl,--gc-sections"])
    chains = resolve(attune, binary, code_addresses(binary, "^main$")).chains()
    assert {tuple(chain) for chain in chains.values()} == {(("main", "large.c", 2),)}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx(attune, compiler):
    binary = attune.build(PROGRAMS / "names.cpp", compiler=compiler)
    symbols = resolve(attune, binary, code_addresses(binary, "^(_Z|main)"))
    assert_agrees_with_llvm(symbols, binary)
    assert {
        "(anonymous namespace)::hidden",
        "(anonymous namespace)::Local::folded",
        "shapes::quiet",
        "shapes::twice<int>",
        "std::vector<int>::push_back",
    } <= set(symbols.names)
    full_names = [function.full_name for function in symbols.functions.values()]
    assert {"shapes::area(long)", "shapes::area(double)"} <= set(full_names)
    assert all(
        f.name.startswith("shapes")
        for f in symbols.functions.values()
        if "shapes::area" in f.full_name
    )
    assert "(anonymous namespace)::hidden(int)" in full_names
    assert symbols.names.count("shapes::area") >= 2
    assert [name for name in symbols.names if re.fullmatch(r"main::{lambda.*}::operator\(\)", name)]


@pytest.mark.parametrize("scheme", [[], ["-C", "symbol-mangling-version=v0"]])
def test_rust(attune, scheme):
    need("rustc")
    binary = attune.directory / "names"
    run("rustc", "-O", "-g", *scheme, PROGRAMS / "names.rs", "-o", binary)
    symbols = resolve(attune, binary, code_addresses(binary, "5names"))
    assert_agrees_with_llvm(symbols, binary)
    assert any(s[0] == "names::work" and "names::shapes::mix" in s for s in symbols.stacks())
    assert [name for name in symbols.names if re.match(r"<?names::shapes::Pair<.*::first$", name)]

    starts = [start for _, start, _ in function_symbols(binary)]
    everything = resolve(attune, binary, starts).names
    assert not [name for name in everything if re.search(r"^_[ZR]|::h[0-9a-f]{16}|\$LT\$", name)]


def test_fortran(attune):
    source, modules = PROGRAMS / "names.f90", ["-J", attune.directory]
    binary = attune.build(
        source, compiler="gfortran", flags=[*modules, "-fno-inline-functions-called-once"]
    )
    symbols = resolve(attune, binary)
    assert_agrees_with_llvm(symbols, binary)
    assert ("physics::advance", "physics::force") in symbols.stacks()
    assert "orbit" in symbols.names
    binary = attune.build(source, compiler="gfortran", flags=[*modules, "-g0"])
    assert "physics::advance" in resolve(attune, binary).names


def test_the_bodies_of_openmp_in_fortran(attune):
    flags = ["-J", attune.directory, "-fopenmp", "-O1", "-fno-inline"]
    modules = {
        "physics::advance._omp_fn.0",
        "physics.details::helper._omp_fn.0",
        "physics::advance",
    }
    for debug, own in ("-g", {"orbit", "outside"}), ("-g0", {"MAIN__", "outside_"}):
        binary = attune.build(
            "programs/hpc/modules.f90", compiler="gfortran", flags=[*flags, debug]
        )
        assert set(resolve(attune, binary).names) >= modules | {f"{n}._omp_fn.0" for n in own}


def test_the_bodies_of_openmp_from_clang(attune):
    binary = attune.build("programs/hpc/outlined.cpp", compiler="clang++", flags=["-fopenmp"])
    hosts = {
        name.partition(".omp_")[0] for name in resolve(attune, binary).names if ".omp_" in name
    }
    assert "grid::Solver<int>::solve" in hosts
    assert {host.partition("<")[0] for host in hosts} == {"grid::Solver", "twice"}


def test_go_with_and_without_symbols(attune):
    need("go")
    binary, stripped = attune.directory / "names", attune.directory / "stripped"
    run("go", "build", "-o", binary, PROGRAMS / "names.go")
    addresses = code_addresses(binary, r"^main\.")
    symbols = resolve(attune, binary, addresses)
    assert_agrees_with_llvm(symbols, binary)
    assert ("main.(*counter).cold", "main.mix") in symbols.stacks()

    run("strip", binary, "-o", stripped)
    bare = resolve(attune, stripped, addresses)
    assert bare.module.quality == NAMES
    expected = {a: [(chain[-1][0], *chain[0][1:])] for a, chain in symbols.chains().items()}
    assert bare.chains() == expected


def test_go_table_that_does_not_say_where_the_code_is(attune):
    """That is so since Go 1.26. An older Go's program is rewritten to match."""
    need("go")
    binary, module = attune.directory / "names", attune.directory / "module"
    run("go", "build", "-o", binary, PROGRAMS / "names.go")
    expected = {start: name for name, start, _ in function_symbols(binary, r"^main\.")}
    sections = run("readelf", "-SW", binary).stdout
    if ".go.module" not in sections:
        found = re.search(r"\.gopclntab +\w+ +(\w+) (\w+)", sections)
        address, offset = (int(number, 16) for number in found.groups())
        image = bytearray(binary.read_bytes())
        module.write_bytes(struct.pack("<Q168x", address) + image[offset + 24 : offset + 32])
        image[offset + 24 : offset + 32] = bytes(8)
        binary.write_bytes(image)
        run("objcopy", f"--add-section=.go.module={module}", binary)
    run("strip", binary)
    chains = resolve(attune, binary, expected).chains()
    assert {address: chain[0][0] for address, chain in chains.items()} == expected


@pytest.mark.parametrize("compiler, flag", [("clang++", "-gline-tables-only"), ("g++", "-g1")])
def test_methods_of_one_name_stay_apart_with_lines_alone(attune, compiler, flag):
    binary = attune.build(PROGRAMS / "methods.cpp", compiler=compiler, flags=[flag])
    symbols = resolve(attune, binary, code_addresses(binary, "3run"))
    callers = {stack[0] for stack in symbols.stacks() if stack[1:] == ("step",)}
    assert callers == {"Reader::run", "(anonymous namespace)::Writer::run"}


def test_statics_stay_apart_with_lines_alone(attune):
    binary = attune.build(*PAIR, compiler="clang", flags=["-gline-tables-only"])
    symbols = resolve(attune, binary)
    homes = sorted((f.name, symbols.file_name(f.file)) for f in symbols.functions.values())
    assert [home for home in homes if home[0] in ("helper", "mix")] == [
        ("helper", "first.c"),
        ("helper", "second.c"),
        ("mix", "mix.h"),
    ]


@x86_only
def test_the_return_from_a_signal_handler_has_its_name(attune):
    source = attune.directory / "handler.c"
    source.write_text("#include <signal.h>\nint main() { signal(SIGINT, SIG_IGN); }")
    binary = attune.build(source, flags=["-static"])
    start = int(re.search(r"(\w+) t __restore_rt", run("nm", binary).stdout)[1], 16)
    assert resolve(attune, binary, [start, start + 7]).stacks() == {("__restore_rt",)}


def test_stripped_code_is_not_named_after_the_nearest_export(attune):
    binary = attune.build(*PAIR, flags=["-rdynamic"])
    functions = function_symbols(binary, "^(helper|work$|other_work)")
    run("strip", binary)
    symbols = resolve(attune, binary, [start + size - 1 for _, start, size in functions])
    assert (symbols.module.quality, symbols.module.problem) == (EXPORTED, "it is stripped")
    for name, start, size in functions:
        place = symbols.places[start + size - 1]
        assert symbols.chain(place)[0][0] == (f"func@{start:#x}" if "helper" in name else name)
        assert (symbols.bodies[place.body].address, symbols.bodies[place.body].size) == (
            start,
            size,
        )


def test_assembly_without_sizes(attune):
    source = attune.directory / "bare.S"
    source.write_text(".globl main\nmain: nop\nnop\nret\ninner: nop\nret\n")
    binary = attune.build(source, flags=["-Wa,--noexecstack"])
    starts = {
        name: int(at, 16) for at, name in re.findall(r"(\w+) [tT] (\w+)", run("nm", binary).stdout)
    }
    chains = resolve(attune, binary, [starts["inner"] - 1, starts["inner"] + 1]).chains()
    assert list(chains.values()) == [[("main", "bare.S", 4)], [("inner", "bare.S", 6)]]


@x86_only
@pytest.mark.parametrize(
    "flags",
    [
        "-Wl,-z,lazy",
        "-Wl,-z,now",
        "-no-pie",
        "-fcf-protection -Wl,-z,ibtplt",
        "-fuse-ld=gold",
        "-fuse-ld=lld",
        "-fuse-ld=lld -fcf-protection -Wl,-z,force-ibt",
        "-fuse-ld=mold",
        "-fuse-ld=mold -Wl,-z,now",
    ],
)
def test_stubs(attune, flags):
    need(*(f"ld.{linker}" for linker in re.findall(r"-fuse-ld=(\w+)", flags)))
    binary = attune.build(PROGRAMS / "stubs.c", flags=["-O0", *flags.split()])
    listing = run("objdump", "--disassemble=main", binary).stdout
    targets = [int(address, 16) for address in re.findall(r"call +([0-9a-f]+) ", listing)]
    chains = resolve(attune, binary, [t + i for t in targets for i in (0, 5)]).chains()
    for target, name in zip(targets, ["getpid", "getppid", "getuid", "chosen"], strict=True):
        assert chains[target][0][0] == chains[target + 5][0][0] == f"{name}@plt"


def test_libc_has_the_names_that_programs_call(attune):
    libc = Path(run("gcc", "-print-file-name=libc.so.6").stdout.strip()).resolve()
    wanted = {"read", "write", "malloc", "free", "puts", "pthread_mutex_lock", "fopen"}
    exports = re.findall(r"(\w+) [TW] (\w+)@@", run("nm", "-D", libc).stdout)
    starts = {int(address, 16): name for address, name in exports if name in wanted}
    symbols = resolve(attune, libc, starts)
    assert {address: chain[-1][0] for address, chain in symbols.chains().items()} == starts
    assert len(starts) == len(wanted) and symbols.module.is_system


def test_many_modules_with_few_descriptors(attune):
    library = attune.build(PAIR[1], flags=["-shared", "-fPIC"])
    copies = [attune.directory / f"lib{i}.so" for i in range(1500)]
    for copy in copies:
        os.link(library, copy)
    ((_, start, _),) = function_symbols(library, "other_work")
    path = record(attune, copies, [start])
    attune.prefix += ["prlimit", "--nofile=256"]
    symbols = finalize(attune, path)
    assert symbols.names.count("other_work") == 1500
    assert len(symbols.files) == 1


@x86_only
def test_vdso_kernel_and_generated_code(any_attune):
    result = any_attune.collect(any_attune.build(PROGRAMS / "clock.c"))
    names = {}
    for row in result.rows("hotspots", "-call-stack-mode", "all"):
        names.setdefault(row["Module"], []).append(row["Function"])
    assert names["[JIT]"] == ["[Unknown]"]
    assert "clock_gettime" in names["[vdso]"]
    if "[vmlinux]" in names:
        listed = {line.split()[2].split(".")[0] for line in open("/proc/kallsyms")}
        assert set(names["[vmlinux]"]) - {"[Unknown]"} <= listed
        assert result.stacks().time("read", "vfs_read") > 0
    else:
        assert not any_attune.is_privileged


def test_a_rebuild_changes_no_report(attune):
    sources = [shutil.copy(path, attune.directory) for path in (*PAIR, PROGRAMS / "mix.h")]
    binary = attune.build(*sources[:2])
    result = attune.collect(binary, 50000000)
    assert result.stacks().share("main", "helper", "mix") > 0.3
    before = result.report("top-down")

    Path(sources[0]).write_text("int main(void) { return 0; }\n")
    attune.build(sources[0])
    assert result.report("top-down") == before
    assert finalize(attune, result.path).source("first.c").text == PAIR[0].read_bytes()
    assert result.report("top-down") == before
