"""The fixtures of the folder above, for the guest. `./dev arm` runs these tests."""

import shutil
import tempfile
from pathlib import Path

import pytest
from guest import BUILD, Guest, GuestAttune
from harness import NOBODY


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    machine = Guest(tmp_path_factory.mktemp("guest"))
    try:
        machine.await_status()
        for program in "attune", "tests/unit/unwind/stepper":
            shutil.copy(BUILD / program, machine.folder)
        machine.shell("cp /host/attune /host/stepper /tmp").check_returncode()
        yield machine
    finally:
        machine.stop()


@pytest.fixture
def workdir(guest):
    return Path(tempfile.mkdtemp(prefix="test-", dir=guest.folder))


@pytest.fixture
def attune(guest, workdir):
    return GuestAttune(guest, workdir)


@pytest.fixture
def root_attune(attune):
    return attune


@pytest.fixture
def user_attune(guest, workdir):
    return GuestAttune(guest, workdir, ["/usr/bin/setpriv", *NOBODY[1:]])
