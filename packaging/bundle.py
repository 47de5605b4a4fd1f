"""bundle.py TOOLCHAIN PREFIX: gives an installed Attune the libraries that it needs beside glibc.

Each comes with its licence, and so does what is linked in statically."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

NEWEST_GLIBC = (2, 28)
GLIBC = re.compile(r"(ld-linux.*|lib(c|dl|m|pthread|rt))\.so\.\d")
PUBLIC_DOMAIN = "blessing"  # as SPDX names that of SQLite
STATIC = ["lib/libdeflate.a", "lib/libiberty.a", "lib/libxxhash.a", "lib/libzstd.a"]


class Package(NamedTuple):
    name: str
    origin: str
    licences: list[Path]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def conda_packages(toolchain: Path) -> dict[Path, Package]:
    """By the files that they installed."""
    packages = {}
    for path in (toolchain / "conda-meta").glob("*.json"):
        record = json.loads(path.read_text())
        folder = Path(record["link"]["source"], "info/licenses")
        origin = f"conda-forge {record['version']} {record['build']}, {record['license']}"
        licences = [file for file in folder.rglob("*") if file.is_file()]
        for file in record["files"]:
            packages[toolchain / file] = Package(record["name"], origin, licences)
    return packages


def system_package(file: Path) -> Package:
    name = output_of("dpkg-query", "--search", file).split(":")[0]
    version = output_of("dpkg-query", "--show", "--showformat=${Version}", name)
    return Package(name, f"Debian {version}", [Path("/usr/share/doc", name, "copyright")])


def needs(file: Path) -> list[str]:
    text = output_of("readelf", "--dynamic", "--version-info", file)
    for major, minor in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", text):
        if (int(major), int(minor)) > NEWEST_GLIBC:
            sys.exit(f"{file} needs glibc {major}.{minor}: build on an older system")
    return [name for name in re.findall(r"NEEDED.*\[(.*)\]", text) if not GLIBC.fullmatch(name)]


def find_libraries(toolchain: Path, program: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    pending = needs(program)
    while pending:
        name = pending.pop()
        if name not in found:
            found[name] = (toolchain / "lib" / name).resolve(strict=True)
            pending += needs(found[name])
    return found


def main(toolchain: Path, prefix: Path) -> None:
    if bytes(toolchain / "lib") + b"\0" in (prefix / "bin/attune").read_bytes():
        sys.exit(f"attune, or a library inside it, would look for files in {toolchain}")
    libraries = find_libraries(toolchain, prefix / "bin/attune")
    bundled, licences = prefix / "lib/attune/bundled", prefix / "share/doc/attune/licenses"
    bundled.mkdir()
    for name, file in libraries.items():
        subprocess.run(["strip", "--strip-unneeded", "-o", bundled / name, file], check=True)

    archives = [toolchain / name for name in STATIC] + [
        *toolchain.glob("*/sysroot/usr/lib64/libc.a")
    ]
    files = libraries | {archive.name: archive.resolve(strict=True) for archive in archives}
    packages = conda_packages(toolchain)
    index = ["File, the folder here that has its licence, and where its source is published"]
    for name, file in sorted(files.items()):
        package = packages.get(file) or system_package(file)
        if not package.licences and not package.origin.endswith(PUBLIC_DOMAIN):
            sys.exit(f"the package {package.name} has no text of its licence")
        (licences / package.name).mkdir(parents=True, exist_ok=True)
        for licence in package.licences:
            shutil.copy(licence, licences / package.name)
        index.append(f"{name:24} {package.name:20} {package.origin}")
    (licences / "INDEX").write_text("\n".join(index) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
