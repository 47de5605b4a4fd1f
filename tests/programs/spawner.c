/* spawner processes|threads: works for a tenth of a sampling interval between children that end at
 * once. */
#define _GNU_SOURCE
#include "truth.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

VISIBLE void between_children(void) { BURN(100000); }

static void *end_at_once(void *unused) { return unused; }

static void run_child(int as_thread) {
    pthread_t thread;
    if (as_thread && pthread_create(&thread, NULL, end_at_once, NULL) == 0)
        pthread_join(thread, NULL);
    else if (vfork() == 0)
        _exit(0);
    wait(NULL);
}

int main(int argc, char **argv) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one); /* so that each child follows it directly */
    double between_s = 0;
    for (int i = 0; i < 2000; i++) {
        CPU(between_s, between_children());
        run_child(argc > 1 && strcmp(argv[1], "threads") == 0);
    }
    truth("between_children", between_s);
}
