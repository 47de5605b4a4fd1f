/* Merges calls that are alike and close in time, and writes them as operations. */
#pragma once

#include "collect/recorder.h"

/* Starts zeroed but for the recorder. */
struct merger {
    struct recorder *recorder;

    /* Private. */
    struct map indexes; /* by the hash of what makes calls alike; plus 1 */
    VECTOR(struct merged_calls {
        uint64_t first_ns;
        struct record_operation sum;
    }) held;
};

void merger_deinit(struct merger *merger);

/* One call. Its `time_ns` is a clock reading. I/O is alike only if it took about as long. */
void merger_add(struct merger *merger, struct record_operation call);

void merger_flush(struct merger *merger);
