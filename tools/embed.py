"""embed.py NAME FILE: prints C that defines `const struct bytes NAME` as the file."""

import sys
from pathlib import Path

LINE_BYTES = 4096


def source(name: str, data: bytes) -> str:
    lines = (data[start : start + LINE_BYTES] for start in range(0, len(data), LINE_BYTES))
    text = "\n".join('"' + f" {line.hex(' ')}".replace(" ", "\\x") + '"' for line in lines)
    text = text or '""'
    definition = f"const struct bytes {name} = {{(const uint8_t *)\n{text},\n{len(data)}}};"
    return f'#include "base/bytes.h"\n{definition}'


if __name__ == "__main__":
    print(source(sys.argv[1], Path(sys.argv[2]).read_bytes()))
