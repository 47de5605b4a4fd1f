/* Threads that wake at known rates, for SECONDS: `ticker` sleeps and wakes 1,000 times a second,
 * and `feeder` 400 times, each of which ends a read of `reader`; `poller` times out 50 times. Each
 * says how often the kernel saw it block, as a late thread skips some sleeps. */
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static double seconds;
static int ends[2];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double begin(const char *name) {
    pthread_setname_np(pthread_self(), name);
    return now();
}

static void *tell(const char *name, double start) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    printf("truth %s %f\n", name, (double)usage.ru_nvcsw / (now() - start));
    return NULL;
}

__attribute__((noinline)) static void sleep_until(double moment) {
    struct timespec time = {(time_t)moment, (long)((moment - (double)(time_t)moment) * 1e9)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static void *tick(void *unused) {
    (void)unused;
    double start = begin("ticker");
    for (int i = 1; i <= seconds * 1000; i++)
        sleep_until(start + i / 1000.0);
    return tell("ticker", start);
}

static void *feed(void *unused) {
    (void)unused;
    double start = begin("feeder");
    for (int i = 1; i <= seconds * 400 && write(ends[1], "", 1) == 1; i++)
        sleep_until(start + i / 400.0);
    close(ends[1]);
    return tell("feeder", start);
}

static void *consume(void *unused) {
    (void)unused;
    double start = begin("reader");
    char byte;
    while (read(ends[0], &byte, 1) == 1)
        continue;
    return tell("reader", start);
}

static void *time_out(void *unused) {
    (void)unused;
    double start = begin("poller");
    while (now() < start + seconds)
        poll(&(struct pollfd){ends[0], 0}, 0, 20);
    return tell("poller", start);
}

int main(int argc, char **argv) {
    void *(*const bodies[])(void *) = {tick, feed, consume, time_out};
    pthread_t threads[4];
    seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    if (pipe(ends) != 0)
        return 1;
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, bodies[i], NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
