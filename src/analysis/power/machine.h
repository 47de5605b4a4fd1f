/* What the gauges of a power analysis say of the time that a query keeps. */
#pragma once

#include "query/counters.h"

struct power_zone {
    const char *name;
    struct counter_level watts;
    bool is_in_total; /* else it is a part of another, or holds others */
};

/* The shares of a CPU's time: running, then the idle states, then idle in no known one. */
enum { POWER_STATE_LIMIT = 16 };

struct power_cpu {
    const char *name;
    double seconds, state_seconds[POWER_STATE_LIMIT];
    double cycles, clocked_seconds; /* in which it ran at a known rate */
    double lowest_hz, highest_hz;
};

struct power_machine {
    VECTOR(struct power_zone) zones;
    const char *total_name; /* what the total is of, or NULL if there is none */
    double joules, watts;
    const char *states[POWER_STATE_LIMIT];
    size_t state_count;
    VECTOR(struct power_cpu) cpus; /* the busiest first */
    struct power_cpu all;
    struct counter_level own_wake_ups;
};

void power_machine_init(struct power_machine *machine, const struct profile *profile,
                        const struct filter *filter);
void power_machine_deinit(struct power_machine *machine);

/* No value where it is not known. */
struct value power_cpu_frequency(const struct power_cpu *cpu);
