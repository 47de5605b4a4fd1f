"""The source and assembly reports."""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from harness import TESTS, Result, need, run, share_tolerance
from resolved import code_addresses, function_symbols, record
from traces import Trace

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 CPU")

PROGRAMS = TESTS / "programs" / "code"
SELF, TOTAL = "CPU Time:Self", "CPU Time:Total"
ASSEMBLY = ["-group-by", "address"]


def listing(result, name, *options):
    return result.rows("hotspots", "-source-object", name, *options)


def marked(rows, mark):
    (row,) = (row for row in rows if mark in row["Source"])
    return row


def seconds(rows, column=SELF):
    return sum(float(row[column] or 0) for row in rows)


def build_copy(attune, change=lambda text: text, flags=()):
    for name in ("lines.c", "hot.h"):
        (attune.directory / name).write_bytes(change((PROGRAMS / name).read_bytes()))
    return attune.build(attune.directory / "lines.c", flags=flags)


def unsampled(attune, binary, addresses=None):
    """A result that holds the code around these addresses."""
    return Result(attune, record(attune, [binary], addresses or code_addresses(binary, "^large")))


def test_inlined_header_code_and_stalls(attune):
    result = attune.collect(build_copy(attune), options=["-call-stack-mode", "all"])
    rows = listing(result, "function=large")
    assert list(rows[0])[:3] == ["Source Line", "Source", TOTAL]
    first, second = (float(marked(rows, f"{use} use")[TOTAL]) for use in ("first", "second"))
    tolerance = share_tolerance(0.25, int(result.summary()["Sample Count"]))
    assert first / (first + second) == pytest.approx(0.25, abs=tolerance + 0.1)
    assert float(marked(rows, "second use")[SELF]) < 0.1 * second
    assert marked(rows, "/* divide")["Source File"] == "hot.h"
    assert float(marked(rows, "/* divide")[SELF]) > 0.7 * (first + second)
    host = result.times("function", "-inline-mode", "off")["large"]
    assert seconds(rows) == pytest.approx(host, abs=1e-4)
    folded = listing(result, "function=large", "-inline-mode", "off")
    assert {row["Source File"] for row in folded} == {"lines.c"}
    assert seconds(folded) == pytest.approx(host, abs=1e-4)
    assert (
        float(marked(listing(result, "function=main"), "/* call")[TOTAL]) >= first + second - 1e-5
    )

    inlined = listing(result, "function=scramble")
    assert [row["Source Line"] for row in inlined][:3] == ["1", "2", "3"] and len(inlined) <= 5
    assert seconds(inlined) == pytest.approx(result.times()["scramble"], abs=1e-4)
    by_line = result.rows("hotspots", "-group-by", "source-line")[0]
    assert by_line["CPU Time"] == marked(inlined, "/* divide")[SELF]

    code = listing(result, "function=scramble", *ASSEMBLY)
    assert not any("call" in row["Assembly"] for row in code)
    assert seconds(code) == pytest.approx(seconds(inlined), abs=1e-4)
    assert seconds(row for row in code if row["Assembly"].startswith("div")) > 0.5 * seconds(code)
    blocks = listing(result, "function=large", "-group-by", "basic-block")
    hottest = max(blocks, key=lambda row: float(row[SELF]))
    flat = result.rows("hotspots", "-group-by", "basic-block")[0]
    assert (flat["Basic Block"], flat["CPU Time"]) == (hottest["Address"], hottest[SELF])

    events = result.rows("hw-events", "-source-object", "function=large", *ASSEMBLY)
    assert any(re.fullmatch("Hardware Event Count:.*:Self", title) for title in events[0])


def test_stalls_under_cpu_timers(timer_attune):
    result = timer_attune.collect(build_copy(timer_attune))
    code = listing(result, "function=scramble", *ASSEMBLY)
    assert seconds(row for row in code if row["Assembly"].startswith("div")) > 0.4 * seconds(code)


def test_sorted_lines_have_no_gaps(attune):
    trace = Trace().spend(1, "main:3").spend(3, "main:4").spend(2, "main:900")
    trace.add("source_file", id=1, path="/nowhere/app.c", state=1, text=b"x\n" * 900)
    result = trace.write(attune)
    text = result.report("hotspots", "-source-object", "function=main", "-sort-desc", SELF)
    assert [line.split()[0] for line in text.splitlines()[2:]] == ["4", "900", "3"]


