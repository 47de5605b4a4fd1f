"""The program whose loops have known shapes, and the lines that its comments mark."""

from harness import TESTS

SHAPES = TESTS / "programs" / "code" / "shapes.c"


def lines_marked(mark):
    return [n for n, line in enumerate(SHAPES.read_text().splitlines(), 1) if f"/* {mark}" in line]
