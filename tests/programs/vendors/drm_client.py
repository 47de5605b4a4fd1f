"""drm_client.py ROOT DRIVER: plays a DRM driver, and writes its own descriptors into a mock /proc.

The texts follow the kernel's pages on i915, xe and drm-usage-stats, and amdgpu's fdinfo.
"""

import os
import sys
import time
from pathlib import Path

TEXTS = {
    "i915": """drm-engine-render:\t{busy} ns
drm-engine-copy:\t0 ns
drm-engine-video:\t{half} ns
drm-engine-capacity-video:\t2
drm-total-system0:\t9 MiB
drm-resident-system0:\t3072 KiB""",
    "xe": """drm-total-vram0:\t23992 KiB
drm-shared-vram0:\t16 MiB
drm-resident-vram0:\t3 MiB
drm-cycles-rcs:\t{busy_cycles}
drm-total-cycles-rcs:\t{cycles}
drm-cycles-ccs:\t{busy_cycles}
drm-total-cycles-ccs:\t{cycles}
drm-engine-capacity-ccs:\t4""",
    "amdgpu": """drm-memory-vram:\t3072 KiB
drm-memory-gtt: \t0 KiB
drm-resident-vram:\t3 MiB
amd-evicted-vram:\t5 KiB
{gfx}""",
}

root, driver = sys.argv[1:]
process = Path(root) / str(os.getpid())
(process / "fdinfo").mkdir(parents=True)
(process / "fd").mkdir()


def publish(busy_ns):
    cycles = time.monotonic_ns() // 50
    text = TEXTS[driver].format(
        busy=busy_ns,
        half=busy_ns // 2,
        busy_cycles=cycles * 2 // 5,
        cycles=cycles,
        gfx=f"drm-engine-gfx:\t{busy_ns} ns" if busy_ns else "",
    )
    for fd in 3, 4:  # one is a duplicate
        head = f"pos:\t0\ndrm-driver:\t{driver}\ndrm-client-id:\t7\ndrm-pdev:\t0000:03:00.0"
        (process / "draft").write_text(f"{head}\n{text}\n")
        (process / "draft").rename(process / "fdinfo" / str(fd))


def play(seconds, busy_at):
    start = time.monotonic_ns()
    while (passed := time.monotonic_ns() - start) < seconds * 1e9:
        publish(busy_at(passed))
        time.sleep(0.005)


publish(0)
for name in "34":
    (process / "fd" / name).symlink_to("/dev/dri/renderD128")
play(0.25, lambda passed: 0)
play(0.3, lambda passed: passed * 2 // 3)
play(0.06, lambda passed: 1000)  # a counter may step back for a while
play(0.35, lambda passed: 200_000_000)
