/* The chain of work and waits that set the elapsed time.
 *
 * It is traced back from the thread that ended the run. Where that thread waited for another, the
 * path goes on in the other from the moment that it let go; where a thread began, in the one that
 * made it. A wait that nobody is known to have ended, such as a sleep, stays on the path.
 *
 * A wait that was a mere hiccup is the exception. A thread that stops a background worker and joins
 * it waits a moment for it, yet the worker's whole life did not set the time. So the path follows
 * such a blocker only for the length of the wait, and then returns to the waiter. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct profile;

struct critical_segment {
    uint32_t thread;
    uint64_t begin_ns, end_ns;
};

struct critical_path {
    VECTOR(struct critical_segment) segments; /* in order of time; they cover the run */
    uint32_t last_thread;
    uint64_t merged_ns; /* of it, in waits too frequent to be kept singly: only shares are known */
};

/* Fills `profile->critical_path` from the threads and waits. */
void critical_path_trace(struct profile *profile);

/* Fills the samples' `critical_ns`: how much of each lies on the path. A wait that another thread
 * ended has only its wake-up there, however long it was. */
void critical_path_charge(struct profile *profile);
