"""Real programs print the same, and end the same, under every analysis as they do alone.

By default each program runs under one analysis. `--every-analysis` runs all of them over each
program, both with perf events and with those refused."""

import os
import random
import shutil

import pytest
from harness import ANALYSES, TESTS, WORKLOADS, run
from real_programs import PROGRAMS

SERVERS = TESTS.parent / "build-extras" / "servers"
PATH = f"/usr/local/bin:/usr/bin:/bin:{SERVERS.resolve()}/bin:{SERVERS.resolve()}/sbin"
USERS = ["user_attune", "timer_attune", "root_attune"]


def pytest_generate_tests(metafunc):
    if metafunc.config.getoption("every_analysis"):
        cases = [(name, user, ANALYSES) for name in PROGRAMS for user in USERS]
    else:
        cases = [
            (name, USERS[i // len(ANALYSES) % 2], [ANALYSES[i % len(ANALYSES)]])
            for i, name in enumerate(PROGRAMS)
        ]
    ids = [f"{name}-{user.removesuffix('_attune')}" for name, user, _ in cases]
    metafunc.parametrize("name, user, analyses", cases, ids=ids)


@pytest.fixture(scope="module")
def words():
    letters = random.Random(1).choices("abcdefgh", k=900_000)
    return "".join("".join(letters[i : i + 6]) + "\n" for i in range(0, len(letters), 6))


def lay_out(folder, words):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    folder.chmod(0o777)
    (folder / "words").write_text(words)
    for name in "split.c", "truth.h":
        shutil.copy(WORKLOADS / name, folder)


def test_output_and_status_are_unchanged(request, words, name, user, analyses):
    attune, program = request.getfixturevalue(user), PROGRAMS[name]
    if attune.is_privileged and name in ("nginx", "postgres"):
        pytest.skip("does not run as root")
    folder = attune.directory / "here"
    options = {"env": {"PATH": PATH, "HOME": folder, "LC_ALL": "C"}, "check": False}
    for command in program.needs.split():
        if run(*attune.prefix, "sh", "-c", f"command -v {command}", cwd="/", **options).returncode:
            pytest.skip(f"needs {command}, which ./dev extras installs, open to other users")
    # The script's own name lets the overview of the system keep to this test's processes.
    shell = shutil.copy("/bin/sh", attune.directory / f"sh{os.getpid()}")
    target = [shell, "-c", f"exec 2>&1; cd here\n{program.script}"]

    lay_out(folder, words)
    alone = run(*attune.prefix, *attune.wrapper, *target, cwd=attune.directory, **options)
    assert alone.returncode in (program.status, 128 - program.status) and alone.stdout, alone.stdout
    files = sorted(os.listdir(folder))
    for analysis in analyses:
        lay_out(folder, words)
        own = ["-strategy", f":notrace:notrace,{shell.name}:trace:trace"]
        result = attune.collect(
            *target, analysis=analysis, options=own if "system" in analysis else [], **options
        )
        assert (result.done.stdout, result.done.returncode) == (alone.stdout, program.status), (
            analysis,
            result.done.stderr,
        )
        assert sorted(os.listdir(folder)) == files, analysis
        assert float(result.summary()["Elapsed Time"]) > 0, analysis
