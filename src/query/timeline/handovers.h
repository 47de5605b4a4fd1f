/* Where work passes from one thread to another: wake-ups, and the critical path. */
#pragma once

#include "profile/profile.h"
#include "query/timeline/bins.h"

/* A wait as its thread saw it, however many parts it was recorded in. */
struct whole_wait {
    struct time_range range;
    const struct record_wait *last; /* part, whose blocker ended it */
};

/* For the index of a wait that is not merged. */
struct whole_wait wait_join_parts(const struct profile *profile, size_t wait);

/* Whether it is a later part of the wait before it. */
bool wait_goes_on(const struct profile *profile, size_t wait);

/* When the blocker let go. */
static inline uint64_t wait_release_ns(const struct record_wait *wait) {
    return wait->end_ns - MIN(wait->ready_ns, wait->end_ns);
}

typedef VECTOR(struct critical_segment) segment_vector;

/* Appends the part of the path that reaches into the bins. Where it changes threads too often to
 * tell, it stays for a few bins with the one that has the most of it. */
void critical_path_outline(const struct profile *profile, struct bins bins, segment_vector *out);
