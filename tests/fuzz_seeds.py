"""The first inputs of each fuzzer. Those that once made it fail are in tests/fuzz/found/."""

import random
import shutil
import struct
import tempfile
from pathlib import Path

import perf_data as perf
from harness import TESTS, Attune, run
from jobs import Job
from traces import Trace, write_pipeline, write_roofline


def joined(result):
    """A result as one input; see fuzz/records.h."""
    folders = [result, *sorted(result.glob("rank.*"))]
    files = [folder / name for folder in folders for name in ("trace", "symbols")]
    return b"".join(file.read_bytes() for file in files if file.is_file())


def written_results(folder):
    attune = Attune(None, folder)
    waits = Trace().has("waits", "hooks switches").spend(5, "main:3 f:7+g:9 libc!memcpy", samples=5)
    waits.wait(4, "main:4 libc!lock", on="mutex", blocker="main:3").allocate(64, "main:5", live=8)
    waits.transfer(2, "main:6 libc!read", "/data", size=9).gauge("Memory", "Heap", 64)
    for trace in waits, write_pipeline(Trace()), write_roofline(Trace()):
        yield trace.write(attune).path
    yield Job(2).work("main:3", 2, 4).meet().send(0, 1).write(folder / "job")


def results(folder):
    stored = sorted(path.parent for path in TESTS.glob("stored/*/*/*/trace"))
    return map(joined, [*written_results(folder), *stored])


def chunks(folder):
    yield joined(next(written_results(folder)))
    yield from (bytes([1, kind, 8, *[1] * 7, 0]) for kind in range(1, 60))


def parameters(_):
    lines = (TESTS / "fuzz" / "requests.txt").read_bytes().splitlines()
    questions = [line for line in lines if b"/" not in line]
    return [bytes([i]) + line for i, line in enumerate(3 * questions)]


def libraries(folder):
    """Small ones, with each kind of table and with none."""
    for flags in [
        [],
        ["-O0", "-Wl,--no-eh-frame-hdr,--hash-style=sysv"],
        ["-g1", "-fno-asynchronous-unwind-tables"],
        ["-fno-asynchronous-unwind-tables"],
    ]:
        usual = ["-O2", "-fPIC", "-shared", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro"]
        run("cc", *usual, *flags, TESTS / "programs/unwind/frames.c", "-o", folder / "seed")
        yield (folder / "seed").read_bytes()


def jit_files(_):
    def record(kind, *parts):
        return struct.pack("<IIQ", kind, 16 + len(b"".join(parts)), 1000 + kind) + b"".join(parts)

    cie = struct.pack("<II", 20, 0) + b"\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
    tables = cie + struct.pack("<IIiI", 16, 28, -48, 16) + b"\0\x41\x0e\x10"
    lines = [perf.words(0x1000 + 4 * i) + struct.pack("<II", i, 0) + b"a.js\0" for i in (1, 2)]
    yield b"".join(
        [
            struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0),
            record(2, perf.words(0x1000, 2), *lines),
            record(4, perf.words(len(tables), 0, 0), tables),
            record(0, perf.words(1, 0x1000, 0x1000, 16, 1), b"f\0", b"\x90" * 16),
            record(1, perf.words(1, 0x2000, 0x1000, 0x2000, 16, 1)),
        ]
    )
    yield b"1000 20 JS:~f a.js:1\n0x1010 0x40 g\r\n\n1000 8 h\n"


def recordings(_):
    chain = perf.words(3, perf.CONTEXT_USER, 0x1010, 0x1020)
    events = perf.event(1, perf.CLOCK, perf.CHAIN), perf.feature(6, "x86_64")
    samples = [perf.sample(time, 0x1010, rest=chain) for time in range(2, 6)]
    yield perf.pipe(*events, perf.mapping(1, 0x1000, "/nowhere/app"), *samples, perf.ROUND)


def sheets(_):
    yield b'name,start_tsc.CLOCK_MONOTONIC,end_tsc,pid,tid\r\n"a, b",1,5,7,8\r\nframe,2,9,,\r\n'
    yield b"tsc.UTC;a.COUNT;b.INST\n2025-03-31 17:02:03.0004;1,5;2\n2025-03-31T17:02:04 +0100;3;\n"


def counts(_):
    yield b"# started today\n\n1000,,cycles:u,500,50.00,,\n<not counted>,,instructions,0,0.00,,\n"
    yield b"  1.000000001;CPU0;12.50;msec;task-clock;100;100.00\n"


def metrics(_):
    yield (TESTS.parent / "src/pmu/cores/amd.txt").read_bytes()
    yield (TESTS.parent / "src/pmu/cores/metrics.txt").read_bytes()
    yield (
        b"cpu a\nevent e = event=1,umask=2; alias f\nlet K = 2\ncpu b\nlike a\nevent g = loads\n"
        b'metric M = either(x / K, min(e, -"f", 1e3)) if K > 1 else \\\n max(g, M)\n unit count\n'
    )


def messages(_):
    generator = random.Random(1)
    return [bytes([first]) + generator.randbytes(1000) for first in range(40)]


def assemblies(folder):
    """Only where ./dev extras has fetched .NET."""
    shared = TESTS.parent / "build-extras/dotnet-sdk8"
    for compiler in shared.glob("**/sdk/*/Roslyn/bincore/csc.dll"):
        root = compiler.parents[4]
        references = [f"-r:{path}" for path in root.glob("packs/*NETCore.App.Ref/*/ref/*/*.dll")]
        sources = [TESTS / "programs/dotnet" / name for name in ("Words.cs", "Churn.cs")]
        for kind in "portable", "embedded":
            options = ["-unsafe", "-optimize", f"-debug:{kind}", f"-out:{folder}/{kind}.dll"]
            variables = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
            run(root / "dotnet", "exec", compiler, *options, *references, *sources, env=variables)
        yield from ((folder / name).read_bytes() for name in ("portable.pdb", "embedded.dll"))


MAKERS = {
    "chunks": chunks,
    "result": results,
    "parameters": parameters,
    "cfi": libraries,
    "perf": recordings,
    "jit": jit_files,
    "csv": sheets,
    "stat": counts,
    "formula": metrics,
    "rings": messages,
    "assembly": assemblies,
}


def write_inputs(maker, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for number, data in enumerate(maker(Path(scratch))):
            (folder / f"made-{number}").write_bytes(data)


def write_seeds(name, folder):
    """Into seeds/NAME of the folder that the fuzzer will run in."""
    write_inputs(MAKERS[name], folder / "seeds" / name)
    if name == "parameters":
        write_inputs(results, folder / "results")
    for path in TESTS.glob(f"fuzz/found/{name}/*"):
        shutil.copy(path, folder / "seeds" / name)
