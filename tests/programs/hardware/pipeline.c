/* Spends CPU time in functions to which tests/counters.py gives event rates, and says how much.
 *
 *   pipeline [SECONDS]            `compute`, `chase`, `guess` and `decode`, a quarter each
 *   pipeline SECONDS threads      the same, with `chase` in a thread and `guess` in a child
 *   pipeline SECONDS cpus         `compute` on the first allowed CPU, then `chase` on the second
 *   pipeline SECONDS phases       `compute` and `chase` by turns of random lengths
 *   pipeline SECONDS attach       as the first, once a line comes on standard input */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double share;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

#define WORKER(name)                                                                               \
    __attribute__((noipa)) static double name(double seconds) {                                    \
        double begin = now();                                                                      \
        while (now() < begin + seconds)                                                            \
            for (volatile int i = 0; i < 100000; i++)                                              \
                continue;                                                                          \
        return now() - begin;                                                                      \
    }
WORKER(compute)
WORKER(chase)
WORKER(guess)
WORKER(decode)

#define RUN(name, seconds) dprintf(1, "truth " #name " %f\n", name(seconds))

static void *run_chase(void *unused) {
    RUN(chase, share);
    return unused;
}

static void move_to(const cpu_set_t *allowed, int index) {
    cpu_set_t one;
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, allowed) && index-- == 0)
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

int main(int count, char **words) {
    share = (count > 1 ? strtod(words[1], NULL) : 1) / 4;
    const char *mode = count > 2 ? words[2] : "";
    if (strcmp(mode, "cpus") == 0) {
        cpu_set_t allowed;
        sched_getaffinity(0, sizeof allowed, &allowed);
        move_to(&allowed, 0);
        RUN(compute, share);
        move_to(&allowed, 1);
        RUN(chase, 3 * share);
    } else if (strcmp(mode, "phases") == 0) {
        double first = 0, second = 0;
        while (first + second < 4 * share) {
            first += compute(drand48() * share);
            second += chase(drand48() * share);
        }
        printf("truth compute %f\ntruth chase %f\n", first, second);
    } else if (strcmp(mode, "threads") == 0) {
        if (fork() == 0)
            _exit(RUN(guess, share) < 0);
        pthread_t thread;
        pthread_create(&thread, NULL, run_chase, NULL);
        RUN(compute, share);
        RUN(decode, share);
        pthread_join(thread, NULL);
        wait(NULL);
    } else {
        if (strcmp(mode, "attach") == 0)
            getchar();
        RUN(compute, share);
        run_chase(NULL);
        RUN(guess, share);
        RUN(decode, share);
    }
    return 0;
}
