"""A reader of results that is written from docs/result-format.md alone."""

import ctypes
import re
import struct

from harness import TESTS

MANUAL = (TESTS.parent / "docs" / "result-format.md").read_text()


def documented_records():
    """{kind: (name, is timed, [(field, encoding)])}"""
    rows = re.findall(r"^\| (\d+) \| `(\w+)`( \(timed\))? \| (.*) \|$", MANUAL, re.MULTILINE)
    return {
        int(kind): (name, bool(timed), re.findall(r"`(\w+)` ([ndsb]#?)", fields))
        for kind, name, timed, fields in rows
    }


def checksum(data):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    return xxh3(data, ctypes.c_size_t(len(data))) % 2**32


def chunk_edges(data):
    """Where the file's header ends, and each chunk."""
    edges = [16]
    while edges[-1] + 40 <= len(data):
        edges.append(edges[-1] + 40 + struct.unpack_from("<I", data, edges[-1] + 8)[0])
    return edges


def chunks(data):
    assert data[:16] == b"\x89ATTUNE\n" + struct.pack("<Ii", 1, ~1)
    decompress = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
    decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2
    data = data[16:]
    while data:
        magic, _, packed, unpacked, _, _, *sums = struct.unpack_from("<4s3I2Q2I", data)
        payload, records = data[40 : 40 + packed], ctypes.create_string_buffer(unpacked)
        assert magic == b"\x89CHK" and sums == [checksum(payload), checksum(data[:36])]
        assert decompress(records, unpacked, payload, packed) == unpacked
        yield iter(records.raw)
        data = data[40 + packed :]


def leb128(stream, signed=False):
    value = 0
    for index, byte in enumerate(stream):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value - (1 << 7 * index + 7 if signed and byte & 0x40 else 0)


def counted_bytes(stream):
    return bytes(next(stream) for _ in range(leb128(stream)))


def read_records(path):
    layouts = documented_records()
    for chunk in chunks(path.read_bytes()):
        previous = {}
        while kind := leb128(chunk):
            name, _, fields = layouts[kind]
            stream, record = iter(counted_bytes(chunk)), {}
            for field, (encoding, *_) in fields:
                if encoding == "d":
                    record[field] = (
                        previous.get(kind, {}).get(field, 0) + leb128(stream, True)
                    ) % 2**64
                elif encoding == "s":
                    record[field] = bytes(iter(stream.__next__, 0)).decode(errors="replace")
                else:
                    record[field] = leb128(stream) if encoding == "n" else counted_bytes(stream)
            previous[kind] = record
            yield name, record
