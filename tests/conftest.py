"""Fixtures for the end-to-end tests. harness.py holds what they are made of."""

import fcntl
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol
from attaching import refuse_perf_events
from harness import ATTUNE, NOBODY, Attune

pytest.register_assert_rewrite("waiting")


def open_directory():
    """A new directory that a user without privilege can reach and write."""
    path = Path(tempfile.mkdtemp(prefix="attune-test-"))
    path.chmod(0o777)
    return path


def pytest_addoption(parser):
    parser.addoption(
        "--every-analysis", action="store_true", help="run every analysis over each real program"
    )


def pytest_configure():
    """A background job, or one under nohup, ignores these, and so would every program it starts."""
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_runtest_protocol(item, nextitem):
    """A test that recorded a live program and failed measures once more, with the machine to
    itself: a host that stalls a VM for some milliseconds spoils a short measurement."""
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    count = Attune.collection_count
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    failures = [report for report in reports if report.when == "call" and report.failed]
    if failures and Attune.collection_count > count:
        item.add_marker("alone")
        item.user_properties.append(("first failure", failures[0].longreprtext))
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.stats.get("passed", []):
        if failure := dict(report.user_properties).get("first failure"):
            terminalreporter.section(f"passed only at the second try: {report.nodeid}", yellow=True)
            terminalreporter.line(failure)


@pytest.fixture(autouse=True)
def turn(request, tmp_path_factory):
    """Keeps the other workers waiting while a test that is marked `alone` runs."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        yield
        return
    shared = tmp_path_factory.getbasetemp().parent
    is_alone = request.node.get_closest_marker("alone")
    with open(shared / "machine.lock", "w") as machine:
        with open(shared / "queue.lock", "w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)  # so that later tests cannot overtake
            fcntl.flock(machine, fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH)
        yield
        fcntl.flock(machine, fcntl.LOCK_UN)  # a forked child may still hold the file


@pytest.fixture(scope="session")
def executable():
    """A copy of Attune, since the checkout may be closed to other users."""
    path = open_directory()
    yield Path(shutil.copy(ATTUNE, path))
    shutil.rmtree(path)


@pytest.fixture
def workdir():
    path = open_directory()
    yield path
    shutil.rmtree(path)


@pytest.fixture
def attune(executable, workdir):
    """Attune as the user who runs the tests."""
    return Attune(executable, workdir)


@pytest.fixture
def root_attune(attune):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    return attune


@pytest.fixture
def user_attune(executable, workdir):
    """Attune without privilege."""
    return Attune(executable, workdir, NOBODY if os.geteuid() == 0 else [])


@pytest.fixture
def timer_attune(user_attune):
    """Attune without privilege and with perf events refused, as in a container."""
    user_attune.wrapper = [user_attune.build("workloads/no_perf_events.c")]
    user_attune.uses_perf_events = False
    return user_attune


@pytest.fixture(params=["root", "user"])
def any_attune(request):
    """Runs the test twice: as root, and without privilege."""
    return request.getfixturevalue(f"{request.param}_attune")


@pytest.fixture(params=["root", "user", "timer"])
def each_attune(request):
    """Runs the test as root, without privilege, and with CPU timers."""
    return request.getfixturevalue(f"{request.param}_attune")


@pytest.fixture(params=["user", "timer"])
def sampler(request):
    """Runs the test twice without privilege: with perf events, and with CPU timers."""
    return request.getfixturevalue(f"{request.param}_attune")


@pytest.fixture
def start():
    """Starts a Target or a Collection, and sees that it is gone after the test."""
    processes = []

    def start(kind, *arguments, **options):
        processes.append(kind(*arguments, **options))
        return processes[-1]

    yield start
    for process in reversed(processes):
        with process:
            process.kill()


@pytest.fixture(params=["perf", "ptrace"])
def attacher(request, any_attune):
    """As root and without privilege, with perf events and without."""
    return refuse_perf_events(any_attune) if request.param == "ptrace" else any_attune
