/* A serial, scalar loop and then a parallel, vectorized one, each for so much CPU time in a thread.
 * With -DWITH_MPI, rank 1 has no serial part and waits for rank 0. Needs -O3 -fopenmp. */
#include <stdio.h>
#include <time.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum { SIZE = 1024, REPEATS = 200 };
static const double seconds = 0.15;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noipa)) static void recur(double *numbers) {
    for (int i = 1; i < SIZE; i++)
        numbers[i] = 0.5 * numbers[i - 1] + 1;
}

__attribute__((noipa)) static void scale(double *numbers) {
    for (int i = 0; i < SIZE; i++)
        numbers[i] = 0.5 * numbers[i] + 1;
}

static double repeat(void (*kernel)(double *)) {
    double numbers[SIZE] = {0}, begin = now();
    while (now() < begin + seconds)
        for (int i = 0; i < REPEATS; i++)
            kernel(numbers);
    return now() - begin;
}

int main(void) {
    int rank = 0;
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    double scalar = rank == 0 ? repeat(recur) : 0, packed = 0;
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
#endif
#pragma omp parallel num_threads(2) reduction(+ : packed)
    packed += repeat(scale);
    if (rank == 0)
        printf("truth scalar %f\ntruth packed %f\n", scalar, packed);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
}
