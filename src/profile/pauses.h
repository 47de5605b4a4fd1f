/* The stretches of time in which a collection was paused. */
#pragma once

#include "base/vector.h"
#include "profile/time_range.h"

struct profile_pause {
    uint64_t end_ns, begin_ns;
    uint64_t total_ns; /* of it and those before it */
};

typedef VECTOR(struct profile_pause) pause_list;

/* Puts them in order, apart, and within the recording. */
void pauses_order(pause_list *pauses, struct time_range recording);

/* How much of a stretch of time lies in none of them. */
uint64_t pauses_leave_ns(const pause_list *pauses, uint64_t begin_ns, uint64_t end_ns);