def test_reports_outlive_the_binary_and_the_source(attune):
    binary = build_copy(attune)
    result = attune.collect(binary)
    large = ["-source-object", "function=large"]
    columns = ["-group-by=basic-block,address", "-column=block,CPU Time:Self,assembly"]
    forms = [large, [*large, *columns], ["-group-by", "loop"]]
    before = [result.rows("hotspots", *form) for form in forms]
    assert list(before[1][0]) == ["Address", "Source Line", "Assembly", SELF, "Basic Block"]
    assert before[1][0]["Assembly"] == "Block 1:"
    build_copy(attune, lambda text: b"\n\n" + text.replace(b"3 *", b"5 *"), ["-O0"])
    attune.run("finalize", "-r", result.path)
    assert [result.rows("hotspots", *form) for form in forms] == before
    for name in ("lines", "lines.c", "hot.h"):
        (attune.directory / name).unlink()
    moved = Result(attune, shutil.move(result.path, attune.directory / "elsewhere"))
    assert [moved.rows("hotspots", *form) for form in forms] == before


@pytest.mark.parametrize(
    "flags, callee", [([], "puts@plt"), (["-fno-plt"], "puts@got"), (["-no-pie"], "puts@plt")]
)
def test_targets_are_named(attune, flags, callee):
    result = unsampled(attune, build_copy(attune, flags=flags))
    rows = listing(result, "function=large", *ASSEMBLY)
    names = set(re.findall("<(.*)>", "\n".join(row["Assembly"] for row in rows)))
    assert {callee, "helper", "sink", "divisor"} <= names
    rows = listing(result, "function=large", "-group-by", "basic-block,address")
    starts = {row["Assembly"][:-1]: row["Address"] for row in rows if row["Assembly"][-1] == ":"}
    jumps = [row["Assembly"].split(maxsplit=2) for row in rows if row["Assembly"][0] == "j"]
    assert jumps and all(starts[block.strip("<>")] == address for _, address, block in jumps)


def test_instructions_that_only_moved_are_paired(attune):
    results = [unsampled(attune, build_copy(attune, flags=["-pie"]))]
    results[0].report("summary")  # which finalizes it
    results.append(unsampled(attune, build_copy(attune, flags=["-Wl,-Ttext-segment=0x200000"])))
    form = ["function=large", "-group-by", "basic-block,address"]
    old, new = (listing(result, *form) for result in results)
    assert old[0]["Address"] != new[0]["Address"]
    assert len(listing(results[1], *form, "-r", results[0].path)) == len(old)


