"""C# on .NET: names, lines and whole stacks, checked against what the programs measure."""

import json
import os
import shutil
import subprocess

import pytest
from conftest import open_directory
from harness import ATTUNE, TESTS, extra, line_of, run, share_tolerance

PROGRAMS = TESTS / "programs" / "dotnet"
READ_ASSEMBLY = ATTUNE.parent / "tests" / "unit" / "runtime" / "read_assembly"
VERSIONS = [8, 10]
MAIN, SPIN = "Demo.Mixed.Main", "Demo.Words.Spin"
ENVIRONMENT = {
    **os.environ,
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
}


def root(version):
    return extra(f"dotnet-sdk{version}/lib/dotnet")


def framework(version):
    return next(root(version).glob("shared/Microsoft.NETCore.App/*"))


def dotnet(version, *arguments):
    """With `exec`, a missing program is not taken for a command of the SDK."""
    return [root(version) / "dotnet", "exec", *arguments]


@pytest.fixture(scope="module")
def built():
    """Programs for .NET 8 that later versions run too, and their sources."""
    folder = open_directory()
    shutil.copytree(PROGRAMS, folder / "source")
    compiler = dotnet(8, next(root(8).glob("sdk/*/Roslyn/bincore/csc.dll")))
    references = [f"-r:{path}" for path in root(8).glob("packs/*NETCore.App.Ref/*/ref/*/*.dll")]
    wanted = {"name": "Microsoft.NETCore.App", "version": "8.0.0"}
    settings = {"runtimeOptions": {"rollForward": "Major", "framework": wanted}}
    for names, pdb in (
        (["Mixed"], "portable"),
        (["Words", "Churn"], "embedded"),
        (["Waits"], "embedded"),
    ):
        options = ["-unsafe", "-optimize", "-warnaserror", "-warn:9999", f"-debug:{pdb}"]
        sources = [folder / "source" / f"{name}.cs" for name in names]
        output = f"-out:{folder}/{names[0]}.dll"
        run(*compiler, *options, *references, output, *sources, env=ENVIRONMENT)
        (folder / f"{names[0]}.runtimeconfig.json").write_text(json.dumps(settings))
    yield folder
    shutil.rmtree(folder)


def collect(attune, *target, analysis="hotspots", **variables):
    if run(*attune.prefix, "test", "-x", root(8) / "dotnet", check=False).returncode:
        pytest.skip("needs build-extras where a user without privilege can read it")
    return attune.collect(*target, analysis=analysis, env={**ENVIRONMENT, **variables})


def hottest_line(result, function):
    rows = result.rows("hotspots", "-source-object", f"function={function}")
    return max(rows, key=lambda row: float(row["CPU Time:Total"]))


def check_mixed(result):
    stacks = result.stacks()
    samples = int(result.summary()["Sample Count"])
    measured = sum(stacks.time(MAIN, f"Demo.Mixed.{part}") for part in result.truth)
    for part, seconds in result.truth.items():
        share = seconds / sum(result.truth.values())
        found = stacks.time(MAIN, f"Demo.Mixed.{part}") / measured
        assert found == pytest.approx(share, abs=max(0.03, share_tolerance(share, samples) / 2))
    assert stacks.share("[Truncated]") < 0.02
    deflate = "CompressionNative_Deflate"
    chain = [MAIN, "Demo.Mixed.ViaZlib", "System.IO.Compression.Deflater.Deflate", deflate]
    assert stacks.time(*chain) >= 0.98 * stacks.time(deflate) > 0
    chain = [MAIN, "Demo.Mixed.CalledBack", "Demo.Mixed.Compare"]
    assert stacks.time(*chain) >= 0.98 * stacks.time(chain[-1]) > 0
    chain = [MAIN, "Demo.Mixed.Calls", "Demo.Mixed.Middle", "Demo.Mixed.Leaf"]
    assert stacks.time(*chain) >= 0.98 * stacks.time(chain[-1]) > 0
    assert stacks.time("Demo.Mixed.Compiled", "Demo.Mixed.Compiled") == 0


