"""What the hooks of MPI add to a call, beside a wrapper that only reads the clock around it."""

import shutil
from statistics import median

from rig import Figure, Rig

RUNS = 3
PROGRAM = r"""
#include <mpi.h>
#include <stdio.h>
#include <time.h>

#define MEASURE(key, ...) do { \
    double begin_ns = now_ns(CLOCK_THREAD_CPUTIME_ID); \
    for (int i = 0; i < 2000000; i++) { __VA_ARGS__; } \
    printf("cost %s %f\n", key, (now_ns(CLOCK_THREAD_CPUTIME_ID) - begin_ns) / 2000000); \
} while (0)

static double now_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(int argc, char **argv) {
    int in, out = 0, is_done;
    MPI_Request requests[2];
    MPI_Init(&argc, &argv);
    MPI_Irecv(&in, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, requests);
    MEASURE("clock", now_ns(CLOCK_MONOTONIC), now_ns(CLOCK_MONOTONIC));
    MEASURE("test", MPI_Test(requests, &is_done, MPI_STATUS_IGNORE));
    MPI_Cancel(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MEASURE("reduce", MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    MEASURE("message", MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, requests),
            MPI_Isend(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, requests + 1),
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    return MPI_Finalize();
}
"""
CASES = {
    "test": ("MPI_Test", 1),
    "reduce": ("MPI_Allreduce", 1),
    "message": ("each of MPI_Irecv, MPI_Isend and MPI_Waitall", 3),
}


def measure(rig: Rig) -> list[Figure]:
    """In the CPU time of a single rank, which never waits."""
    compiler = shutil.which("mpicc.mpich") or "mpicc"
    (rig.directory / "calls.c").write_text(PROGRAM)
    rig.run(compiler, "-O2", "calls.c", "-o", "calls")

    def costs_ns(*tool: str) -> dict[str, float]:
        lines = (line.split() for line in rig.run(*tool, "./calls").splitlines())
        return {words[1]: float(words[2]) for words in lines if words[:1] == ["cost"]}

    rounds = [(costs_ns(), costs_ns(*rig.attune_collect())) for _ in range(rig.repeats or RUNS)]
    clock_ns = median(plain["clock"] for plain, _ in rounds)
    figures = []
    for key, (title, call_count) in CASES.items():
        added_ns = median(ours[key] - plain[key] for plain, ours in rounds) / call_count
        figures += [
            Figure(f"added to {title}", added_ns, " ns"),
            Figure("  of two readings of the clock", added_ns / clock_ns, "x", at_most=4),
        ]
    return [
        *figures,
        Figure("trace of 10 million calls", rig.size_bytes("result/trace") / 1e3, " kB"),
    ]
