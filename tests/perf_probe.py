"""Exits with the reason if the kernel refuses this user a perf event on the user's own process.

It asks the kernel itself, so that a fault in Attune can never make a test skip."""

import ctypes
import os
import platform
import struct
import sys

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[platform.machine()]
SOFTWARE, CPU_CLOCK, SIZE = 1, 0, 64
DISABLED, EXCLUDE_KERNEL, EXCLUDE_HYPERVISOR = 1 << 0, 1 << 5, 1 << 6

flags = DISABLED | EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR
attributes = struct.pack("<IIQ24xQ16x", SOFTWARE, SIZE, CPU_CLOCK, flags)
libc = ctypes.CDLL(None, use_errno=True)
if libc.syscall(PERF_EVENT_OPEN, attributes, *map(ctypes.c_long, (0, -1, -1, 0))) < 0:
    sys.exit(os.strerror(ctypes.get_errno()))
