/* MPI and OpenMP: two threads of each rank spend 0.1 s in `work`. With an argument, rank 1 then
 * dies of that signal while the others wait for it. */
#include "truth.h"

#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

VISIBLE void work(void) {
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + 0.1;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        BURN(100000);
}

static void tell(const char *name, int rank, double value) {
    printf("truth %s_%d %.6f\n", name, rank, value);
    fflush(stdout);
}

int main(int argc, char **argv) {
    int rank, level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    tell("pid", rank, getpid());
    tell("begin", rank, seconds(CLOCK_REALTIME));
#pragma omp parallel num_threads(2)
    work();
    tell("end", rank, seconds(CLOCK_REALTIME));
    if (argc > 1 && rank == 1)
        raise(atoi(argv[1]));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
