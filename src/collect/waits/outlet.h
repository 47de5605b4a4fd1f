/* Writes finished waits. It leaves out pauses and ignored threads, and keeps the trace small: once
 * waits come faster than a budget allows, those that are alike are merged, with exact totals.
 * Times are clock readings. */
#pragma once

#include "collect/recorder.h"

/* So many waits are written one by one, and then so many each second. Long ones have a budget of
 * their own, so that a flood of short ones does not blur them. */
enum { WAIT_BUDGET_AT_START = 250000, WAIT_BUDGET_PER_SECOND = 2500 };

struct wait_outlet {
    struct recorder *recorder;

    /* Private. */
    struct wait_budget {
        double spent;
        uint64_t clock_ns;
    } short_budget, long_budget;
    struct interner likenesses;
    VECTOR(struct record_wait) merged; /* by likeness, from 1 */
    uint64_t merging_since_ns;
};

void wait_outlet_deinit(struct wait_outlet *outlet);

/* The pauses up to the wait's end must be known. */
void wait_outlet_add(struct wait_outlet *outlet, struct record_wait wait, bool may_merge);

/* Writes the merged waits, if they have been gathered for long enough by then. */
void wait_outlet_settle(struct wait_outlet *outlet, uint64_t clock_ns);
