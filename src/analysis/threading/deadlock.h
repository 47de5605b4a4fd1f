/* Threads that were still waiting for each other when a recording ended. */
#pragma once

#include "profile/profile.h"

struct deadlock {
    VECTOR(const struct record_wait *) waits; /* the last of each thread; none without a deadlock */
    uint64_t since_ns;
    /* Each waits for the next, and the last for the first. Otherwise their holders are unknown,
     * but no thread of the program could go on. */
    bool is_cycle;
};

void deadlock_find(struct deadlock *deadlock, const struct profile *profile);
void deadlock_deinit(struct deadlock *deadlock);
DEFINE_AUTO_DEINIT(deadlock)
