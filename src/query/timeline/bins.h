/* A stretch of time in equal parts, with the same edges as in the timeline report. */
#pragma once

#include "base/macros.h"
#include "profile/time_range.h"

#include <stddef.h>

struct bins {
    struct time_range range; /* not empty */
    size_t count;            /* at least 1 */
};

static inline uint64_t bins_length_ns(struct bins bins) {
    return bins.range.end_ns - bins.range.begin_ns;
}

static inline uint64_t bins_edge_ns(struct bins bins, size_t bin) {
    return bins.range.begin_ns + (__uint128_t)bins_length_ns(bins) * bin / bins.count;
}

static inline struct time_range bins_range(struct bins bins, size_t bin) {
    return (struct time_range){bins_edge_ns(bins, bin), bins_edge_ns(bins, bin + 1)};
}

static inline bool ranges_overlap(struct time_range a, struct time_range b) {
    return a.begin_ns < b.end_ns && b.begin_ns < a.end_ns;
}

static inline struct time_range ranges_join(struct time_range a, struct time_range b) {
    return (struct time_range){MIN(a.begin_ns, b.begin_ns), MAX(a.end_ns, b.end_ns)};
}
