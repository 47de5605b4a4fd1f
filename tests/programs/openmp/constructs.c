/* One OpenMP construct for each mode, on two threads. Each measures its own waste. */
#include "truth.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 2, UNIT = 1000000 };

static double busy_s[THREADS], waited_s[THREADS];
static omp_lock_t table_lock;

VISIBLE void work(int units) { WALL(busy_s[omp_get_thread_num()], BURN(units * UNIT)); }
VISIBLE void inner_work(void) { BURN(10 * UNIT); }

VISIBLE void dynamic(void) {
#pragma omp parallel for schedule(dynamic) num_threads(THREADS)
    for (int i = 0; i < 9; i++)
        work(i == 8 ? 80 : 5);
}

VISIBLE void chunks(void) {
#pragma omp parallel for schedule(dynamic) num_threads(THREADS)
    for (int i = 0; i < 10 * UNIT; i++)
        __asm__ volatile("");
}

VISIBLE void barriers(void) {
#pragma omp parallel num_threads(THREADS)
    for (int round = 0; round < 6; round++) {
        work(omp_get_thread_num() == round % THREADS ? 15 : 1);
#pragma omp barrier
    }
}

/* All of the work is done at barriers and in a taskwait. */
VISIBLE void tasks(void) {
#pragma omp parallel num_threads(THREADS)
#pragma omp single nowait
    {
        for (int i = 0; i < 40; i++) {
#pragma omp task
            work(3);
            if (i == 20) {
#pragma omp taskwait
            }
        }
#pragma omp taskloop
        for (int i = 0; i < 10; i++)
            work(3);
    }
}

VISIBLE void inner(void) {
#pragma omp parallel num_threads(THREADS)
    inner_work();
}

VISIBLE void nested(void) {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(THREADS)
    for (int i = 0; i < 3; i++)
        inner();
}

VISIBLE void locks(void) {
    omp_init_lock(&table_lock);
#pragma omp parallel num_threads(THREADS)
    for (int i = 0; i < 5; i++) {
        double *own_s = &waited_s[omp_get_thread_num()];
        WALL(*own_s, omp_set_lock(&table_lock));
        work(6);
        omp_unset_lock(&table_lock);
#pragma omp barrier
        *own_s -= seconds(CLOCK_MONOTONIC);
#pragma omp critical
        {
            *own_s += seconds(CLOCK_MONOTONIC);
            work(6);
        }
#pragma omp barrier
    }
}

VISIBLE void tiny(void) {
    for (int i = 0; i < 100000; i++) {
#pragma omp parallel num_threads(1)
        BURN(1000);
    }
}

/* Its compiled code ends in a jump to the runtime. */
__attribute__((noinline)) static void last_call(void) {
#pragma omp parallel num_threads(THREADS)
    inner_work();
}

VISIBLE void forked(void) {
    if (fork() == 0) {
        barriers();
        _exit(0);
    }
    wait(NULL);
    barriers();
}

VISIBLE void unfinished(void) {
#pragma omp parallel num_threads(THREADS)
    {
        work(50);
#pragma omp barrier
        _exit(0);
    }
}

/* What the hooks must pass on unchanged. */
VISIBLE void results(void) {
    long sum = 0, last = 0, order = 0;
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
#pragma omp parallel for schedule(guided) reduction(+ : sum) num_threads(THREADS)
    for (int i = 0; i < 1000; i++)
        sum += i;
#pragma omp parallel for schedule(runtime) lastprivate(last) num_threads(THREADS)
    for (int i = 3; i < 1000; i += 7)
        last = i;
#pragma omp parallel for ordered schedule(dynamic, 2) num_threads(THREADS)
    for (int i = 0; i < 10; i++) {
#pragma omp ordered
        order = order * 10 + i;
    }
#pragma omp parallel reduction(task, + : sum) num_threads(THREADS)
    {
        int chosen;
#pragma omp single copyprivate(chosen)
        chosen = 11;
#pragma omp task in_reduction(+ : sum) firstprivate(chosen)
        sum += chosen;
    }
#pragma omp parallel sections num_threads(THREADS)
    {
#pragma omp section
        order++;
#pragma omp section
        {
            omp_set_nest_lock(&lock);
            last += omp_test_nest_lock(&lock);
            omp_unset_nest_lock(&lock);
            omp_unset_nest_lock(&lock);
        }
    }
    printf("results %ld %ld %ld\n", sum, last, order);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"dynamic", dynamic},     {"barriers", barriers},     {"tasks", tasks},
                 {"nested", nested},       {"locks", locks},           {"tiny", tiny},
                 {"forked", forked},       {"unfinished", unfinished}, {"results", results},
                 {"last_call", last_call}, {"chunks", chunks}};
    double elapsed_s = 0;
    omp_get_num_procs(); /* the runtime's start is not the region's time */
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            WALL(elapsed_s, modes[i].run());
    truth("elapsed", elapsed_s);
    truth("waste", elapsed_s - (busy_s[0] + busy_s[1]) / THREADS);
    truth("locks", (waited_s[0] + waited_s[1]) / THREADS);
}
