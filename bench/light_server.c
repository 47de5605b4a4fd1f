/* light_server SECONDS: four threads that each wake 25 times a second, for half a millisecond of
 * work along one of a few hundred paths. */
#include "truth.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREAD_COUNT = 4, LEVELS = 8, SLEEP_US = 40000 };

static double end_s;

VISIBLE void serve(unsigned request, int levels);
VISIBLE void go_left(unsigned request, int levels) { serve(request, levels); }
VISIBLE void go_right(unsigned request, int levels) { serve(request, levels); }

VISIBLE void serve(unsigned request, int levels) {
    if (levels > 0) {
        (request & 1 ? go_left : go_right)(request >> 1, levels - 1);
        return;
    }
    BURN(400000);
}

static void *run(void *seed) {
    while (seconds(CLOCK_MONOTONIC) < end_s) {
        serve(rand_r(seed), LEVELS);
        usleep(SLEEP_US);
    }
    return NULL;
}

int main(int argc, char **argv) {
    end_s = seconds(CLOCK_MONOTONIC) + (argc > 1 ? atof(argv[1]) : 1);
    pthread_t threads[THREAD_COUNT];
    unsigned seeds[THREAD_COUNT];
    for (unsigned i = 0; i < THREAD_COUNT; i++) {
        seeds[i] = i;
        pthread_create(&threads[i], NULL, run, &seeds[i]);
    }
    for (unsigned i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
}
