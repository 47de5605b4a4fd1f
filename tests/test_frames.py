"""Frames of Vulkan and OpenGL on software drivers, and verdicts on results written as text."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from gui_server import Server
from harness import need, run
from traces import MS, Trace

LAVAPIPE = Path("/usr/share/vulkan/icd.d/lvp_icd.x86_64.json")
VALIDATION = Path("/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json")
TOPIC_FRAME, SYNC_SLEEP = 1, 11
UNREAD, BUSY, SPAN, NO_TIMESTAMPS = range(4)


def need_file(path):
    if not Path(path).exists():
        pytest.skip(f"{path} is not installed")


@pytest.fixture(scope="module")
def display():
    need("Xvfb")
    command = "Xvfb -displayfd 1 -nolisten tcp -screen 0 320x240x24".split()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield ":" + server.stdout.readline().decode().strip()
        server.terminate()


def collect(attune, *target, **variables):
    usual = {"LIBGL_ALWAYS_SOFTWARE": "1", "MESA_SHADER_CACHE_DISABLE": "true"}
    usual |= {"VK_ICD_FILENAMES": str(LAVAPIPE), "HOME": str(attune.directory)}
    return attune.collect(*target, analysis="gpu-offload", env=os.environ | usual | variables)


def build_draw(attune, *flags):
    need_file("/usr/include/EGL/egl.h"), need_file("/usr/include/GL/glx.h")
    need_file("/usr/share/glvnd/egl_vendor.d/50_mesa.json")
    return attune.build("programs/frames/draw.c", flags=[*flags, "-ldl"])


def counts(result):
    rows = result.rows("hotspots", "-group-by", "frame-domain")
    return {row["Frame Domain"]: int(row["Frame Count"]) for row in rows if int(row["Frame Count"])}


def pose_as_gpu(attune):
    """A driver that is lavapipe, but for its type, and for refusing to stall a queue."""
    driver = attune.build("programs/frames/poser.c", flags=["-shared", "-fPIC", "-ldl"])
    manifest = json.loads(LAVAPIPE.read_text())
    real, manifest["ICD"]["library_path"] = manifest["ICD"]["library_path"], str(driver)
    (attune.directory / "poser.json").write_text(json.dumps(manifest))
    return {"VK_ICD_FILENAMES": str(attune.directory / "poser.json"), "POSER_DRIVER": real}


@pytest.mark.parametrize("is_gpu", [False, True])
def test_vkcube_beside_the_validation_layer(user_attune, display, is_gpu):
    need("vkcube"), need_file(LAVAPIPE), need_file(VALIDATION)
    result = collect(
        user_attune,
        *"vkcube --c 40 --width 200 --height 200".split(),
        DISPLAY=display,
        VK_INSTANCE_LAYERS="VK_LAYER_KHRONOS_validation",
        VK_LAYER_ENABLES="VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
        **(pose_as_gpu(user_attune) if is_gpu else {}),
    )
    assert "Validation" not in result.done.stdout + result.done.stderr
    assert "libVkLayer_khronos_validation.so" in result.times("module")
    assert counts(result) == {"Vulkan": 40}
    rows = result.rows("hotspots", "-group-by", "frame")
    timed = [row for row in rows if row["GPU Time per Frame"]]
    assert len(timed) == 39
    # This driver draws between the submit and the end of the present.
    assert all(0 < float(row["GPU Time per Frame"]) < float(row["Frame Time"]) for row in timed)


def test_batches_are_timed_as_the_program_times_them(user_attune):
    need_file(LAVAPIPE), need_file(VALIDATION)
    program = user_attune.build("programs/frames/batches.c", flags=["-lvulkan"])
    result = collect(user_attune, program, VK_INSTANCE_LAYERS="VK_LAYER_KHRONOS_validation")
    assert "Validation" not in result.done.stdout + result.done.stderr
    busy = float(result.summary()["GPU Busy Time"])
    assert result.truth["inner"] - 0.001 <= busy <= result.truth["outer"] + 0.001
    assert "presented no frame" in result.summary()["Verdict"]
    assert "GPU Idle Time" not in result.summary()


def test_opengl_on_vulkan_has_the_frames_of_both(user_attune, display):
    """Zink's timestamps are Vulkan's, and so mean something."""
    need_file(LAVAPIPE), need_file("/usr/lib/x86_64-linux-gnu/dri/zink_dri.so"), need("glxgears")
    hook = user_attune.build("programs/frames/count_swaps.c", flags=["-shared", "-fPIC", "-ldl"])
    zink = {"MESA_LOADER_DRIVER_OVERRIDE": "zink", "GALLIUM_DRIVER": "zink"}
    result = collect(user_attune, "glxgears", DISPLAY=display, LD_PRELOAD=str(hook), **zink)
    found = counts(result)
    assert found["OpenGL"] == 50 and found["Vulkan"] in (49, 50)  # the driver presents later
    assert re.search(r"Median GPU Time: \S+ .s \(at most, of 4\d timed", result.done.stderr)


def test_glxgears_behind_a_users_own_hook(user_attune, display):
    need("glxgears")
    hook = user_attune.build("programs/frames/count_swaps.c", flags=["-shared", "-fPIC", "-ldl"])
    result = collect(user_attune, "glxgears", DISPLAY=display, LD_PRELOAD=str(hook))
    assert counts(result) == {"OpenGL": 50}
    assert "Verdict: unavailable (this driver's timestamps do not time" in result.done.stderr


@pytest.mark.parametrize("api, how", [("glx", "dlsym"), ("glx", "proc"), ("gles", "proc")])
def test_queries_leave_the_programs_state_alone(user_attune, display, api, how):
    """Under another name the driver is timed, and its timestamps are then found to mean nothing."""
    program = build_draw(user_attune)
    result = collect(user_attune, program, api, how, 30, DISPLAY=display, force_gl_renderer="Mock")
    assert counts(result) == {"OpenGL": 30}
    assert not re.search("no timestamps|too few", result.done.stderr)


def test_a_hitch_that_computes(user_attune):
    program = build_draw(user_attune, "-DLINKED", "-lEGL", "-lGL")
    result = collect(user_attune, program, "egl", "linked", 60, "compute")
    assert counts(result) == {"OpenGL": 60}
    assert "rebuild_paths ran" in result.summary()["Hitches"]
    slow = result.times("function", "-filter", "frame-duration=slow")
    assert slow["rebuild_paths"] == pytest.approx(0.18, rel=0.25)


@pytest.mark.parametrize(
    "user, hitch, cause",
    [
        ("user_attune", "lock", "fetch_asset waited for Mutex assets, held up by load_assets"),
        ("timer_attune", "sleep", "doze waited for Sleep"),
    ],
)
def test_a_hitch_that_waits(request, user, hitch, cause):
    attune = request.getfixturevalue(user)
    result = collect(attune, build_draw(attune), "egl", "dlsym", 60, hitch)
    assert counts(result) == {"OpenGL": 60}
    assert cause in result.summary()["Hitches"]


@pytest.mark.parametrize("flags", [[], ["-fsanitize=address"]])
def test_dlsym_answers_as_without_attune(user_attune, flags):
    program = user_attune.build("programs/frames/lookups.c", flags=[*flags, "-ldl"])
    assert collect(user_attune, program).done.stdout.startswith(run(program).stdout)


class Frames(Trace):
    def __init__(self):
        super().__init__()
        self.has("analysis", "gpu-offload").has("waits", "switches,hooks")
        self.add("topic", id=1, kind=TOPIC_FRAME, domain="Vulkan")
        self.sync_object("Sleep", SYNC_SLEEP)

    def frame(self, cpu, gpu, present=0, gpu_wait=0, sleep=0, timing=BUSY):
        """Times are in milliseconds."""
        begin_ns = self.time_ns
        self.spend(cpu, "main update")
        if sleep:
            self.wait(sleep, "main pace", on="Sleep")
        self.time_ns += round((present + gpu_wait) * MS)
        times = {"cpu_ns": cpu, "gpu_ns": gpu, "present_ns": present, "gpu_wait_ns": gpu_wait}
        fields = {name: round(value * MS) for name, value in times.items()}
        fields |= {"end_ns": self.time_ns, "duration_ns": self.time_ns - begin_ns}
        return self.add("frame", topic=1, process=1, thread=1, timing=timing, **fields)


@pytest.mark.parametrize(
    "frame, verdict",
    [
        (dict(cpu=20, gpu=5, present=1), "CPU-bound. Typical frames come at 47.6 a second.* 24%"),
        (dict(cpu=20, gpu=20, present=1, timing=SPAN), "CPU-bound.* at most 95%"),
        (dict(cpu=4, gpu=21, gpu_wait=17), "GPU-bound"),
        (dict(cpu=4, gpu=21, present=17, timing=SPAN), "GPU-bound"),
        (dict(cpu=8, gpu=13, gpu_wait=13), "GPU-bound.*two frames in flight"),
        (dict(cpu=4, gpu=5, present=12.667), "Limited by vsync. Typical frames come at 60.0"),
        (dict(cpu=9, gpu=9, gpu_wait=7.667), "Limited by vsync. Typical frames come at 60.0"),
        (dict(cpu=4, gpu=16, present=12.667, timing=SPAN), "Limited by vsync"),
        (dict(cpu=4, gpu=5, sleep=12.667), "Limited by the program's own cap"),
        (dict(cpu=20, gpu=0.002, timing=SPAN), r"unavailable \(this driver's timestamps"),
        (dict(cpu=20, gpu=0, timing=NO_TIMESTAMPS), r"unavailable \(the device or the context"),
        (dict(cpu=20, gpu=0, timing=UNREAD), r"unavailable \(too few frames' timestamps"),
    ],
)
def test_verdicts(attune, frame, verdict):
    trace = Frames()
    for _ in range(20):
        trace.frame(**frame)
    assert re.search(f"Verdict: {verdict}", trace.write(attune).report("summary"), re.S)


def test_the_gui_starts_with_a_grouping_that_frames_have(attune):
    trace = Frames().frame(cpu=4, gpu=2)
    trace.add("gpu_queue", id=1, device="Card", name="Vulkan Queue 1", process=1)
    result, server = trace.write(attune), Server(attune)
    described = server.ask("result", r=result.path.name)
    server.end()
    assert described["levels"] == "function"


def walk(item):
    yield item
    for child in item.get("items", []):
        yield from walk(child)


def test_slow_frames_of_any_domain_against_typical_ones(attune):
    """An idle worker waits longer in a slow frame too, and is not what slowed it."""
    trace = Trace().has("waits", "switches,hooks")
    trace.add("topic", id=1, kind=TOPIC_FRAME, domain="render")
    trace.add("thread", id=2, process=1, tid=101, name="worker")
    for number in range(1, 21):
        begin_ns = trace.time_ns
        trace.spend(10, "main update")
        if number % 10 == 0:
            trace.spend(20, "main collect libc!memcpy")
            trace.wait(5, "main fetch", on="cache", blocker="main fill")
        length_ns = trace.time_ns - begin_ns
        trace.wait(length_ns / MS, "main idle", on="jobs", thread=2, end_ns=trace.time_ns)
        trace.add("interval", end_ns=trace.time_ns, duration_ns=length_ns, topic=1, process=1)
    result = trace.write(attune)
    text = result.report("summary")
    assert "2 slow frames took 50.0 ms more than typical ones. For 80% of that, collect ran" in text
    assert result.summary()["Slow Frame Count"].startswith("2")
    items = list(walk(json.loads(result.report("summary", "-format", "json"))))
    (hotspot,), (wait,) = (item["rows"] for item in items if "of Slow" in item.get("name", ""))
    assert list(hotspot.values())[2:] == pytest.approx([0.04, 0.02, 0])
    assert list(wait.values()) == ["fetch", "Mutex cache", 0.01, 0.005, 0, "fill"]
    assert result.times("frame-duration") == pytest.approx({"typical": 0.18, "slow": 0.06})
