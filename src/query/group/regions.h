/* The wall time of OpenMP regions, and how much of it a perfect balance would save.
 *
 * A thread's wasted time counts divided by the size of its team. A part that a time range or a
 * pause cuts counts in proportion. */
#pragma once

#include "query/filter/sieve.h"

struct region_totals {
    uint64_t elapsed_ns, count; /* of instances, however many of their threads were added */
    uint64_t imbalance_ns, lock_ns, overhead_ns;
    uint64_t preempted_ns; /* a possible cause of the imbalance */
};

static inline uint64_t region_gain_ns(const struct region_totals *totals) {
    return MIN(totals->imbalance_ns + totals->lock_ns + totals->overhead_ns, totals->elapsed_ns);
}

struct region_counter {
    const struct profile *profile;
    const struct sieve *sieve;
    uint64_t *overheads_ns, *preemptions_ns; /* by interval */
    struct interner counted;
};

void region_counter_init(struct region_counter *counter, const struct profile *profile,
                         const struct sieve *sieve);
void region_counter_deinit(struct region_counter *counter);
DEFINE_AUTO_DEINIT(region_counter)

/* Adds an interval of a region to the totals, which `key` tells from others. */
void region_counter_add(struct region_counter *counter, uint32_t interval, uint32_t key,
                        struct region_totals *totals);

/* The recorded wall time, within the filter's ranges, in which no region was open. */
uint64_t regions_serial_ns(const struct profile *profile, const struct sieve *sieve);
