/* Which events of a recording tell CPU time, and how much of it one count is. A clock's count is
 * time. Cycles are time only at a known clock rate, which the samples themselves must show. */
#pragma once

#include "base/vector.h"
#include "import/perf/header.h"

/* From one sample to the next of the same thread on the same counter. */
struct sample_gap {
    float count, time_ns;
};

struct event_tally {
    uint64_t sample_count, read_count; /* its own samples, and its readings at those of others */
    double total;                      /* of its counts */
    VECTOR(struct sample_gap) gaps;    /* for cycles */
    double ns_per_count;               /* 0 if it tells no time */
};

bool perf_attr_is_clock(const struct perf_event_attr *attr);
bool perf_attr_is_cycles(const struct perf_event_attr *attr);
bool perf_attr_is_hardware(const struct perf_event_attr *attr);

/* Sets `ns_per_count` in `tallies`, which has one for each event of the header. No time is told by
 * two events. */
void cpu_time_calibrate(const struct perf_header *header, struct event_tally *tallies);
