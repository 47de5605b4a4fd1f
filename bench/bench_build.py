"""The collector's memory over a build that starts 5,000 processes."""

from rig import Figure, Rig

MOST_MB = 5  # the table of distinct stacks doubles once or twice; a kilobyte a process would show
FILES = 1700  # for each of which make starts gcc, and that the compiler and the assembler
# For a shell that the collector started. Its rings and the binaries that it maps do not count.
READ_MEMORY = "grep RssAnon /proc/$PPID/status"


def readings_mb(output: str) -> list[float]:
    return [int(line.split()[1]) / 1000 for line in output.splitlines() if "RssAnon" in line]


def measure(rig: Rig) -> list[Figure]:
    for number in range(FILES):
        (rig.directory / f"unit{number}.c").write_text(
            f"int unit(int n) {{ return n * {number}; }}"
        )
    objects = [f"unit{number}.o" for number in range(FILES)]
    first, all_of_it = " ".join(objects[: FILES // 5]), " ".join(objects)
    script = f"make -sj2 {first}; {READ_MEMORY}; make -sj2 {all_of_it}; {READ_MEMORY}"
    early_mb, late_mb = readings_mb(rig.run(*rig.attune_collect(), "sh", "-c", script))
    summary = rig.summary()
    detail = f"{early_mb:.1f} MB after a fifth, {late_mb:.1f} MB at the end"
    return [
        Figure("threads that were recorded", int(summary["Total Thread Count"]), at_least=5000),
        Figure(
            "growth of the collector's memory", late_mb - early_mb, " MB", None, MOST_MB, detail
        ),
    ]
