"""The collector's memory over 10 minutes, on a program that is busy for a twentieth of the time."""

import shutil

from bench_build import READ_MEMORY, readings_mb
from bench_overhead import OFTEN
from rig import ROOT, Figure, Rig

ON_REQUEST = True
MINUTES = 10
MOST_MB = 2  # rare stacks keep turning up; keeping 8 bytes of each sample would show


def measure(rig: Rig) -> list[Figure]:
    shutil.copy(ROOT / "bench" / "light_server.c", rig.directory)
    rig.run("cc", "-O2", "-g", "-pthread", "light_server.c", "-o", "light_server")
    watch = f"for minute in $(seq {MINUTES}); do sleep 60; {READ_MEMORY}; done"
    script = f"./light_server {60 * MINUTES} & {watch}; wait"
    readings = readings_mb(rig.run(*rig.attune_collect(*OFTEN), "sh", "-c", script))
    count = int(rig.summary()["Sample Count"])
    detail = "by minute: " + " ".join(f"{reading:.2f}" for reading in readings)
    growth_mb = max(readings) - readings[0]
    bytes_each = rig.size_bytes("result/trace") / count
    return [
        Figure(
            "growth of the collector's memory", growth_mb, " MB", at_most=MOST_MB, detail=detail
        ),
        Figure("the trace, a sample", bytes_each, " B", at_most=12, detail=f"{count} samples"),
    ]
