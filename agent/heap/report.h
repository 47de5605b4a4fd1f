/* Keeps the counters, and tells the collector of the blocks that are sampled. */
#pragma once

#include "allocator/allocator.h"
#include "wire/heap.h"

/* NULL if the heap is not followed, or no longer. */
static inline struct heap_counters *report_counters(void) {
    return atomic_load_explicit(&hook_is_active, memory_order_relaxed) ? channel_counters() : NULL;
}

/* Counts a block, or a mapping if `key` is odd. Whether the collector was told of it. */
bool report_allocation(struct heap_counters *counters, uint64_t key, uint64_t size,
                       struct hook_caller caller);

/* `key` is 0 if it was not. */
void report_free(struct heap_counters *counters, uint64_t key, uint64_t size,
                 uint64_t latest_birth);

/* At load, and in a forked child. */
void mappings_restart(void);
