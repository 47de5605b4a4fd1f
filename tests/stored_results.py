"""The results in tests/stored/, which every later release must open whole, and how they are made.

    python3 tests/stored_results.py

records those that are missing for the format that this build writes, with what their reports say.
A stored result is never recorded again. The code and source text of anything but our own workloads
are left out, and so is what names the machine."""

import json
import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import counters
from format_reader import read_records
from harness import ATTUNE, TESTS, WORKLOADS, Attune, Result, run
from traces import TRACE_TOOL, Trace

STORE = TESTS / "stored"
ANSWERS = "answers.json"


class Recipe(NamedTuple):
    source: str
    groupings: str  # that show what is particular to it
    arguments: str = ""
    compiler: str = "gcc"
    launcher: str = ""
    analysis: str = ""  # if it is not the result's name


RECIPES = {
    "performance-snapshot": Recipe("workloads/locks.c", "thread"),
    "hotspots": Recipe("workloads/split.c", "source-line loop"),
    "threading": Recipe("workloads/locks.c", "sync-object,blocker state"),
    "uarch-exploration": Recipe("programs/hardware/pipeline.c", "module"),
    "memory-access": Recipe("workloads/memory.c", "memory-object cacheline", "false-sharing"),
    "memory-consumption": Recipe("workloads/memory.c", "source-line", "heap"),
    "hpc-performance": Recipe("workloads/regions.c", "region loop", compiler="gcc -fopenmp"),
    "io": Recipe("programs/io/journal.c", "file io-call"),
    "gpu-offload": Recipe("workloads/offload.c", "computing-task", "transfers 1"),
    "gpu-hotspots": Recipe("workloads/offload.c", "computing-task", "kernels 2"),
    "power": Recipe("programs/power/wakers.c", "thread", "1"),
    "system-overview": Recipe("workloads/split.c", "cpuid,process"),
    "runsa": Recipe("workloads/memory.c", "source-line", "heap"),
    "runss": Recipe("workloads/deep.c", "source-line"),
    "python": Recipe("workloads/mixed.py", "source-line", "", "", "/usr/bin/python3", "hotspots"),
    "job": Recipe(
        "workloads/ranks.c",
        "rank,mpi-function",
        "",
        "mpicc.mpich",
        "mpiexec.mpich -n 2",
        "hotspots",
    ),
}


def is_figure(text):
    return text.lstrip("-").replace(".", "", 1).isdigit()


def figures(result):
    """Those of the summary, whose words may change."""
    summary = result.summary()
    summary.pop("Result Size", None)  # which counts the answers too
    return {name: value for name, value in summary.items() if is_figure(value)}


def ask(result, question):
    """The rows of a report, without their empty cells."""
    return [{k: v for k, v in row.items() if v} for row in result.rows(*question.split())]


def answers(result, recipe):
    questions = [
        f"hotspots -group-by {g} -limit 3" for g in ["function", *recipe.groupings.split()]
    ]
    rows = {question: ask(result, question) for question in [*questions, "top-down -limit 6"]}
    assert all(rows.values()), rows
    return {"figures": figures(result), "rows": rows}


def without_what_is_foreign(records, is_ours, modules):
    """`modules` gathers which are ours, from the trace for its symbols."""
    module = None
    for kind, fields in records:
        if kind == "property" and fields["key"] in ("host", "clock", "kernel"):
            fields["value"] = fields["key"]
        elif kind == "rank":
            fields["host"] = ""
        elif kind == "module":
            modules[fields["id"]], fields["image"] = is_ours(fields["path"]), b""
        elif kind == "module_symbols":
            module = fields["module"]
        elif kind == "body" and not modules[module]:
            fields |= {"code": b"", "block_sizes": b""}
        elif kind == "source_file" and not is_ours(fields["path"]):
            fields |= {"text": b"", "state": 0}
        yield kind, fields


def store(source, target, is_ours):
    """Copies a result, and its parts."""
    text, modules = Trace(), {}
    text.lines.clear()
    for name in "trace", "symbols":
        records = read_records(source / name) if (source / name).exists() else []
        for kind, fields in without_what_is_foreign(records, is_ours, modules):
            text.add(kind, **{key: value for key, value in fields.items() if value})
    run(TRACE_TOOL, target, input="\n".join(text.lines))
    for part in sorted(source.glob("rank.*")):
        store(part, target / part.name, is_ours)


def record(attune, name, recipe):
    for path in TESTS / recipe.source, WORKLOADS / "truth.h":
        shutil.copy(path, attune.directory)
    program = source = attune.directory / Path(recipe.source).name
    options = ["-strategy", f":notrace:notrace,{source.stem}:trace:trace"] * ("system" in name)
    if name == "uarch-exploration":
        program = counters.sapphire_rapids().install(attune, source)
    elif recipe.compiler:
        program = source.with_suffix("")
        flags = ["-O2", "-g", "-pthread", source.name, "-ldl", "-o", program]
        run(*recipe.compiler.split(), *flags, cwd=attune.directory)
    target = [*recipe.launcher.split(), program, *recipe.arguments.split()]
    return attune.collect(*target, analysis=recipe.analysis or name, options=options)


def written_version():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([TRACE_TOOL, f"{folder}/empty"], input=b"", check=True)
        return struct.unpack_from("<I", Path(folder, "empty/trace").read_bytes(), 8)[0]


def main():
    shelf = STORE / f"format-{written_version()}" / os.uname().machine
    shelf.mkdir(parents=True, exist_ok=True)
    for name, recipe in RECIPES.items():
        if (shelf / name / ANSWERS).exists():
            continue
        with tempfile.TemporaryDirectory(prefix="attune-") as folder:
            attune = Attune(ATTUNE, Path(folder))
            store(record(attune, name, recipe).path, shelf / name, lambda path: folder in path)
            copy = shutil.copytree(shelf / name, Path(folder, "copy"))
            said = answers(Result(Attune(ATTUNE, Path(folder)), copy), recipe)
        (shelf / name / ANSWERS).write_text(json.dumps(said, indent=1) + "\n")
        print("recorded", name)


if __name__ == "__main__":
    main()
