/* Removes the records that a launched program would not have given. A zeroed sieve is ready.
 *
 * A thread that starts while we attach may get two events for one stream, and pass both on to its
 * descendants; the one that speaks first is kept. An event for a whole CPU goes on reporting a
 * thread after its exit record, which would bring it back to life. */
#pragma once

#include "collect/perf/record.h"

struct perf_sieve {
    struct map threads; /* by tid, a map from stream to event id */
    struct map exited;  /* tids */
};

void perf_sieve_deinit(struct perf_sieve *sieve);

bool perf_sieve_is_repeat(struct perf_sieve *sieve, const struct perf_record *record,
                          uint64_t stream, uint64_t event_id);
bool perf_sieve_is_posthumous(struct perf_sieve *sieve, const struct perf_record *record);
