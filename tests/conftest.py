"""Fixtures for the end-to-end tests. harness.py holds what they are made of."""

import fcntl
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import ATTUNE, NOBODY, Attune


def open_directory():
    """A new directory that a user without privilege can reach and write."""
    path = Path(tempfile.mkdtemp(prefix="attune-test-"))
    path.chmod(0o777)
    return path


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
