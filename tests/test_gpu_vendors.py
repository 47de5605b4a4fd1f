"""CUDA and `collect gpu-hotspots`, on mocks of /proc and of the libraries of GPUs' vendors."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from conftest import open_directory
from harness import TESTS, need, run
from summaries import summary_item, summary_table, tasks, verdict

SOURCES = TESTS / "programs/vendors"
TOOLKIT = Path("/usr/local/cuda")
GPU = "Mock GPU (0000:3b:00.0)"
GATHER = "grid::gather<float>"
FIGURES = [f"Execution Units {state}" for state in ("Active", "Stalled", "Idle")] + [
    f"GPU {what}" for what in ("Memory Reads", "Memory Writes", "Cache Misses")
]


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


@pytest.fixture
def offload(attune, cuda_app):
    def collect(mode, faults="", **variables):
        environment = with_mocks(cuda_app.parent, faults, **variables)
        return attune.collect(cuda_app, mode, analysis="gpu-offload", env=environment, check=False)

    return collect


def warnings(result):
    return " ".join(result.done.stderr.split())


def test_commands_have_their_times_sizes_and_launchers(offload):
    result = offload("solve")
    rows = result.rows("hotspots", "-group-by", "computing-task")
    assert {
        row["Computing Task"]: (
            int(row["Instance Count"]),
            float(row["Total Time"]),
            int(row["Transfer Size"]),
        )
        for row in rows
    } == {
        GATHER: (2, 0.2, 0),
        "crunch": (2, 0.1, 0),
        "node": (1500, 0.015, 0),
        "[Host to Device]": (1, 0.0005, 1 << 20),
        "[Peer: Device to Device]": (1, 0.00003, 5000),
        "[Fill]": (1, 0.00002, 300),
    }
    assert set(tasks(result, "-filter", "function-stack=solve")) == {GATHER, "crunch"}
    assert set(tasks(result, "-filter", "function-stack=replay")) == {"node"}
    calls = result.rows("hotspots", "-group-by", "gpu-call")
    assert {row["GPU Call"]: int(row["GPU Call Count"]) for row in calls} == {
        "[Starting CUPTI]": 1,
        "cudaLaunchKernel": 4,
        "cuGraphLaunch": 500,
        "cuCtxSynchronize": 2,
        "cuMemcpyHtoD": 1,
        "cuMemcpyPeerAsync": 1,
        "cuMemsetD8": 1,
    }
    assert [row["GPU"] for row in result.rows("hotspots", "-group-by", "gpu")] == [GPU]
    assert table(result, "Top Kernels", "Computing Task", "Launched By")[GATHER] == ["solve"]
    assert "CUDA commands" not in warnings(result)


def test_forked_workers_lose_and_repeat_nothing_and_losses_are_counted(offload):
    result = offload("forks")
    assert result.done.stdout.startswith(f"child {7 << 8}\nchild {7 << 8}\ndone\n")
    counts = {name: int(row["Instance Count"]) for name, row in tasks(result).items()}
    assert (counts["node"], counts["[Host to Device]"]) == (1500, 1)
    assert "lacks 3 of the CUDA commands, as CUPTI had no room" in warnings(result)
    assert "lacks 1 of the CUDA commands: they failed, or the driver had no" in warnings(result)


def test_a_killed_process_keeps_what_was_flushed(offload):
    result = offload("killed")
    assert "[Host to Device]" in tasks(result)
    assert "the last CUDA commands of 1 of the processes may be missing" in warnings(result)


@pytest.mark.parametrize(
    "fault, variables, words",
    [
        ("old-driver", {}, "no CUPTI that suits the driver was found"),
        ("future", {}, "it is version 990000"),
        ("held", {}, "another tool holds CUPTI"),
        ("flush-hangs", {}, "may be missing"),
        ("", {"CUDA_INJECTION64_PATH": "/nowhere/tool.so"}, "names another tool"),
    ],
)
def test_the_program_runs_on_where_cupti_fails(offload, fault, variables, words):
    result = offload("upload", fault, **variables)
    assert (result.done.returncode, result.done.stdout[:5]) == (0, "done\n")
    assert words in warnings(result)
    assert verdict(result).startswith("No GPU work was recorded")


def hotspots(attune, *target, **options):
    return attune.collect(*target, analysis="gpu-hotspots", **options)


def table(result, title, key, *columns):
    return {row[key]: [row[column] for column in columns] for row in summary_table(result, title)}


@pytest.mark.parametrize(
    "driver, region, expected",
    [
        ("i915", "system0", {"render": 0.2, "video x2": 0.05}),
        ("amdgpu", "vram", {"gfx": 0.2}),
        ("xe", "vram0", {"rcs": 40, "ccs x4": 10}),
    ],
)
def test_engines_and_memory_of_a_drm_client(attune, driver, region, expected):
    proc = attune.directory / "proc"
    environment = with_mocks(proc, ATTUNE_DRM_PROC=str(proc))
    client = SOURCES / "drm_client.py"
    result = hotspots(attune, sys.executable, client, proc, driver, env=environment)
    elapsed = float(result.summary()["Elapsed Time"])
    engines = table(result, "GPU Engines", "Engine", "Mean Busy", "Peak Busy")
    engines.pop("Whole Device", None)
    # In seconds, but for xe, whose cycles give a share of the time in which the mock ran.
    measured = {
        name: peak if driver == "xe" else mean / 100 * elapsed
        for name, (mean, peak) in engines.items()
    }
    assert measured == pytest.approx(expected, rel=0.01)
    assert table(result, "GPU Memory", "Memory Region", "GPU", "Peak Held") == {
        region: [f"{driver} (0000:03:00.0)", 3 << 20]
    }
    assert verdict(result).startswith("Not GPU-bound: the program's busiest engine")


@pytest.mark.parametrize("chip, misses", [("GB202", 6e9), ("AD102", 6e9), ("GA100", None)])
def test_counters_by_device_and_kernel(attune, cuda_app, level_zero, chip, misses):
    files = ["cupti-read", "ze-read"]
    environment = with_mocks(cuda_app.parent, "small-images" * (chip == "AD102"), MOCK_CHIP=chip)
    result = hotspots(attune, cuda_app, "solve", *files, env=environment)
    kernels = table(result, "Counters by Kernel", "Computing Task", *FIGURES)
    assert kernels[GATHER] == pytest.approx([20, 70, 10, 400e9, 100e9, misses], rel=0.03)
    assert kernels["crunch"][0] == pytest.approx(85, rel=0.03)
    assert "node" not in kernels
    assert table(result, "GPU Counters", "GPU", *FIGURES)["Mock Arc"] == pytest.approx(
        [30, 55, 15, 20e9, 5e9, 3e6], rel=0.03
    )
    assert table(result, "GPU Engines", "GPU", "Mean Busy") == {GPU: [pytest.approx(85)]}
    assert table(result, "GPU Memory", "GPU", "Peak Held") == {GPU: [64 << 20]}
    inside = summary_item(result, "Inside the GPU")["value"]
    assert inside.startswith(f"In {GATHER}, the execution units were stalled for")
    assert "Execution Units Stalled" in result.report("timeline", "-format", "csv")


def test_a_library_that_hangs_or_crashes_costs_only_its_readings(attune, cuda_app, level_zero):
    environment = with_mocks(cuda_app.parent, "nvml-hangs ze-crashes forbidden-nvidia")
    result = hotspots(attune, cuda_app, "solve", env=environment)
    assert "NVML stopped answering" in warnings(result)
    assert "Level Zero crashed (Aborted)" in warnings(result)
    assert "NVreg_RestrictProfilingToAdminUsers=0" in warnings(result)
    assert summary_item(result, "GPU Counters")["value"] is None
    assert int(tasks(result)[GATHER]["Instance Count"]) == 2


def test_an_overflow_of_the_counters_is_named_as_such(attune, cuda_app):
    result = hotspots(attune, "true", env=with_mocks(cuda_app.parent, "overflows"))
    assert f"the counters of {GPU} were not read in time" in warnings(result)
    assert "Turing" not in warnings(result)


def test_doctor_names_the_steps_that_unlock_counters(attune, cuda_app, level_zero):
    environment = with_mocks(cuda_app.parent, "forbidden-nvidia forbidden-intel")
    page = " ".join(attune.run("doctor", env=environment).stdout.split())
    assert "NVIDIA's activity and memory: yes" in page
    assert "NVreg_RestrictProfilingToAdminUsers=0" in page
    assert "dev.i915.perf_stream_paranoid" in page


def test_a_machine_without_a_gpu_says_so_and_shows_no_zero(attune):
    if Path("/dev/dri").exists() or Path("/dev/nvidiactl").exists():
        pytest.skip("needs a machine without a GPU")
    result = hotspots(attune, "true")
    assert "GPU Engines: unavailable" in result.report("summary")
    assert "target was not seen with /dev/dri open" in " ".join(result.report("summary").split())
    assert verdict(result).startswith("No GPU work was recorded")
