"""JavaScript functions and lines in Node's stacks."""

import json
import os
import shutil
import subprocess

import pytest
from harness import TESTS, Result, extra, line_of, need, run, share_tolerance

PROGRAMS = TESTS / "programs/node"
JAVASCRIPT = ["-filter", "module=[JavaScript code]"]


def system_node():
    need("node")
    if run("node", "--version").stdout.split(".")[0] not in ["v20", "v22", "v24"]:
        pytest.skip("needs Node 20, 22 or 24")
    return shutil.which("node")


@pytest.fixture(params=["system", "24"])
def node(request, user_attune):
    path = system_node() if request.param == "system" else extra("nodejs24/bin/node")
    if run(*user_attune.prefix, path, "--version", check=False, cwd="/").returncode:
        pytest.skip(f"needs {path} to be open to other users")
    return path


@pytest.fixture
def programs(workdir):
    return shutil.copytree(PROGRAMS, workdir / "programs")


def hottest_line(result, function):
    rows = result.rows("hotspots", "-group-by", "function,source-line", *JAVASCRIPT)
    row = next(row for row in rows if row["Function"] == function)
    return row["Source File"], row["Source Line"]


def check_mixed(result, samples):
    stacks, truth = result.stacks(), result.truth
    total = sum(stacks.time(name) for name in truth)
    for name, seconds in truth.items():
        share = seconds / sum(truth.values())
        tolerance = max(0.03, share_tolerance(share, samples) / 2)
        assert stacks.time(name) / total == pytest.approx(share, abs=tolerance)
    assert stacks.time("viaZlib", "deflate") > 0.7 * stacks.time("viaZlib")
    assert stacks.time("compiled", "deflate") == stacks.time("viaBuiltin", "deflate") == 0
    assert stacks.time("_start", "(top level of mixed.js)") >= 0.98 * total
    assert hottest_line(result, "scramble") == (
        "scramble.js",
        str(line_of(PROGRAMS / "scramble.js", "// hot")),
    )


def test_javascript_and_native_frames_share_a_stack(user_attune, node, programs):
    result = user_attune.collect(node, programs / "mixed.js", 1)
    check_mixed(result, 1000)
    stacks = result.stacks()
    callback = f"(anonymous mixed.js:{line_of(PROGRAMS / 'mixed.js', '// calls sort')}:24)"
    assert stacks.time("viaBuiltin", callback) > 0.8 * stacks.time(callback) > 0
    assert stacks.time("compiled", "scramble") == pytest.approx(stacks.time("scramble"), rel=0.02)
    assert [row["Function"] for row in result.rows()].count("scramble") == 1
    assert result.times("function", "-inline-mode", "off").most_common(1)[0][0] == "compiled"
    assert "Math.imul" in result.report("hotspots", "-source-object", "function=scramble")
    assert "imul" in result.report(
        "hotspots", "-source-object", "function=compiled", "-group-by", "address"
    )


def test_timers_give_the_same(timer_attune, programs):
    check_mixed(timer_attune.collect(system_node(), programs / "mixed.js", 1), 100)


@pytest.mark.parametrize("tier", ["--jitless", "--always-sparkplug --no-opt --no-maglev"])
def test_lower_tiers_have_lines(user_attune, node, programs, tier):
    result = user_attune.collect(node, *tier.split(), programs / "mixed.js", 0.2)
    assert hottest_line(result, "scramble") == (
        "scramble.js",
        str(line_of(PROGRAMS / "scramble.js", "// hot")),
    )
    stacks = result.stacks()
    assert stacks.time("compiled", "scramble") > 0.4 * stacks.time("compiled") > 0


def test_workers_children_and_addons_under_a_script(user_attune, programs):
    flags = ["-shared", "-fPIC"]
    addon = user_attune.build("programs/node/addon.c", flags=flags, output="addon.node")
    before = set(user_attune.directory.iterdir())
    script = f"{system_node()} {programs}/family.mjs {addon}; true"
    environment = {**os.environ, "NODE_OPTIONS": "--no-warnings"}
    result = user_attune.collect("sh", "-c", script, env=environment)
    assert json.loads(result.done.stdout) == ["--no-warnings", []]
    assert set(user_attune.directory.iterdir()) == before | {result.path}
    stacks = result.stacks()
    for callers in [["inWorker"], ["inChild"], ["call_back", "napi_call_function", "calledBack"]]:
        assert stacks.time(*callers, "spin") > 0.15 * stacks.time("spin") > 0
    assert "69069" in result.report("hotspots", "-source-object", "function=spin")


def test_io_is_charged_to_the_scripts_own_function(user_attune, node):
    script = user_attune.directory / "save.js"
    script.write_text(
        "function save() { require('fs').writeFileSync('saved', 'abc'); }\n"
        "save();\nsetTimeout(() => save, 400); // V8 frees its heap before the process ends\n"
    )
    result = user_attune.collect(node, script, analysis="io")
    rows = result.rows("hotspots", "-filter", f"file={user_attune.directory}/saved")
    assert [row["Function"] for row in rows] == ["save"]


def test_attach_needs_no_flag(attune, programs):
    path = attune.new_result_path()
    with subprocess.Popen([system_node(), programs / "mixed.js", "60"]) as target:
        try:
            attune.run(
                "collect", "hotspots", "-r", path, "-target-pid", target.pid, "-duration", "1"
            )
        finally:
            target.kill()
    assert Result(attune, path).stacks().time("(top level of mixed.js)", "viaZlib", "deflate") > 0


def test_an_unknown_version_gives_a_note(user_attune):
    source = user_attune.directory / "other.c"
    source.write_text(
        """
        int v8dbg_SmiShiftSize = 31, _ZN2v88internal7Version6major_E = 99,
            _ZN2v88internal7Version6minor_E = 1;
        int main(void) { for (volatile int i = 0; i < 50000000; i++) {} }"""
    )
    result = user_attune.collect(user_attune.build(source, flags=["-rdynamic"]))
    assert "V8 99.1" in " ".join(result.done.stderr.split())
    assert result.times().most_common(1)[0][0] == "main"