def test_source_as_other_systems_save_it(attune):
    def text(change):
        rows = listing(unsampled(attune, build_copy(attune, change)), "source-file=lines.c")
        return [row["Source"] for row in rows]

    plain = (PROGRAMS / "lines.c").read_text().splitlines()
    assert text(lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")) == plain
    assert text(lambda text: text.replace(b" " * 8, b"\t")) == plain


@pytest.mark.parametrize("state", ["changed", "missing"])
def test_doubtful_source_is_marked(attune, state):
    result = unsampled(attune, build_copy(attune))
    source = attune.directory / "lines.c"
    source.write_text("\n" + source.read_text())
    os.utime(source, (source.stat().st_mtime + 100,) * 2)
    if state == "missing":
        source.unlink()
    assert {row["Source Status"] for row in listing(result, "function=large")} == {state}
    done = attune.run("report", "hotspots", "-r", result.path, "-source-object", "function=large")
    assert "Warning" in done.stderr and "-source-search-dir" in done.stderr


def test_totals_and_the_choice_of_an_object(attune):
    trace = Trace().spend(5, "main:2 walk:7 walk:7 walk:8").spend(3, "main:2 walk:7 plugin!walk:4")
    result = trace.spend(1, "main:2 walk").write(attune)
    rows = listing(result, "function=walk", "-source-object", "module=app")
    assert [(row["Source Line"], row[TOTAL], row[SELF]) for row in rows] == [
        ("7", "0.008000", "0.0"),
        ("8", "0.005000", "0.005000"),
        ("[Unknown]", "0.001000", "0.001000"),
    ]
    assert seconds(listing(result, "function=walk", "-source-object=source-file=plugin.c")) == 0.003
    assert seconds(listing(result, "module=app")) == pytest.approx(0.006)
    for name, hint in {
        "function=walk": "module=/nowhere/plugin",
        "function=wlak": "walk",
        "module=ap": "plugin",
        "source-file=pp.c": "app.c",
        "walk": "function=NAME",
    }.items():
        done = attune.run("report", "hotspots", "-r", result.path, "-source-o", name, check=False)
        assert done.returncode == 2 and hint in done.stderr


CONDITIONS = {"z": "e", "nz": "ne", "nbe": "a", "nb": "ae", "nle": "g", "nl": "ge"}
PREFIXES = r"((rep\w*|lock|notrack|bnd|cs|ds|data16|rex\S*|\{evex\}) +)*"


def gist(text):
    """An instruction's operation and registers, without the two syntaxes' ways of spelling them."""
    name, _, rest = re.sub(f"^{PREFIXES}", "", re.split(" *[<#]", text)[0]).partition(" ")
    if name == "nop" or text.startswith("xchg   ax,ax"):
        return "nop"
    if re.fullmatch("(movs|stos|scas|cmps)[bwdq]?", name) and "mm" not in rest:
        return name[:4]
    if match := re.fullmatch("(j|set|cmov)(.*)", name):
        name = match[1] + CONDITIONS.get(match[2], match[2])
    name = re.sub(
        r"^(v?p?cmp)(eq|neq|lt|le|nlt|nle|unord|ord)", r"\1", name.replace("movabs", "mov")
    )
    if name[0] == "j" or name == "call":
        rest = rest.replace("0x", "")
        return name, sorted(re.findall(r"^ *([0-9a-f]+)$|\b(r[0-9a-d]\w*)", rest.strip()))
    return name, sorted(
        re.findall(r"\b([xyz]mm\d+|k\d|r\d+[bwd]?|[re](?:[a-d]x|[sd]i|[sb]p))\b", rest)
    )


@pytest.mark.parametrize("library, step", [("libc.so.6", 1), ("libstdc++.so.6", 4)])
def test_disassembly_agrees_with_objdump(attune, library, step):
    need("objdump", "g++")
    path = Path(run("g++", f"-print-file-name={library}").stdout.strip()).resolve()
    dump = run("objdump", "-d", "-j", ".text", "-Mintel", "--no-show-raw-insn", path).stdout
    theirs = {int(a, 16): text for a, text in re.findall(r"(?m)^ *(\w+):\t(.*)", dump)}
    wide = [address for address, text in theirs.items() if "zmm" in text]
    result = unsampled(attune, path, sorted({*list(theirs)[:: 10_000 // step], *wide[::300]}))
    rows = listing(result, f"module={path.name}", *ASSEMBLY)
    ours = {int(row["Address"], 16): row["Assembly"] for row in rows}
    assert len(ours) > 5000 and ours.keys() <= theirs.keys()
    assert not wide or any("zmm" in text for text in ours.values())
    assert [(x, theirs[a]) for a, x in ours.items() if gist(x) != gist(theirs[a])][:20] == []
    if library == "libc.so.6" and any(row["Source Line"].isdigit() for row in rows):
        assert_lines_agree(rows[::20], path)


def assert_lines_agree(rows, binary):
    rows = [row for row in rows if row["Source Line"].isdigit()]
    answers = run("addr2line", "-e", binary, input="\n".join(row["Address"] for row in rows)).stdout
    assert [row["Source Line"] for row in rows] == re.findall(r"(?m):(\d+|\?)(?: .*)?$", answers)


def test_lines_of_template_code_agree_with_addr2line(attune):
    binary = attune.build("programs/symbols/names.cpp", compiler="g++")
    result = unsampled(attune, binary, code_addresses(binary))
    rows = listing(result, "module=names", *ASSEMBLY)
    assert len({row["Source File"] for row in rows}) > 2
    assert_lines_agree(rows, binary)


def test_lines_of_a_large_cpp_library_agree_with_addr2line(attune):
    need("addr2line")
    path = Path("/usr/lib/x86_64-linux-gnu/debug/libstdc++.so.6")
    if not path.exists():
        pytest.skip("needs libstdc++'s debug package")
    starts = sorted({start for _, start, _ in function_symbols(path)})
    result = unsampled(attune, path.resolve(), starts[::20])
    rows = listing(result, f"module={path.resolve().name}", *ASSEMBLY)
    assert len({row["Source File"] for row in rows}) > 50
    assert sum(row["Source Line"].isdigit() for row in rows) > max(0.99 * len(rows), 10_000)
    assert_lines_agree(rows, path)
