"""Writes perf.data files whose right answers are known, for what this machine cannot record."""

import struct

IP, TID, TIME, READ, CHAIN, PERIOD, BRANCHES, IDENTIFIER = 1, 2, 4, 16, 32, 256, 2048, 1 << 16
USUAL = IP | TID | TIME | PERIOD | IDENTIFIER
CYCLES, INSTRUCTIONS, CLOCK, FAULTS = (0, 0), (0, 1), (1, 0), (1, 2)
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
PID = 4242


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68)


def event(number, kind, fields=0, read_format=0, branch_type=0):
    """An event whose id is `number`."""
    flags = 1 << 18 | 1 << 24  # sample_id_all, comm_exec
    attr = struct.pack("<II", kind[0], 128) + words(kind[1], 1, USUAL | fields, read_format, flags)
    return record(
        64, (attr.ljust(72, b"\0") + words(branch_type)).ljust(128, b"\0") + words(number)
    )


def feature(number, text):
    return record(80, words(number) + struct.pack("<I", len(padded(text))) + padded(text))


def side_record(kind, body, time, misc=0, pid=PID):
    return record(kind, body + struct.pack("<II", pid, pid) + words(time, 1), misc)


def mapping(time, begin, path, size=0x1000, inode=0, build_id=b"", misc=USER):
    identity = words(0, inode, 0)
    if build_id:
        identity, misc = struct.pack("<I20s", len(build_id), build_id), misc | 1 << 14
    body = struct.pack("<II", PID, PID) + words(begin, size, 0) + identity + words(5)
    return side_record(10, body + padded(str(path)), time, misc)


def sample(time, address, period=1000, number=1, rest=b"", mode=USER, pid=PID):
    body = words(number, address) + struct.pack("<II", pid, pid) + words(time, period)
    return record(9, body + rest, mode)


def pipe(*records):
    return b"PERFILE2" + words(16) + b"".join(records)
