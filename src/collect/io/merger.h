/* Merges I/O calls that are alike and close in time, and writes them as operations. */
#pragma once

#include "collect/recorder.h"

/* Starts zeroed but for the recorder. */
struct io_merger {
    struct recorder *recorder;

    /* Private. */
    struct map indexes; /* by the hash of what makes calls alike; plus 1 */
    VECTOR(struct merged_calls {
        uint64_t first_ns;
        struct record_operation sum;
    }) held;
};

void io_merger_deinit(struct io_merger *merger);

/* One call. Its `time_ns` is a clock reading, and a thread's come in order. */
void io_merger_add(struct io_merger *merger, struct record_operation call);

void io_merger_flush(struct io_merger *merger);
