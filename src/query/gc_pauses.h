/* The pauses in which a runtime's garbage collector had stopped a program. */
#pragma once

#include "query/filter/sieve.h"

struct gc_pauses {
    uint64_t count;
    uint64_t time_ns;
    uint64_t longest_ns; /* of the whole pause, also if only a part of it counts */
    uint64_t estimated_count;
};

/* Those that the filter leaves, of one topic, or of all with 0. */
struct gc_pauses gc_pauses_sum(const struct profile *profile, const struct sieve *sieve,
                               uint32_t topic);

/* Their time in each bin, of which `edges_ns` has the bounds, for the caller to free. NULL if the
 * profile has no pauses. */
uint64_t *gc_pauses_by_bin(const struct profile *profile, const struct filter *filter,
                           const uint64_t *edges_ns, size_t bin_count);
