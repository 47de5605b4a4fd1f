#include "collect/waits/switch_cost.h"

#include "base/clock.h"
#include "base/macros.h"

/* Beyond this, the clock has counted something else, such as a thread's exit. */
#define DEAREST_SWITCH_NS (int64_t)(50 * NS_PER_US)
/* The clock of a thread that is running is brought up to date only at a scheduler tick. */
#define LONGEST_TICK_NS (int64_t)(10 * NS_PER_MS)

static void advance(struct switch_cost *cost, uint64_t clock_ns) {
    cost->debt_ns -= (int64_t)(cost->running * (clock_ns - cost->clock_ns));
    cost->clock_ns = clock_ns;
}

void switch_cost_set_running(struct switch_cost *cost, uint64_t clock_ns, bool is_running) {
    advance(cost, clock_ns);
    cost->running += is_running ? 1 : -1;
}

void switch_cost_read_clock(struct switch_cost *cost, uint64_t clock_ns, uint64_t cpu_time_ns) {
    advance(cost, clock_ns);
    int64_t switches = (int64_t)MAX(cost->switches, 1);
    int64_t debt_ns =
        cost->cpu_time_ns ? cost->debt_ns + (int64_t)(cpu_time_ns - cost->cpu_time_ns) : 0;
    debt_ns = MAX(debt_ns, -LONGEST_TICK_NS * (cost->running + 1));
    cost->debt_ns = MIN(debt_ns, switches * DEAREST_SWITCH_NS);
    cost->payable_ns = MAX(cost->debt_ns, 0);
    cost->each_ns = cost->payable_ns / switches;
    cost->cpu_time_ns = cpu_time_ns;
    cost->switches = 0;
}

uint64_t switch_cost_take(struct switch_cost *cost) {
    uint64_t time_ns = MIN(cost->each_ns, cost->payable_ns);
    cost->payable_ns -= time_ns;
    cost->debt_ns -= (int64_t)time_ns;
    cost->switches++;
    return time_ns;
}
