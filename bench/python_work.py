"""A fixed amount of ordinary work, 10 to 30 Python frames deep: parsing, printing and packing."""

import argparse
import ast
import json
import time
import zlib
from pathlib import Path


def main() -> None:
    source = Path(argparse.__file__).read_text()
    start = time.perf_counter()
    for _ in range(20):
        tree = ast.parse(source)
        words = sorted(ast.unparse(tree).split(), key=lambda word: word.lower())
        zlib.compress(json.dumps([ast.dump(tree), words]).encode())
    print("seconds", time.perf_counter() - start)


main()
