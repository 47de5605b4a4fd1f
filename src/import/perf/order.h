/* Puts records into the order of their times. perf empties each CPU's ring in turn, so a sample may
 * be stored before the mapping that it needs. It marks the end of each such round, and no record is
 * older than the newest of the round before the last. Some files have no marks.
 *
 * Records that wait take a bounded amount of memory. The rest are read again from the input, or
 * from a scratch file if the input does not have them as they are. */
#pragma once

#include "base/vector.h"
#include "import/perf/stream.h"

struct record_order {
    const struct input *input;
    const char *scratch_folder;
    void (*handle)(void *context, struct bytes record);
    void *context;

    /* Private. */
    VECTOR(struct waiting_record) waiting;
    uint64_t arrival_count, newest_ns, settled_ns;
    size_t held_bytes;
    int scratch_fd; /* 0 until it is needed */
    uint64_t scratch_size, scratch_count;
    struct buffer reread;
};

void record_order_deinit(struct record_order *order);

/* `offset` is as the stream gave it. */
struct error *record_order_add(struct record_order *order, struct bytes record, uint64_t offset,
                               uint64_t clock_ns) MUST_USE;
struct error *record_order_end_round(struct record_order *order) MUST_USE;
struct error *record_order_finish(struct record_order *order) MUST_USE;
