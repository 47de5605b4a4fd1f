/* The frames of each domain that a filter leaves, added up. */
#pragma once

#include "query/query.h"

/* Of the frames of one pace. */
struct frame_sums {
    uint64_t count, time_ns;
    /* Of those that one thread presented. */
    uint64_t presented_ns, cpu_ns, present_ns, gpu_wait_ns;
    /* Of those with a GPU time. */
    uint64_t timed_count, timed_ns, gpu_ns;
};

struct series {
    uint32_t topic;
    uint64_t count;   /* with a first frame, whose begin is not known */
    uint64_t time_ns; /* of the others, as is all below */
    struct frame_sums sums[PACE_COUNT];
    VECTOR(uint64_t) lengths_ns, gpu_times_ns; /* in order of size */
    uint32_t longest;                          /* an interval */
    bool is_presented;
    enum frame_timing timing; /* of its GPU times, or why there are none */
};

struct series_list {
    VECTOR(struct series) all; /* those with most time first */
    bool *is_kept;             /* by interval: it is a frame, and the filter leaves it */
};

void series_list_init(struct series_list *list, const struct profile *profile,
                      const struct filter *filter);
void series_list_deinit(struct series_list *list);

/* The least value that so many percent of some sorted ones, at least one, do not exceed. */
#define PERCENTILE(sorted, percent) ((sorted).items[((sorted).count * (percent)-1) / 100])

/* Why a presented series has no GPU time. */
const char *series_untimed_reason(const struct series *series);
