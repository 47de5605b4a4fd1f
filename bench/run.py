"""Measures Attune beside perf in the same run, and exits with 1 if a target is missed."""

import argparse
import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

from rig import Failure, Rig

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

# A benchmark is a file bench_NAME.py with a docstring and `measure(rig) -> list[Figure]`.
# One that sets ON_REQUEST runs only when it is named.
BENCHMARKS = {
    path.stem.removeprefix("bench_"): importlib.import_module(path.stem)
    for path in sorted(Path(__file__).parent.glob("bench_*.py"))
}
USUAL = [name for name, module in BENCHMARKS.items() if not hasattr(module, "ON_REQUEST")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="\n".join(f"{name:10} {module.__doc__}" for name, module in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="a benchmark (default: all but `long`)"
    )
    parser.add_argument("--unprivileged", action="store_true", help="from root, run as nobody")
    parser.add_argument("--repeats", type=int, metavar="N", help="runs of each tool")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark '{name}'; choose from {', '.join(BENCHMARKS)}")
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    prefix = NOBODY if arguments.unprivileged and os.geteuid() == 0 else []
    user = "as root" if os.geteuid() == 0 and not prefix else "without privilege"
    print(
        f"Linux {platform.release()}, {os.cpu_count()} CPUs, load {os.getloadavg()[0]:.1f}, {user}"
    )
    print("Figures are medians. The last column gives Attune's, then perf's.")
    all_met = True
    for name in arguments.names or USUAL:
        print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory(prefix="attune-bench-") as directory:
            for figure in BENCHMARKS[name].measure(Rig(Path(directory), prefix, arguments.repeats)):
                print(figure)
                all_met &= figure.is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"bench: {failure}")
