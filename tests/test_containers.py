"""Attune as a container's first process, under a cgroup's limits, and what the doctor says."""

import os
import signal
from pathlib import Path

import pytest
from harness import TIMEOUT_S, need, perf_events_refusal, run
from steering import Live

NAMESPACE = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child"]


@pytest.fixture(params=["user", "timer"])
def init_attune(request):
    attune = request.getfixturevalue(f"{request.param}_attune")
    need("unshare")
    if run(*attune.prefix, *NAMESPACE, "--mount-proc", "true", check=False, cwd="/").returncode:
        pytest.skip("needs user and pid namespaces")
    # The agent's folder goes by the user id, which in the namespace is that of the real root.
    namespace = [word for word in NAMESPACE if word != "--map-root-user"]
    attune.wrapper = [*namespace, "--map-current-user", "--mount-proc", *attune.wrapper]
    return attune


def test_as_init_it_reaps_orphans_and_gives_the_status(init_attune):
    with Live(init_attune) as live:
        assert live.tell("orphan") == 2
        live.tell("wanted 100")
        assert live.finish(9).stacks().time("wanted") == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGRTMIN + 3])
def test_as_init_it_passes_signals_on(init_attune, number):
    with Live(init_attune) as live:
        live.tell("wanted 1")
        pid = live.process.pid
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), number)
        assert live.process.wait(TIMEOUT_S) == 128 + number
        live.await_line("Elapsed Time")


def test_as_init_it_outlasts_the_target(init_attune):
    with Live(init_attune, "-duration", "0.1") as live:
        live.await_line("waiting for it to end")
        live.tell("orphan")
        live.finish(4)


@pytest.fixture
def confine(workdir):
    """Has Attune start in a new cgroup below ours, with these settings of version 1 or 2."""
    made = []

    def enter(attune, controller, version_1, version_2):
        lines = Path("/proc/self/cgroup").read_text().splitlines()
        groups = dict(line.split(":", 2)[1:] for line in lines)
        own = next((name for name in groups if controller in name.split(",")), "")
        folder = Path(f"/sys/fs/cgroup/{own}{groups.get(own, '/')}") / workdir.name
        try:
            folder.mkdir()
            made.append(folder)
            for name, value in (version_1 if own else version_2).items():
                (folder / name).write_text(value)
        except OSError as error:
            pytest.skip(f"needs a {controller} cgroup of its own: {error}")
        joiner = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', folder / "cgroup.procs"]
        attune.command = lambda *words, plain=attune.command: [*map(str, joiner), *plain(*words)]

    yield enter
    for folder in made:
        folder.rmdir()


@pytest.mark.parametrize("sampler", ["user_attune", "timer_attune"])
def test_throttling_is_shown(request, sampler, confine):
    attune = request.getfixturevalue(sampler)
    spin = attune.build("programs/spin.c")
    confine(attune, "cpu", {"cpu.cfs_quota_us": "5000"}, {"cpu.max": "5000 100000"})
    result = attune.collect(spin, 60)
    del attune.command
    summary = result.summary()
    assert (
        0.1 <= float(summary["Throttled Time"]) <= float(summary["Elapsed Time"]) * os.cpu_count()
    )
    assert "limit of 0.05 CPUs" in result.done.stderr


def test_it_fits_a_small_container(attune, confine):
    spin = attune.build("programs/spin.c")
    limit = str(24 << 20)
    confine(attune, "memory", {"memory.limit_in_bytes": limit}, {"memory.max": limit})
    assert attune.collect(spin, 200).stacks().time("spin") == pytest.approx(0.2, abs=0.04)
    assert diagnose(attune)["Memory limit"] == "24 MB"


def diagnose(attune):
    lines = (line.strip().partition(": ") for line in attune.run("doctor").stdout.splitlines())
    return {name: value for name, _, value in lines}


def test_the_doctor_agrees_with_a_collection(any_attune):
    found = diagnose(any_attune)
    assert os.listdir(any_attune.directory) == []
    assert (found["Perf events"] == "yes") == (not perf_events_refusal(*any_attune.prefix))
    collector = any_attune.collect("true").summary()["Collector Type"]
    assert (found["Hardware counters"] == "yes") == ("Hardware" in collector)
    assert found["Kernel frames"] == "no" or "user and kernel" in collector


def test_the_doctor_finds_the_way_without_perf_events(timer_attune):
    found = diagnose(timer_attune)
    assert found["Perf events"] == "no"
    assert found["System-wide"] == "no, without perf events"
    assert found["CPU timers"].startswith("yes, about")
    assert found["Hotspots"] == "ready, with CPU timers"
    assert "--cap-add PERFMON" in timer_attune.run("doctor").stdout
