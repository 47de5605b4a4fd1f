"""CUDA in `collect gpu-offload`, on mocks of the driver and of CUPTI."""

import pytest
from test_gpu_reports import verdict
from test_opencl import tasks
from vendors import GPU, cuda_app, mocks, with_mocks  # noqa: F401

GATHER = "grid::gather<float>"


@pytest.fixture
def collect(attune, cuda_app):  # noqa: F811
    def collect(mode, faults="", **variables):
        environment = with_mocks(cuda_app.parent, faults, **variables)
        return attune.collect(cuda_app, mode, analysis="gpu-offload", env=environment, check=False)

    return collect


def warnings(result):
    return " ".join(result.done.stderr.split())


def test_commands_have_their_times_sizes_and_launchers(collect):
    result = collect("solve")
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
        "cudaLaunchKernel": 4,
        "cuGraphLaunch": 500,
        "cuCtxSynchronize": 2,
        "cuMemcpyHtoD": 1,
        "cuMemcpyPeerAsync": 1,
        "cuMemsetD8": 1,
    }
    assert [row["GPU"] for row in result.rows("hotspots", "-group-by", "gpu")] == [GPU]
    assert f"is {GATHER}, launched by solve" in verdict(result)
    assert "CUDA commands" not in warnings(result)


def test_forked_workers_lose_and_repeat_nothing_and_losses_are_counted(collect):
    result = collect("forks")
    assert result.done.stdout.startswith(f"child {7 << 8}\nchild {7 << 8}\ndone\n")
    counts = {name: int(row["Instance Count"]) for name, row in tasks(result).items()}
    assert (counts["node"], counts["[Host to Device]"]) == (1500, 1)
    assert "lacks 3 of the CUDA commands, as CUPTI had no room" in warnings(result)
    assert "lacks 1 of the CUDA commands: they failed, or the driver had no" in warnings(result)


def test_a_killed_process_keeps_what_was_flushed(collect):
    result = collect("killed")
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
def test_the_program_runs_on_where_cupti_fails(collect, fault, variables, words):
    result = collect("upload", fault, **variables)
    assert (result.done.returncode, result.done.stdout[:5]) == (0, "done\n")
    assert words in warnings(result)
    assert verdict(result).startswith("No GPU work was recorded")
