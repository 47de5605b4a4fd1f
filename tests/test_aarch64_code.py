"""Code for aarch64, on any host: its instructions, loops, stubs and accesses, against LLVM's tools
and the registers that an emulator shows."""

import os
import re

import pytest
from harness import ATTUNE, TESTS, Result, need, run
from resolved import TOOL, finalize, function_symbols
from shapes import SHAPES, lines_marked
from traces import Trace

ACCESSES = TESTS / "programs" / "code" / "accesses.c"
GCC = "aarch64-linux-gnu-gcc-12"
SHARED = ["-shared", "-fPIC"]
SEQUENTIAL, STRIDED, SCRAMBLED, INDIRECT, CHAINED, STEPPED = range(1, 7)


def build(attune, source, *flags, compiler="clang"):
    need(compiler, "ld.lld", "llvm-objdump")
    target = ["--target=aarch64-linux-gnu", "-fuse-ld=lld"] if compiler == "clang" else []
    binary = attune.directory / "program"
    options = ["-O2", "-g", "-nostdlib", "-mno-outline-atomics", "-Wl,--build-id", *flags]
    run(compiler, *target, source, *options, "-o", binary)
    return binary


def disassemble(binary):
    """Each instruction's text, by its address."""
    text = run(
        "llvm-objdump", "-d", "--no-show-raw-insn", "--print-imm-hex", "--mattr=+sve,+lse", binary
    )
    lines = re.findall(r"(?m)^ +(\w+):\s+(.*?)\s*(?://.*)?$", text.stdout)
    return {int(address, 16): words.replace("\t", " ") for address, words in lines}


def sample(attune, binary, addresses=None):
    """The symbols of a result with a sample and an access at each instruction."""
    path = attune.new_result_path()
    lines = "".join(f"{address}\n" for address in addresses or disassemble(binary))
    run(TOOL, "sample", path, 0, binary, input=lines)
    return finalize(attune, path)


def loops_of(symbols, function):
    def name(loop):
        return symbols.functions[symbols.scopes[loop.scope].function].name

    return [loop for loop in symbols.records["loop"] if name(loop) == function]


def listing(attune, symbols, binary, grouping="address"):
    options = ["-source-object", f"module={binary.name}", "-group-by", grouping]
    return Result(attune, symbols.path).rows("hotspots", *options)


@pytest.mark.parametrize(
    "compiler, level", [("clang", "-O0"), ("clang", "-O1"), (GCC, "-O0"), (GCC, "-O2")]
)
def test_nests_and_jump_tables(attune, compiler, level):
    binary = build(attune, SHAPES, level, *SHARED, compiler=compiler)
    symbols = sample(attune, binary)
    outer, inner = sorted(loops_of(symbols, "nested"), key=lambda loop: loop.line)
    assert [outer.line, inner.line] == lines_marked("nested")
    assert (outer.parent, inner.parent, outer.inner_loops, inner.calls) == (0, outer.id, 1, 1)
    calls = [symbols.places[at] for at, text in disassemble(binary).items() if text[:3] == "bl "]
    for function, mark, inside in [
        ("dispatch", "dispatch loop", "in a case"),
        ("with_cold_part", "cold loop", "in the cold part"),
    ]:
        (loop,) = loops_of(symbols, function)
        assert [loop.line] == lines_marked(mark)
        assert {call.loop for call in calls if call.line in lines_marked(inside)} == {loop.id}


@pytest.mark.parametrize("compiler", ["clang", GCC])
@pytest.mark.parametrize("cpu, extension", [("armv8-a", "NEON"), ("armv8.2-a+sve", "SVE")])
def test_facts(attune, compiler, cpu, extension):
    symbols = sample(
        attune, build(attune, SHAPES, "-O3", f"-march={cpu}", *SHARED, compiler=compiler)
    )
    widest = max(loops_of(symbols, "vector_scale"), key=lambda loop: loop.width_bits)
    assert (widest.extension, widest.width_bits, widest.scalar_floats) == (extension, 128, 0)
    (scalar,) = loops_of(symbols, "scalar_sum")
    assert (scalar.width_bits, scalar.divides, scalar.scalar_floats) == (0, 1, 3)
    assert sum(loop.locks for loop in loops_of(symbols, "count_up")) == 1


