/* An OpenMP program with tiny regions, and no ITT call of its own: regions COUNT */
#include "truth.h"

#include <stdlib.h>

int main(int argc, char **argv) {
    static volatile long cells[64];
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    double start = seconds(CLOCK_MONOTONIC);
    for (long i = 0; i < count; i++) {
#pragma omp parallel for
        for (int j = 0; j < 64; j++)
            cells[j] += j;
    }
    printf("truth ns %f\n", (seconds(CLOCK_MONOTONIC) - start) * 1e9 / (double)count);
}
