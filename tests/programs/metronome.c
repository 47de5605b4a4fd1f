/* Locked to a 1 ms clock: `early` has the first 30% of each millisecond and `late` the rest. */
#include "truth.h"

#include <x86intrin.h>

enum { BEATS = 1500 };

static uint64_t ticks_per_beat;

static inline __attribute__((always_inline)) uint64_t spin_until(uint64_t phase) {
    uint64_t start = __rdtsc(), now = start, end = start - start % ticks_per_beat + phase;
    uint64_t ran = 0;
    while (now < end) {
        uint64_t next = __rdtsc();
        ran += next - now < ticks_per_beat / 10 ? next - now : 0; /* else we were preempted */
        now = next;
    }
    return ran;
}

VISIBLE uint64_t early(void) { return spin_until(ticks_per_beat * 3 / 10); }
VISIBLE uint64_t late(void) { return spin_until(ticks_per_beat); }

int main(void) {
    double start_s = seconds(CLOCK_MONOTONIC);
    uint64_t start = __rdtsc();
    nanosleep(&(struct timespec){0, 200000000}, NULL);
    ticks_per_beat =
        (uint64_t)((double)(__rdtsc() - start) / (seconds(CLOCK_MONOTONIC) - start_s) / 1000);
    uint64_t early_ticks = 0, late_ticks = 0;
    for (int beat = 0; beat < BEATS; beat++) {
        early_ticks += early();
        late_ticks += late();
    }
    truth("early_share", (double)early_ticks / (double)(early_ticks + late_ticks));
}
