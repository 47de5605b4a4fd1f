/* How many threads were in each state, through a run that is cut into slots.
 *
 * A slot ends wherever a count changes, so counts are whole and exact. They are means instead where
 * waits were merged, and in a run with more changes than CENSUS_SLOT_LIMIT, whose slots are all of
 * one length. Either way each state's time adds up. */
#pragma once

#include "metric/occupancy/role.h"

enum { CENSUS_SLOT_LIMIT = 1 << 17 };

enum count {
    COUNT_PAUSED, /* 1 while the collection is */
    COUNT_ALIVE,
    COUNT_RUNNING,
    /* Of those that run. */
    COUNT_LOCK_SPINNING,
    COUNT_OTHER_SPINNING,
    COUNT_OVERHEAD,
    /* Of those that do not. */
    COUNT_PREEMPTED,
    COUNT_UNEXPLAINED, /* preempted or blocked */
    COUNT_WAKING,      /* blocked, but already free to go on */
    COUNT_CALLED,      /* of those, the ones that had waited for work */
    COUNT_CONTENDING,
    COUNT_JOINING,
    /* Of either. */
    COUNT_AT_BARRIER,
    COUNT_HELD_UP, /* preempted while they spin */
    COUNT_KINDS,
};

struct slot_counts {
    double of[COUNT_KINDS];
};

struct census {
    VECTOR(uint64_t) edges_ns;  /* one more than there are slots */
    struct slot_counts *counts; /* by slot */
    bool is_estimate;           /* some counts are means, or all come from samples */
};

/* `roles` is by sync object. Without recorded waits, only running threads are counted. */
void census_init(struct census *census, const struct profile *profile, const uint8_t *roles);
void census_deinit(struct census *census);
DEFINE_AUTO_DEINIT(census)
