/* Walks a sample before its turn, and finds how much of its stack is interned already.
 *
 * A scout changes nothing that it shares, so any number may work at once while nothing else does.
 * It leaves alone every sample whose walk would teach the collector something, or need a runtime.
 * The walker checks that the process is still as the scout saw it, and so gives the very stack, and
 * the very ids, that it would have given alone. */
#pragma once

#include "collect/process/walker.h"

/* Starts zeroed. */
struct scout {
    struct unwind_cache cache;
    uint64_t *addresses;
};

void scout_deinit(struct scout *scout);

/* False if the walker must do it all. The result's addresses last until the scout's next walk. */
bool scout_walk(struct scout *scout, const struct walker *walker, const struct process *process,
                const struct snapshot *snapshot, struct scouted_walk *out);
