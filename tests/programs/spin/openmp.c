/* OpenMP on two threads, in the way that the argument names. `work` is the CPU time of the
 * program's own loops, and the rest of the process's is the runtime's. */
#include "truth.h"
#include <omp.h>
#include <string.h>

enum { THREADS = 2, UNIT = 2000000 };

static double work_s[THREADS];

VISIBLE void work(int units) {
    double *total_s = &work_s[omp_get_thread_num()];
    CPU(*total_s, BURN(units * UNIT));
}

VISIBLE void imbalance(void) {
    work(50);
    for (int round = 0; round < 20; round++) {
#pragma omp parallel num_threads(THREADS)
        work(omp_get_thread_num() == round % THREADS ? 8 : 1);
    }
}

VISIBLE void critical(void) {
#pragma omp parallel num_threads(THREADS)
    for (int round = 0; round < 20; round++) {
#pragma omp critical
        work(5);
#pragma omp barrier
    }
}

VISIBLE void dynamic(void) {
    while (seconds(CLOCK_PROCESS_CPUTIME_ID) < 0.2) {
#pragma omp parallel for num_threads(THREADS) schedule(monotonic : dynamic, 1)
        for (int i = 0; i < 500000; i++)
            BURN(1);
    }
}

/* The runtime runs tasks from within its barrier. */
VISIBLE void tasks(void) {
#pragma omp parallel num_threads(THREADS)
#pragma omp single
    for (int i = 0; i < 40; i++) {
#pragma omp task
        work(4);
    }
}

/* The region's body ends in a jump to memset, and so leaves no frame. */
VISIBLE void clear(void) {
    static char block[THREADS][1 << 24];
    for (int round = 0; round < 100; round++) {
#pragma omp parallel num_threads(THREADS)
        memset(block[omp_get_thread_num()], 1, sizeof *block);
        __asm__ volatile("" : : "r"(block) : "memory");
    }
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"imbalance", imbalance},
                 {"critical", critical},
                 {"dynamic", dynamic},
                 {"tasks", tasks},
                 {"clear", clear}};
    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(arguments[1], modes[i].name) == 0)
            modes[i].run();
    truth("work", work_s[0] + work_s[1]);
    truth("cpu", seconds(CLOCK_PROCESS_CPUTIME_ID));
}
