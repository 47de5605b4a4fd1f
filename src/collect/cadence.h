/* When to poll again, so that reading takes no more than its share of a CPU. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <sys/param.h>

/* Starts zeroed, and is then due. */
struct cadence {
    uint64_t due_ns;
    uint64_t begin_ns, used_ns; /* of the last round: the time, and our CPU time until then */
};

/* Starts a round. */
static inline void cadence_begin(struct cadence *cadence) {
    cadence->begin_ns = clock_now_ns();
    cadence->used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static inline bool cadence_is_due(const struct cadence *cadence) {
    return clock_now_ns() >= cadence->due_ns;
}

/* Ends it. Rounds are at least `shortest_ns` apart, and take at most `percent` of a CPU. */
static inline void cadence_end(struct cadence *cadence, uint64_t shortest_ns, unsigned percent) {
    uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cadence->used_ns;
    cadence->due_ns = cadence->begin_ns + MAX(shortest_ns, cost_ns * 100 / percent);
}
