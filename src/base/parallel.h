/* Independent pieces of work, spread over the CPUs that this process may use. */
#pragma once

#include <stddef.h>

/* Calls `work` once for each index below `count`, starting them in order, and returns when all
 * are done. The calling thread is one of at most 16 that do the work. */
void parallel_for(size_t count, void (*work)(void *context, size_t index), void *context);

enum { STRETCH_SIZE = 1 << 17 };

/* Likewise for the indexes below `count` in stretches, which begin at multiples of that size. */
void parallel_stretches(size_t count, void (*work)(void *context, size_t first, size_t end),
                        void *context);

enum { PIPELINE_DEPTH = 4 };

/* Calls `prepare` for each index, and then `finish` on the calling thread, in order. An index is
 * prepared only after the one PIPELINE_DEPTH before it is finished, so the two can use the same
 * memory. */
void parallel_pipeline(size_t count, void (*prepare)(void *context, size_t index),
                       void (*finish)(void *context, size_t index), void *context);
