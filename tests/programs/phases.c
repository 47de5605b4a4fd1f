/* Works in two phases with a sleep between them, and writes them as CSV in each of the clocks that
 * can be imported, to CLOCK.csv. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { PHASE_COUNT = 3, CLOCK_COUNT = 4, STAMP_SIZE = 64 };

static const char *const clock_names[CLOCK_COUNT] = {"CLOCK_MONOTONIC_RAW", "CLOCK_MONOTONIC",
                                                     "RDTSC", "UTC"};
static char stamps[PHASE_COUNT + 1][CLOCK_COUNT][STAMP_SIZE];
static unsigned long long edges_ns[PHASE_COUNT + 1];

static unsigned long long read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void stamp(int edge) {
    unsigned long long readings[CLOCK_COUNT];
    do { /* again if it was interrupted between two clocks */
        readings[1] = edges_ns[edge] = read_ns(CLOCK_MONOTONIC);
        readings[0] = read_ns(CLOCK_MONOTONIC_RAW);
        readings[2] = __builtin_ia32_rdtsc();
        readings[3] = read_ns(CLOCK_REALTIME);
    } while (read_ns(CLOCK_MONOTONIC) - edges_ns[edge] > 50000);
    for (int i = 0; i < 3; i++)
        snprintf(stamps[edge][i], STAMP_SIZE, "%llu", readings[i]);
    time_t seconds = (time_t)(readings[3] / 1000000000);
    size_t size = strftime(stamps[edge][3], STAMP_SIZE, "%F %T", gmtime(&seconds));
    snprintf(stamps[edge][3] + size, STAMP_SIZE - size, ".%09llu", readings[3] % 1000000000);
}

static inline __attribute__((always_inline)) void burn(unsigned long long time_ns) {
    unsigned long long end_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) + time_ns;
    while (read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static __attribute__((noinline)) void first(void) { burn(60000000); }
static __attribute__((noinline)) void second(void) { burn(90000000); }

int main(void) {
    static const char *const names[PHASE_COUNT] = {"first", "sleep", "second"};
    stamp(0);
    first();
    stamp(1);
    usleep(30000);
    stamp(2);
    second();
    stamp(3);
    for (int clock = 0; clock < CLOCK_COUNT; clock++) {
        char path[64];
        snprintf(path, sizeof path, "%s.csv", clock_names[clock]);
        FILE *file = fopen(path, "w");
        if (!file)
            return 1;
        fprintf(file, "name,start_tsc.%s,end_tsc,pid,tid\n", clock_names[clock]);
        for (int i = 0; i < PHASE_COUNT; i++)
            fprintf(file, "%s,%s,%s,%d,%d\n", names[i], stamps[i][clock], stamps[i + 1][clock],
                    getpid(), getpid());
        fprintf(file, "all,%s,%s,%d,\n", stamps[0][clock], stamps[PHASE_COUNT][clock], getpid());
        fclose(file);
    }
    for (int i = 0; i < PHASE_COUNT; i++)
        printf("truth %s %.9f\n", names[i], (double)(edges_ns[i + 1] - edges_ns[i]) / 1e9);
    return 0;
}
