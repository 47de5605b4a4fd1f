/* threads sleeper | many COUNT | roam CPU...: threads whose CPU time is easy to get wrong. */
#define _GNU_SOURCE
#include "truth.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_int finished;
static pthread_barrier_t all_started;

VISIBLE void *spinner(void *unused) {
    pthread_setname_np(pthread_self(), "spinner");
    while (!finished)
        BURN(100000);
    truth("spinner", seconds(CLOCK_THREAD_CPUTIME_ID));
    return unused;
}

VISIBLE void *sleeper(void *unused) {
    pthread_setname_np(pthread_self(), "sleeper");
    for (int burst = 0; burst < 600; burst++) {
        BURN(250000);
        usleep(500);
    }
    finished = 1;
    truth("sleeper", seconds(CLOCK_THREAD_CPUTIME_ID));
    return unused;
}

VISIBLE void *one_of_many(void *unused) {
    pthread_barrier_wait(&all_started);
    BURN(100000);
    return unused;
}

VISIBLE void roam(void) { BURN(50000000); }

static void run_on(int cpu) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void run_threads(int count, void *(*first)(void *), void *(*rest)(void *)) {
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 1 << 16);
    pthread_barrier_init(&all_started, NULL, count);
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small_stack, i == 0 ? first : rest, NULL) != 0)
            exit(1);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "sleeper") == 0) {
        run_on(sched_getcpu()); /* on one CPU the kernel passes timers between them */
        run_threads(2, spinner, sleeper);
    } else if (argc > 2 && strcmp(argv[1], "many") == 0) {
        run_threads(atoi(argv[2]), one_of_many, one_of_many);
    } else {
        for (int i = 2; i < argc; i++) {
            run_on(atoi(argv[i]));
            roam();
        }
    }
    truth("cpu", seconds(CLOCK_PROCESS_CPUTIME_ID));
}
