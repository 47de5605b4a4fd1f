/* An OpenMP program with tiny regions, and no ITT call of its own: regions COUNT [SECONDS]
 * It prints their mean time, and the first decile, which other work on the machine hardly moves. */
#include "truth.h"

#include <stdlib.h>

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    static volatile long cells[64];
    static double times[1 << 20];
    long wanted = argc > 1 ? strtol(argv[1], NULL, 10) : 1, count = 0;
    double limit = argc > 2 ? strtod(argv[2], NULL) : 1e9;
    double start = seconds(CLOCK_MONOTONIC), last = start;
    while (count < wanted && count < 1 << 20 && last - start < limit) {
#pragma omp parallel for
        for (int j = 0; j < 64; j++)
            cells[j] += j;
        double now = seconds(CLOCK_MONOTONIC);
        times[count++] = now - last;
        last = now;
    }
    qsort(times, count, sizeof *times, compare);
    printf("truth ns %f\ntruth decile_ns %f\n", (last - start) * 1e9 / (double)count,
           times[count / 10] * 1e9);
}
