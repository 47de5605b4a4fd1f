/* What a filter leaves of intervals and counters. Conditions on threads and processes hold for what
 * belongs to a thread, and for the pauses that stopped one. One on an interval is met by all that
 * begins inside such an interval, but a frame is not judged by tasks or regions. Conditions on code
 * and CPUs concern samples alone. */
#pragma once

#include "query/filter/filter.h"

struct sieve {
    const struct filter *filter;
    bool *threads;   /* by id: whether it meets the conditions */
    bool *intervals; /* likewise, and reaches into a time range */
};

void sieve_init(struct sieve *sieve, const struct profile *profile, const struct filter *filter);
void sieve_deinit(struct sieve *sieve);
DEFINE_AUTO_DEINIT(sieve)

/* Whether it lies in the filter's ranges. */
bool sieve_has_moment(const struct sieve *sieve, uint64_t time_ns);

/* For a condition on intervals: sets the marks of the samples that meet it, and says whether any
 * interval has its value. */
void sieve_mark_samples(const struct profile *profile, const struct condition *condition,
                        bool *marks);
bool sieve_has_value(const struct profile *profile, const struct condition *condition);
