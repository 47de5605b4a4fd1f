/* Merges the records of all rings by time, a round at a time, and has each handled where it lies.
 */
#pragma once

#include "collect/perf/events.h"
#include "collect/perf/scouting.h"

struct merged_record {
    struct perf_stream *owner;        /* of the ring */
    const struct perf_stream *writer; /* it differs where a ring is shared */
    struct bytes bytes;
    struct perf_record record;
};

struct merge_listener {
    void *context;
    void (*on_record)(void *context, const struct merged_record *merged);
    /* Records that would have followed it in its ring may be missing, up to that time. */
    void (*on_hole)(void *context, const struct merged_record *last, uint64_t end_ns);
};

struct merge_turn {
    uint64_t clock_ns;
    struct merged_record *front;
};

struct perf_merge {
    struct scouting *scouting;

    /* Private. */
    struct perf_events *events;
    struct merge_listener listener;
    VECTOR(struct merged_record) fronts; /* the oldest of each ring */
    VECTOR(struct merge_turn) heap;      /* of those that are due, earliest first */
};

void perf_merge_init(struct perf_merge *merge, struct session *session, struct perf_events *events,
                     struct merge_listener listener);
void perf_merge_deinit(struct perf_merge *merge);

/* A sample can depend on a mapping that was reported on another CPU. That report is visible by now
 * if the sample is older than a horizon that was read first. */
void perf_merge_round(struct perf_merge *merge, uint64_t horizon_ns);
