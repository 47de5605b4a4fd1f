/* A thread that wakes another may lose its CPU to it, and get it back only when the other blocks
 * again. It then finds done what it was about to wait for, so no wait shows the dependency. */
#pragma once

#include "profile/profile.h"

/* Of each such preemption, the wait at which the other thread blocked again. Both are indexes of
 * the profile's waits, plus 1. */
struct map displacements_find(const struct profile *profile);

/* The preemption, as a wait that the other thread ended. */
static inline struct record_wait displacement_blame(const struct record_wait *preemption,
                                                    const struct record_wait *next) {
    struct record_wait blamed = *preemption;
    blamed.blocker_thread = next->thread;
    blamed.ready_ns = preemption->end_ns - (next->end_ns - next->duration_ns);
    return blamed;
}
