/* A library whose threads count themselves, in its constructor too. A thread knows its team only
 * if the region went to the same runtime as its other calls. */
#include <omp.h>

int count_team(void);

int count_team(void) {
    int sum = 0;
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
#pragma omp critical
        sum += omp_get_num_threads();
    }
    return sum;
}

__attribute__((constructor)) static void start(void) { count_team(); }
