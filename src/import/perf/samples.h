/* The samples of a recording, without their stack copies. They are held until its end, because only
 * then is it known which events have any, and what they weigh in CPU time. */
#pragma once

#include "collect/perf/record.h"
#include "import/import.h"
#include "import/perf/cpu_time.h"

enum { PERF_SAMPLE_LIMIT = 1 << 27 };

struct perf_samples {
    const struct perf_header *header;

    /* Private. */
    VECTOR(struct held_sample) held;
    VECTOR(struct event_tally) tallies; /* by event */
    struct interner counter_keys;
    VECTOR(struct counter_state) counters; /* by the id of a key */
    uint64_t idle_count;
    uint64_t overflow_count, final_lost_count; /* two accounts of the same losses */
};

void perf_samples_deinit(struct perf_samples *samples);

void perf_samples_add(struct perf_samples *samples, const struct recorded_event *event,
                      uint64_t counter_id, const struct perf_record *record, uint32_t thread,
                      uint32_t stack);

/* Takes in PERF_RECORD_LOST or PERF_RECORD_LOST_SAMPLES. */
void perf_samples_add_loss(struct perf_samples *samples, const struct perf_record *record);

/* Writes the events, the samples, and notices of what their numbers mean. */
struct error *perf_samples_write(struct perf_samples *samples, struct import *import) MUST_USE;