@pytest.mark.parametrize("version", VERSIONS)
def test_managed_and_native_frames_make_one_stack(user_attune, built, version):
    """A script starts it, and the user's own perf map is still written."""
    folder = user_attune.directory / "own"
    folder.mkdir()
    folder.chmod(0o777)
    script = ["sh", "-c", '"$@"; exit $?', "sh", *dotnet(version, built / "Mixed.dll", 1)]
    own = {"DOTNET_PerfMapEnabled": "3", "DOTNET_PerfMapJitDumpPath": folder, "TMPDIR": folder}
    result = collect(user_attune, *script, **own)
    check_mixed(result)
    assert [path.suffix for path in folder.iterdir() if "perfinfo" not in path.name] == [".map"]

    name = "Demo.Mixed.Compiled"
    [row] = [row for row in result.rows() if row["Function"] == name]
    assert (row["Module"], row["Function (Full)"]) == ("Mixed.dll", f"{name}()")
    line = hottest_line(result, name)
    assert (line["Source Line"], line["Source Status"]) == (
        str(line_of(PROGRAMS / "Mixed.cs", "// hot")),
        "",
    )
    line = hottest_line(result, "Demo.Mixed.ViaZlib")
    assert line["Source Line"] == str(line_of(PROGRAMS / "Mixed.cs", "// deflates"))
    listing = "-source-object", f"function={name}", "-group-by", "address"
    assert any(row["Assembly"].startswith("imul") for row in result.rows("hotspots", *listing))
    assert list(result.times("function", "-filter", f"function={name}")) == [name]
    assert (
        name in user_attune.run("report", "hotspots", "-r", result.path, "-r", result.path).stdout
    )


def test_works_with_cpu_timers(timer_attune, built):
    check_mixed(collect(timer_attune, *dotnet(10, built / "Mixed.dll", 1)))


def test_waits_are_charged_to_methods_and_the_runtimes_own_are_idle(user_attune, built):
    result = collect(user_attune, *dotnet(8, built / "Waits.dll"), analysis="threading")
    rows = result.rows("hotspots", "-group-by", "sync-object,function")
    long = [row for row in rows if float(row["Wait Time"]) > 0.2]
    own = {row["Function"] for row in long if row["Sync Object"] != ".NET Idle"}
    assert {"Demo.Waits.Main"} <= own <= {"Demo.Waits.Main", "Demo.Waits.Take"}
    assert any(row["Sync Object"] == ".NET Idle" for row in long)


def test_io_is_charged_to_methods_and_the_debuggers_pipe_is_no_finding(user_attune, built):
    result = collect(user_attune, *dotnet(10, built / "Waits.dll"), analysis="io")
    rows = result.rows("hotspots", "-filter", f"file={user_attune.directory}/saved")
    assert [row["Function"] for row in rows] == ["Demo.Waits.Save"]
    summary = result.report("summary")
    assert "Waiting for the other end" not in summary and " TB were mapped" not in summary


def test_attaches(attune, built):
    command = dotnet(10, built / "Mixed.dll", "60")
    variables = {**ENVIRONMENT, "DOTNET_EnableDiagnostics": "0"}  # or its socket would remain
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            path = attune.new_result_path()
            options = "-r", path, "-target-pid", process.pid, "-duration", "0.5"
            done = attune.run("collect", "hotspots", *options)
        finally:
            process.kill()
    if "may not be read" in done.stderr:
        pytest.skip("needs the right to read another process")
    assert f"{MAIN};Demo.Mixed." in attune.run("export", "folded", "-r", path).stdout