@pytest.mark.parametrize(
    "extension, flags, bits, facts, advice",
    [
        ("NEON", "fp asimd", 0, "vector, 128 of the CPU's 128 bits", False),
        ("NEON", "fp asimd sve", 256, "vector, 128 of the CPU's 256 bits", True),
        ("SVE", "fp asimd sve", 256, "vector, 256 of the CPU's 256 bits", False),
        ("SVE", "fp asimd sve", 0, "vector, 128 bits or more", False),
    ],
)
def test_scalable_vectors_are_as_long_as_the_recorded_cpus(
    attune, extension, flags, bits, facts, advice
):
    trace = Trace().add("property", key="cpu-flags", value=flags)
    if bits:
        trace.add("property", key="scalable-vector-bits", value=str(bits))
    trace.module("app", machine=183)
    trace.spend(500, "main:3", samples=500)
    trace.add("loop", id=1, address=0xAB, scope=1, extension=extension, width_bits=128)
    trace.lines.append(next(line for line in trace.lines if line[:6] == "place ") + " loop=1")
    result = trace.write(attune)
    assert result.rows("hotspots", "-group-by", "loop")[0]["Loop Facts"] == facts
    assert ("-mcpu=native" in result.report("summary")) == advice


def test_instructions_and_blocks_are_those_of_objdump(attune):
    flags = ["-O3", "-march=armv8.2-a+sve", "-DRUNS", "-static", "-mbranch-protection=standard"]
    binary = build(attune, ACCESSES, *flags)
    theirs = disassemble(binary)
    rows = listing(attune, sample(attune, binary), binary, "basic-block,address")
    ours = {int(row["Address"], 16): row for row in rows if row["Assembly"][:6] != "Block "}
    assert len(ours) > 300
    for address, row in ours.items():
        mine, other = row["Assembly"].strip(), theirs[address]
        if other.startswith("adr "):  # which this version of objdump leaves as a distance
            other = re.sub(r"#(\S+)", lambda found: hex(address + int(found[1], 0)), other)
        if not other.startswith("hint "):
            assert mine.split(" <")[0] == other.split(" <")[0]
        if jump := re.match(r"(?:b|b\.\w+|[ct]bn?z) .*?(0x\w+) <", other):
            target = int(jump[1], 16)
            assert int(ours[target]["Basic Block"], 16) == target
    named = {name for row in rows for name in re.findall(r"<(\w+)", row["Assembly"])}
    assert named >= {"total", "table", "nodes", "particles", "by_hash", "Block"}
    assert not any("<" in row["Assembly"] for row in rows if "adrp" in row["Assembly"])


def test_without_llvm_only_the_text_is_missing(attune):
    binary = build(attune, SHAPES, *SHARED)
    symbols = sample(attune, binary)
    source = attune.directory / "no_libraries.c"
    source.write_text("void *dlopen(const char *name, int flags) { return 0; }")
    environment = {**os.environ, "LD_PRELOAD": str(attune.build(source, flags=SHARED))}
    options = ["-source-object", "function=nested", "-group-by", "basic-block,address"]
    done = attune.run("report", "hotspots", "-r", symbols.path, *options, env=environment)
    assert "LLVM's library is not installed" in done.stderr
    assert re.search(r"\.inst 0x\w{8} <work@plt>", done.stdout) and "<Block " in done.stdout


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("clang", ""),
        ("clang", "-mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt"),
        ("clang", "-fuse-ld=mold"),
        (GCC, ""),
        (GCC, "-mbranch-protection=standard -Wl,-z,force-bti,-z,now"),
    ],
)
def test_stubs(attune, compiler, flags):
    need(*(f"ld.{linker}" for linker in re.findall(r"-fuse-ld=(\w+)", flags)))
    source = attune.directory / "stubs.c"
    source.write_text("void a(void), b(void), c(void); void f(void) { a(); b(); c(); }")
    binary = build(attune, source, "-O0", *SHARED, *flags.split(), compiler=compiler)
    targets = [
        int(text.split()[1], 16) for text in disassemble(binary).values() if text[:3] == "bl "
    ]
    chains = sample(attune, binary, [target + i for target in targets for i in (0, 12)]).chains()
    for target, name in zip(targets, "abc", strict=True):
        assert chains[target][0][0] == chains[target + 12][0][0] == f"{name}@plt"


