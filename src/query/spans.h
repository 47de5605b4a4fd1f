/* When the CPU time of each sample was spent. A sample's weight is the time that led up to it, so
 * its span ends where it was taken, or earlier if a later sample's span has that CPU by then. Spans
 * on one CPU therefore never overlap, unless they hold more time than had passed. */
#pragma once

#include "query/filter.h"

/* A span for each sample, none of them empty. Time that is known only as a total gets `whole`, the
 * part of the run that the samples are of. The caller frees the array. */
struct time_range *spans_place(const struct profile *profile, struct time_range whole);

/* How much of a weight that is spread over `span` lies before a moment. */
static inline uint64_t span_weight_before(struct time_range span, uint64_t weight,
                                          uint64_t time_ns) {
    if (time_ns <= span.begin_ns)
        return 0;
    if (time_ns >= span.end_ns)
        return weight;
    return (__uint128_t)weight * (time_ns - span.begin_ns) / (span.end_ns - span.begin_ns);
}

/* Whether the range has the span's last moment, which is where the sample itself counts. */
static inline bool span_ends_in(struct time_range span, struct time_range range) {
    return span.end_ns > range.begin_ns && span.end_ns <= range.end_ns;
}
