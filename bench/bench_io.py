"""What the hooks of `collect io` add to a call, beside strace."""

from statistics import median

from rig import Figure, Rig

RUNS = 5
PROGRAM = r"""
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(int argc, char **argv) {
    long count = atol(argv[2]);
    FILE *sink = fopen("/dev/null", "w");
    setvbuf(sink, NULL, _IONBF, 0);
    double begin_ns = now_ns();
    for (long i = 0; i < count; i++)
        if (*argv[1] == 'w' ? write(fileno(sink), "", 1) < 0
            : *argv[1] == 's' ? fputc(0, sink) < 0 : close(open(argv[3], O_RDONLY)) < 0)
            return 1;
    printf("truth ns %f\n", (now_ns() - begin_ns) / count);
}
"""
STRACE = ["strace", "-f", "-y", "-o", "/dev/null"]


def measure_call(
    rig: Rig, title: str, kind: str, path: str = "", at_most: float = 0.1
) -> list[Figure]:
    def cost_ns(count: int, *tool: str) -> float:
        output = rig.run(*tool, "./calls", kind, str(count), path)
        return float(output.split("truth ns")[1].split()[0])

    rounds = [
        (
            cost_ns(300_000),
            cost_ns(300_000, *rig.attune_collect(analysis="io")),
            cost_ns(5_000, *STRACE),
        )
        for _ in range(rig.repeats or RUNS)
    ]
    plain, ours, theirs = (median(costs) for costs in zip(*rounds))
    detail = f"{ours:.0f} ns, {plain:.0f} ns alone, {theirs:.0f} ns under strace"
    return [
        Figure(f"added to {title}", ours - plain, " ns", detail=detail),
        Figure("  of what strace adds", (ours - plain) / (theirs - plain), "x", at_most=at_most),
    ]


def measure(rig: Rig) -> list[Figure]:
    """In the target's own CPU time, which leaves out that of either tool's process."""
    (rig.directory / "calls.c").write_text(PROGRAM)
    rig.run("cc", "-O2", "calls.c", "-o", "calls")
    rig.run("sh", "-c", "touch linked; ln -f linked link")  # so its path is never remembered
    return [
        *measure_call(rig, "a write", "write"),
        *measure_call(rig, "an unbuffered fputc", "stdio"),
        *measure_call(rig, "an open and a close of a known file", "open", "calls", at_most=0.3),
        *measure_call(rig, "an open and a close of a new file", "open", "linked", at_most=0.7),
    ]