@pytest.mark.parametrize("version", VERSIONS)
def test_names_are_readable(user_attune, built, version):
    result = collect(user_attune, *dotnet(version, built / "Words.dll", 6))
    stacks = result.stacks()
    callers = {stack[stack.index(SPIN) - 1] for stack in stacks if SPIN in stack}
    assert callers >= {
        "Demo.Box<T>.Lid.Open<U>",
        "Demo.Words.Cleans",
        "Demo.Words.Later.{async}",
        "Demo.Words.Main.Local",
        "Demo.Words.Main.{lambda#1}",
        "Demo.Words.Yield.{iterator}",
        "Emitted",
    }
    pairs = {pair for stack in stacks for pair in zip(stack, stack[1:])}
    assert ("Demo.Words.Cleans", "Demo.Words.Cleans") not in pairs
    under_count = {
        name for stack in stacks if "Demo.Words.Count" in stack for name in stack if "." in name
    }
    for start in "System.Collections.Generic.Dictionary<TKey,TValue>.", "System.Linq.":
        assert any(name.startswith(start) for name in under_count)
    assert stacks.time("Demo.Words.Count", "[Unknown]") <= 0.05 * stacks.time("Demo.Words.Count")
    assert stacks.share("[Truncated]") < 0.02
    rows = result.rows("top-down")
    full_name = "Demo.Box<T>.Lid.Open<U>(T, List<U[]>, ref int)"
    assert full_name in {row["Function (Full)"] for row in rows}

    assert stacks.time("Demo.Churn.FromMemory", SPIN) > stacks.time("Demo.Churn.FromMemory") / 4
    assert stacks.time("Demo.Churn.First", "MadeFirst", SPIN) > 0
    assert stacks.time("Demo.Churn.Second", "MadeSecond", SPIN) > 0
    for caller, other in ("First", "MadeSecond"), ("Second", "MadeFirst"):
        assert stacks.time(f"Demo.Churn.{caller}", other) <= stacks.time(f"Demo.Churn.{caller}") / 4


def test_another_builds_pdb_gives_no_lines(attune, built):
    for path in built.glob("Mixed.*"):
        shutil.copy(path, attune.directory)
    program = attune.directory / "Mixed.dll"
    image = program.read_bytes()
    at = image.index(b"RSDS") + 4
    program.write_bytes(image[:at] + bytes([image[at] ^ 1]) + image[at + 1 :])
    result = collect(attune, *dotnet(10, program, 0.1))
    assert "Mixed.pdb is not the PDB of the assembly that ran" in result.done.stderr
    [row] = [row for row in result.rows() if row["Function"] == "Demo.Mixed.Compiled"]
    assert row["Source File"] == "[Unknown]"


def test_changed_source_is_marked(attune, built):
    source = built / "source" / "Mixed.cs"
    text = source.read_text()
    try:
        source.write_text("\n" + text)
        result = collect(attune, *dotnet(10, built / "Mixed.dll", 0.1))
    finally:
        source.write_text(text)
    assert hottest_line(result, "Demo.Mixed.Compiled")["Source Status"] == "changed"


def test_unknown_version_gives_native_stacks_and_a_note(attune, built):
    copy = attune.directory / "dotnet"
    shutil.copytree(root(10) / "host", copy / "host")
    shutil.copy(root(10) / "dotnet", copy)
    libraries = copy / framework(10).relative_to(root(10))
    shutil.copytree(framework(10), libraries, copy_function=os.symlink)
    runtime = libraries / "libcoreclr.so"
    patched = runtime.read_bytes().replace(b"@(#)Version 10.", b"@(#)Version 99.")
    runtime.unlink()
    runtime.write_bytes(patched)
    result = collect(attune, copy / "dotnet", "exec", built / "Mixed.dll", 0.1)
    assert f"Warning: {runtime} is not of a version of .NET that" in result.done.stderr
    assert result.truth and not any(name.startswith("Demo.") for name in result.times())


def read_assembly(path, rounds):
    words = run(READ_ASSEMBLY, path, rounds).stdout.split()
    return dict(zip(words[::2], map(int, words[1::2])))


@pytest.mark.parametrize("version", VERSIONS)
def test_every_precompiled_function_belongs_to_a_method(version):
    found = read_assembly(framework(version) / "System.Linq.dll", 0)
    assert found["parts"] == found["functions"] > found["bodies"] > 500
    assert found["with_bounds"] > 0.9 * found["bodies"]
    assert found["foreign"] == found["bounds_outside"] == found["stuck"] == 0


def test_damaged_assemblies_are_survived(built):
    found = read_assembly(built / "Words.dll", 2000)
    assert found["with_lines"] > 10 and 0 < found["readable"] < 2000
    found = read_assembly(framework(10) / "System.Threading.dll", 200)
    assert found["bodies"] > 10 and 0 < found["readable"] < 200
