"""Checks that each source folder includes only itself and the folders before it in LAYERS."""

import re
import sys
from pathlib import Path
from typing import Iterator

LAYERS = (
    "base trace unwind wire decode binary runtime pmu collect import profile metric query "
    "analysis output view action server cli"
).split()

INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"/]+)/|<(%s)/)' % "|".join(LAYERS))


def faults(root: Path) -> Iterator[str]:
    for path in sorted(root.rglob("*.[ch]")):
        folder = path.relative_to(root).parts[0]
        if folder not in LAYERS:
            yield f"{path}: {folder} has no place in LAYERS in {Path(__file__).name}"
            continue
        allowed = LAYERS[: LAYERS.index(folder) + 1]
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            if match and (used := match[1] or match[2]) not in allowed:
                yield f"{path}:{number}: {folder}/ may not include {used}/"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or 0)
