/* A thread's time, on the collector's clock. Reading that clock would be most of a task's cost, so
 * for some microseconds after each reading the processor's cycle counter stands in for it. Its
 * rate is measured as we go, and a counter that jumps only leads to another reading. */
#pragma once

#include "abi.h"
#include "base/host.h"

enum { CLOCK_TRUSTED_CYCLES = 1 << 15 };

struct thread_clock {
    uint64_t read_ns, read_cycles; /* at the last reading */
    uint64_t base_ns, base_cycles; /* from which the next rate is measured */
    uint64_t rate;                 /* nanoseconds in 2^32 cycles; 0 if that is unknown */
    uint64_t last_ns;              /* time never goes back */
};

static inline uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t thread_clock_read_ns(struct thread_clock *clock);

static inline uint64_t thread_clock_ns(struct thread_clock *clock) {
    uint64_t cycles = host_ticks() - clock->read_cycles;
    uint64_t clock_ns = cycles < CLOCK_TRUSTED_CYCLES && clock->rate
                            ? clock->read_ns + (cycles * clock->rate >> 32)
                            : thread_clock_read_ns(clock);
    return clock->last_ns = clock_ns > clock->last_ns ? clock_ns : clock->last_ns;
}

/* What our clock read when the program's, which may be NULL, read `ticks`. */
uint64_t clock_convert_ns(const struct itt_clock *clock, uint64_t ticks);
