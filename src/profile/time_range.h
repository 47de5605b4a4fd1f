/* Stretches of time, and amounts that are spread over them. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <stdint.h>

struct time_range {
    uint64_t begin_ns, end_ns;
};

/* By their beginnings, for sorting. */
static inline int time_range_compare(const void *left, const void *right) {
    const struct time_range *a = left, *b = right;
    return COMPARE(a->begin_ns, b->begin_ns);
}

/* A share of an amount, rounded, and never less than none or more than all. */
static inline uint64_t amount_scale(uint64_t amount, double share) {
    return share >= 1 ? amount : share > 0 ? (uint64_t)((double)amount * share + 0.5) : 0;
}

/* How much of a weight that is spread over `span` lies before a moment. */
static inline uint64_t span_weight_before(struct time_range span, uint64_t weight,
                                          uint64_t time_ns) {
    if (time_ns <= span.begin_ns)
        return 0;
    if (time_ns >= span.end_ns)
        return weight;
    return (__uint128_t)weight * (time_ns - span.begin_ns) / (span.end_ns - span.begin_ns ?: 1);
}

/* Whether the range has the span's last moment, which is where the sample itself counts. */
static inline bool span_ends_in(struct time_range span, struct time_range range) {
    return span.end_ns > range.begin_ns && span.end_ns <= range.end_ns;
}

static inline uint64_t span_weight_in(struct time_range span, uint64_t weight,
                                      struct time_range range) {
    return span_weight_before(span, weight, range.end_ns) -
           span_weight_before(span, weight, range.begin_ns);
}
