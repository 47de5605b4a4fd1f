"""Mocks of the libraries of GPUs' vendors, built against the vendors' own headers."""

import os
import shutil
from pathlib import Path

import pytest
from conftest import open_directory
from harness import TESTS, need, run

SOURCES = TESTS / "programs/vendors"
TOOLKIT = Path("/usr/local/cuda")
GPU = "Mock GPU (0000:3b:00.0)"


def build(folder, source, output, *flags):
    shared = ["-shared", "-fPIC", f"-Wl,-soname,{output}"] if ".so" in output else []
    run("g++", "-g", SOURCES / source, *shared, *flags, "-o", folder / output)


@pytest.fixture(scope="module")
def mocks():
    need("g++")
    folder = open_directory()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def cuda_app(mocks, executable):
    real = TOOLKIT / "lib64/libcupti.so.13"
    if not real.exists() or not (TOOLKIT / "include/cupti_activity.h").exists():
        pytest.skip(f"needs the headers and the CUPTI of CUDA 13 in {TOOLKIT}")
    if b"cuptiActivityFlushAll" not in Path(executable).read_bytes():
        pytest.skip("Attune was built without CUDA")
    flags = ["-isystem", TOOLKIT / "include", "-L", mocks]
    build(mocks, "cuda.cpp", "libcuda.so.1", *flags)
    flags.append("-l:libcuda.so.1")
    build(mocks, "cupti.cpp", "libcupti.so.13", *flags, f'-DREAL_CUPTI="{real}"')
    build(mocks, "nvml.cpp", "libnvidia-ml.so.1")
    build(mocks, "app.cpp", "app", *flags)
    return mocks / "app"


@pytest.fixture(scope="module")
def level_zero(mocks, executable):
    if b"zetMetricStreamerOpen" not in Path(executable).read_bytes():
        pytest.skip("Attune was built without Level Zero's headers")
    build(mocks, "level_zero.cpp", "libze_loader.so.1")


def with_mocks(folder, faults="", **variables):
    return {**os.environ, "LD_LIBRARY_PATH": str(folder), "MOCK_FAULTS": faults, **variables}