def test_constants_among_instructions_are_no_code_and_their_marks_no_names(attune):
    source = attune.directory / "bare.S"
    backwards = 0x17FFFFFE  # as an instruction, a jump that would close a loop
    source.write_text(f".globl f\nf: ldr w0, 1f\ncbz x1, 2f\n1: .word {backwards}\n2: ret\n")
    binary = build(attune, source, "-g0", *SHARED)
    assert {"$d", "$x"} <= set(re.findall(r"\$[dx]", run("llvm-objdump", "-t", binary).stdout))
    start = min(disassemble(binary))
    symbols = sample(attune, binary, range(start, start + 16, 4))
    assert symbols.stacks() == {("f",)} and not symbols.records["loop"]
    assert listing(attune, symbols, binary)[2]["Assembly"].strip() == f".word {backwards:#x}"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["clang", GCC])
def test_fields_and_patterns(attune, compiler, level):
    plain = ["-fno-tree-vectorize", "-fno-unroll-loops"]
    binary = build(attune, ACCESSES, level, *plain, *SHARED, compiler=compiler)
    symbols, code, lines = sample(attune, binary), disassemble(binary), ACCESSES.read_text()
    found = {}
    for touch in symbols.records["touch"]:
        line = lines.splitlines()[symbols.places[touch.address].line - 1]
        if touch.course and not re.search(r"\[(sp|x29)", code[touch.address]):
            found.setdefault(line.split()[-2], set()).add((touch.course, touch.stride, touch.field))
    assert found.pop("columns") in ({(STEPPED, 0, "")}, {(STRIDED, 0, "")})
    assert (INDIRECT, 0, "") in found["index"]  # beside which the load of the index may lie
    # The others step a pointer that is no variable, or multiply by a register.
    field = "particle.id" if (compiler, level) == (GCC, "-O0") else ""
    assert {mark: found[mark] for mark in ("rows", "field", "hash", "links")} == {
        "rows": {(SEQUENTIAL, 0, "")},
        "field": {(STRIDED, 96, field)},
        "hash": {(SCRAMBLED, 0, "")},
        "links": {(CHAINED, 0, "node.next")},
    }


def run_stepwise(attune, binary):
    """The registers before each instruction, by name."""
    need("qemu-aarch64")
    log = attune.directory / "steps"
    stepping = (
        "-one-insn-per-tb" if "one-insn" in run("qemu-aarch64", "-h").stdout else "-singlestep"
    )
    run("qemu-aarch64", "-cpu", "cortex-a72", stepping, "-d", "cpu,nochain", "-D", log, binary)
    return [
        {name: int(value, 16) for name, value in re.findall(r"(\w+)=(\w{8,})", "PC=" + state)}
        for state in log.read_text().split(" PC=")[1:]
    ]


def true_address(text, registers):
    def value(name):
        whole = registers["SP" if name == "sp" else f"X{int(name[1:]):02}"]
        return whole & 0xFFFFFFFF if name[0] == "w" else whole

    base, offset, extension, shift = (
        re.split(r", | #", text.split("[")[-1].split("]")[0]) + [""] * 3
    )[:4]
    if not offset or offset[0] == "#":
        return value(base) + int(offset[1:] or "0", 0)
    index = value(offset) - (extension == "sxtw" and value(offset) >> 31 << 32)
    return (value(base) + (index << int(shift or "0", 0))) % (1 << 64)


@pytest.mark.parametrize("compiler, level", [("clang", "-O2"), (GCC, "-O2"), (GCC, "-O3")])
def test_the_access_before_a_sample_has_its_true_address(attune, compiler, level):
    binary = build(attune, ACCESSES, level, "-DRUNS", "-static", compiler=compiler)
    code, states, functions = (
        disassemble(binary),
        run_stepwise(attune, binary),
        function_symbols(binary),
    )
    names = ["PSTATE", *(f"X{number:02}" for number in range(31)), "SP", "PC"]
    lines = []
    for state in states[1:]:
        bounds = next((at, at + size) for _, at, size in functions if 0 <= state["PC"] - at < size)
        lines.append(" ".join(f"{word:x}" for word in (*bounds, *map(state.get, names))) + "\n")
    answers = run(ATTUNE.parent / "tests" / "stalls_tool", binary, input="".join(lines))
    accesses = exact = misplaced = 0
    for before, answer in zip(states, answers.stdout.splitlines()):
        text = code[before["PC"]]
        accesses += bool(re.search(r"\[x(?!29)", text))
        if answer != "none" and int(answer.split()[0], 16) != before["PC"]:
            misplaced += 1  # the first step into a loop is taken for one of the many others
        elif answer.endswith("exact"):
            assert int(answer.split()[1], 16) == true_address(text, before), text
            exact += 1
    assert accesses > 300 and exact > 0.75 * accesses and misplaced < accesses / 50
