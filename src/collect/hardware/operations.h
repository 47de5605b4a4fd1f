/* Faults and precise accesses on their way to the trace. They are held as samples are, because news
 * of a pause may come late. Their times are clock readings. */
#pragma once

#include "collect/memory/space.h"
#include "collect/perf/tap.h"

struct operations {
    struct session *session;
    struct space *space;
    VECTOR(struct record_operation) held;
};

void operations_deinit(struct operations *operations);

/* `access` needs only what the sample does not say: its flags, level and latency. */
void operations_add_sample(struct operations *operations, enum operation_kind kind, uint64_t count,
                           const struct tapped_sample *sample, struct record_access access);

/* For those of which nothing is known but their number. */
void operations_add_marker(struct operations *operations, enum operation_kind kind, uint64_t count,
                           enum marker marker, uint64_t clock_ns);

/* Writes those up to that time, but for those of a pause. Returns the sum of their counts. */
uint64_t operations_seal(struct operations *operations, uint64_t clock_ns);
