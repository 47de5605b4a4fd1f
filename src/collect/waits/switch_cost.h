/* Finds the CPU time that a context switch takes in one process.
 *
 * A thread's switch records lie inside the time that the scheduler counts for it: some microseconds
 * before the one and after the other go to the switch itself. The process's CPU clock has them.
 * What it shows beyond the time between the records is a debt, which the next switches pay off, so
 * they are never given more than the kernel counted. Times are clock readings, in order. A zeroed
 * cost is ready for use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct switch_cost {
    /* Private. */
    uint32_t running;
    uint64_t clock_ns;
    uint64_t cpu_time_ns; /* at the last reading; 0 before the first */
    uint64_t switches;    /* since then */
    int64_t debt_ns;
    uint64_t each_ns, payable_ns;
};

/* One of its threads began or ceased to run. */
void switch_cost_set_running(struct switch_cost *cost, uint64_t clock_ns, bool is_running);

/* Its threads ran for so much less than their switches say, or with a negative time, more. */
static inline void switch_cost_correct(struct switch_cost *cost, int64_t time_ns) {
    cost->debt_ns += time_ns;
}

void switch_cost_read_clock(struct switch_cost *cost, uint64_t clock_ns, uint64_t cpu_time_ns);

/* What to count for a switch. A part that is not used goes back through `switch_cost_correct`. */
uint64_t switch_cost_take(struct switch_cost *cost);
