"""What is installed beside the executable: completion, the man page and the sample."""

import json
import os
import re
import shutil

import pytest
from conftest import open_directory
from harness import ATTUNE, Attune, need, run
from shells import open_shell


@pytest.fixture(scope="module")
def prefix():
    """`meson install` would overwrite its list of what a real installation has to remove."""
    need("meson")
    stage = open_directory()
    files = json.loads(run("meson", "introspect", "--installed", ATTUNE.parent).stdout)
    for source, target in files.items():
        path = stage / target.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if os.path.isdir(source) else shutil.copy)(source, path)
    (executable,) = stage.glob("**/bin/attune")
    yield executable.parent.parent
    shutil.rmtree(stage)


@pytest.fixture(scope="module", params=["bash", "bare bash", "zsh"])
def shell(request, prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    for name in "r000hs", "two words":
        (folder / name).mkdir()
    for name in "r000.txt", "perf.data", "application":
        (folder / name).touch(0o755)
    shell = open_shell(request.param, prefix, folder)
    yield shell
    shell.close()


# The completion is what stands between the brackets.
COMPLETIONS = [
    "attune rep[ort ]",
    "attune --rep[ort ]",
    "attune collect thr[eading ]",
    "attune -R top[-down ]",
    "attune -q rep -limit 5 top[-down ]",
    "attune help collect uarch[-exploration ]",
    "attune export spe[edscope ]",
    "attune report -time-f[ilter ]",
    "attune report --time-f[ilter ]",
    "attune report -follow[]",
    "attune collect -no-follow[-child ]",
    "attune report -format js[on ]",
    "attune report -format=js[on ]",
    "attune report -time-filter=1:2 -form js[on ]",
    "attune report -group-by module,source-l[ine ]",
    "attune report -filter mpi-f[unction=]",
    "attune collect hotspots -k sampling-m[ode=]",
    "attune collect hotspots -knob sampling-mode=h[w ]",
    "attune collect hotspots -knob=enable-stack-collection=f[alse ]",
    "attune collect hotspots -knob analyze-mem[]",
    "attune collect memory-access -knob analyze-mem[-objects=]",
    "attune report -r r0[00hs/]",
    "attune report -result-dir=r0[00hs/]",
    "attune report -r tw[o\\ words/]",
    "attune gui r0[00hs/]",
    "attune import pe[rf.data ]",
    "attune collect hotspots -- sha256s[um ]",
    "attune collect hotspots -k sampling-mode=sw ./app[lication ]",
    "attune collect hotspots -- ./application pe[rf.data ]",
    "attune collect hotspots -- ./application -follow[]",
]


def test_tab_completes_what_the_grammar_takes_there(shell):
    lines = [shell.type(case.split("[")[0] + "\t")[0] for case in COMPLETIONS]
    assert lines == [re.sub(r"[][]", "", case) for case in COMPLETIONS]


def actions(attune):
    return re.findall(r"^  (\w\S+)  ", attune.run("help").stdout, re.MULTILINE)


def options(attune, action):
    text = attune.run("help", action).stdout.split("\nOptions:")[1].split("\n\n")[0]
    return re.findall(r"^  (?:-\w, )?(-[\w-]+)", text, re.MULTILINE)


def words_of(text):
    return set(re.findall(r"[\w-]+", text))


def test_tab_lists_the_actions_and_options_of_help(shell, attune):
    assert set(actions(attune)) - words_of(shell.type("attune \t")[1]) == set()
    listed = words_of(shell.type("attune report -\t")[1])
    assert len(options(attune, "report")) > 20 and set(options(attune, "report")) - listed == set()


def test_the_man_page_renders_cleanly_with_all_that_help_has(prefix, attune):
    need("groff")
    done = run(
        "groff", "-man", "-ww", "-k", "-Tascii", "-P-cbou", prefix / "share/man/man1/attune.1"
    )
    assert done.stderr == "" and "`" not in done.stdout
    parts = re.split(r"^   (?=\S)", done.stdout, flags=re.MULTILINE)
    sections = {" ".join(part.split()[:2]): words_of(part) for part in parts}
    assert len(actions(attune)) > 10
    for action in actions(attune):
        missing = set(options(attune, action)) - sections[f"attune {action}"]
        assert missing <= {"-quiet", "-verbose", "-help"}
    for analysis in "hotspots", "threading", "io":
        text = attune.run("help", "collect", analysis).stdout.split("\nKnobs")[1].split("\n\n")[0]
        knobs = set(re.findall(r"^  (\S+)", text, re.MULTILINE))
        assert knobs and knobs <= sections[f"collect {analysis}"]


def test_the_installed_sample_has_its_source_beside_it(prefix, workdir):
    attune = Attune(prefix / "bin/attune", workdir)
    sample = prefix / "lib/attune/samples/matrix/matrix"
    assert b"samples/matrix" not in sample.read_bytes()
    result = attune.collect(sample, "naive", 300, 1)
    listing = ["hotspots", "-source-object", "function=multiply_naive"]
    assert "sum += a[i * n + k] * b[k * n + j];" in result.report(*listing)
