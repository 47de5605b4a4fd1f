/* How the kernel has divided the CPUs' time since it started, from /proc/stat. */
#pragma once

#include "base/vector.h"
#include "trace/cpu_state.h"

#include <stdbool.h>
#include <stdint.h>

/* The grain of that file's times, whatever the rate of the scheduler's tick. */
#define TICK_NS UINT64_C(10000000)

struct cpu_ticks {
    bool is_online;
    uint64_t of_state[CPU_STATE_COUNT];
};
typedef VECTOR(struct cpu_ticks) cpu_ticks_list; /* by the CPU's number */

/* `text` may be NULL, and is changed. `all` may be NULL; it gets the kernel's own sum. The caller
 * frees the list. */
cpu_ticks_list ticks_parse(char *text, struct cpu_ticks *all);

/* Likewise. Empty if the file cannot be read. */
cpu_ticks_list ticks_read(struct cpu_ticks *all);

static inline uint64_t ticks_busy_ns(const struct cpu_ticks *ticks) {
    uint64_t sum = 0;
    for (enum cpu_state state = 0; state < CPU_STOLEN; state++)
        sum += ticks->of_state[state];
    return sum * TICK_NS;
}

/* With a sleep that goes on, and with waiting for I/O. */
static inline uint64_t ticks_idle_ns(const struct cpu_ticks *ticks) {
    return (ticks->of_state[CPU_IDLE] + ticks->of_state[CPU_IO_WAIT]) * TICK_NS;
}
