"""`collect gpu-hotspots`, on mocks of /proc and of the vendors' libraries."""

import sys
from pathlib import Path

import pytest
from test_cuda import GATHER, warnings
from test_gpu_reports import verdict
from test_io_summary import summary_item, summary_table
from vendors import GPU, SOURCES, cuda_app, level_zero, mocks, with_mocks  # noqa: F401

FIGURES = [f"Execution Units {state}" for state in ("Active", "Stalled", "Idle")] + [
    f"GPU {what}" for what in ("Memory Reads", "Memory Writes", "Cache Misses")
]


def collect(attune, *target, **options):
    return attune.collect(*target, analysis="gpu-hotspots", **options)


def table(result, title, key, *columns):
    return {row[key]: [row[column] for column in columns] for row in summary_table(result, title)}


@pytest.mark.parametrize(
    "driver, region, busy_seconds, tolerance",
    [
        ("i915", "system0", {"render": 0.2, "video x2": 0.05}, 0.01),
        ("amdgpu", "vram", {"gfx": 0.2}, 0.01),
        ("xe", "vram0", {"rcs": 0.2, "ccs x4": 0.05}, 0.3),  # the mock's clock ticks when it runs
    ],
)
def test_engines_and_memory_of_a_drm_client(attune, driver, region, busy_seconds, tolerance):
    proc = attune.directory / "proc"
    environment = with_mocks(proc, ATTUNE_DRM_PROC=str(proc))
    client = SOURCES / "drm_client.py"
    result = collect(attune, sys.executable, client, proc, driver, env=environment)
    elapsed = float(result.summary()["Elapsed Time"])
    engines = table(result, "GPU Engines", "Engine", "Mean Busy")
    engines.pop("Whole Device", None)
    measured = {name: mean / 100 * elapsed for name, (mean,) in engines.items()}
    assert measured == pytest.approx(busy_seconds, rel=tolerance)
    assert table(result, "GPU Memory", "Memory Region", "GPU", "Peak Held") == {
        region: [f"{driver} (0000:03:00.0)", 3 << 20]
    }
    assert verdict(result).startswith("Not GPU-bound: the program's busiest engine")


@pytest.mark.parametrize("chip, misses", [("GB202", 6e9), ("AD102", 6e9), ("GA100", None)])
def test_counters_by_device_and_kernel(attune, cuda_app, level_zero, chip, misses):  # noqa: F811
    files = ["cupti-read", "ze-read"]
    environment = with_mocks(cuda_app.parent, MOCK_CHIP=chip)
    result = collect(attune, cuda_app, "solve", *files, env=environment)
    kernels = table(result, "Counters by Kernel", "Computing Task", *FIGURES)
    assert kernels[GATHER] == pytest.approx([20, 70, 10, 400e9, 100e9, misses], rel=0.03)
    assert kernels["crunch"][0] == pytest.approx(85, rel=0.03)
    assert "node" not in kernels
    assert table(result, "GPU Counters", "GPU", *FIGURES)["Mock Arc"] == pytest.approx(
        [30, 55, 15, 20e9, 5e9, 3e6]
    )
    assert table(result, "GPU Engines", "GPU", "Mean Busy") == {GPU: [pytest.approx(85)]}
    assert table(result, "GPU Memory", "GPU", "Peak Held") == {GPU: [64 << 20]}
    inside = summary_item(result, "Inside the GPU")["value"]
    assert inside.startswith(f"In {GATHER}, the execution units were stalled for")
    assert "Execution Units Stalled" in result.report("timeline", "-format", "csv")


def test_a_library_that_hangs_or_crashes_costs_only_its_readings(
    attune, cuda_app, level_zero  # noqa: F811
):
    environment = with_mocks(cuda_app.parent, "nvml-hangs ze-crashes forbidden-nvidia")
    result = collect(attune, cuda_app, "solve", env=environment)
    assert "NVML stopped answering" in warnings(result)
    assert "Level Zero crashed (Aborted)" in warnings(result)
    assert "NVreg_RestrictProfilingToAdminUsers=0" in warnings(result)
    assert summary_item(result, "GPU Counters")["value"] is None
    assert GATHER in verdict(result)


def test_doctor_names_the_steps_that_unlock_counters(attune, cuda_app, level_zero):  # noqa: F811
    environment = with_mocks(cuda_app.parent, "forbidden-nvidia forbidden-intel")
    page = " ".join(attune.run("doctor", env=environment).stdout.split())
    assert "NVIDIA's activity and memory: yes" in page
    assert "NVreg_RestrictProfilingToAdminUsers=0" in page
    assert "dev.i915.perf_stream_paranoid" in page


def test_a_machine_without_a_gpu_says_so_and_shows_no_zero(attune):
    if Path("/dev/dri").exists() or Path("/dev/nvidiactl").exists():
        pytest.skip("needs a machine without a GPU")
    result = collect(attune, "true")
    assert summary_item(result, "GPU Engines")["value"] is None
    assert "the target was not seen with /dev/dri open" in result.report("summary")
    assert verdict(result).startswith("No GPU work was recorded")
