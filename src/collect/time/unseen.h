/* The CPU time that the scheduler counts and no source sees. Perf events miss part of each context
 * switch, which is a fifth of some servers' time, the end of each exit, and all of a set-user-ID
 * program. The totals here never exceed the truth, and never hold work that was done in a pause. */
#pragma once

#include "collect/source.h"

#include <time.h>

struct unseen {
    /* Private. */
    bool has_clock;
    clockid_t clock; /* of the target's own threads */
    struct unseen_reading {
        uint64_t begin_ns, end_ns; /* it was taken between these */
        uint64_t cpu_time_ns;
    } last, next;
    uint64_t recorded_ns, first_recorded_ns;
};

void unseen_init(struct unseen *unseen, pid_t pid);

/* Reads the target's clock, and counts that reading once the pauses up to it are known. */
void unseen_poll(struct unseen *unseen, const struct session *session);

/* Adds it as [Unsampled], once every sample is sealed. `whole_run_ns` is the CPU time of an ended
 * target and its children, or 0. */
void unseen_record(struct unseen *unseen, struct session *session, uint64_t whole_run_ns);
