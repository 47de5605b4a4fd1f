/* How much memory the rings of perf events may lock, where the ranks of a job share a host too. */
#pragma once

#include "base/cleanup.h"
#include "base/cpu_list.h"

enum { LARGEST_RING = 8 << 20, SMALLEST_RING = 16 << 10 };

struct ring_budget {
    size_t ring_size; /* the largest to try for on a CPU */
    /* A rank that is bound to some CPUs seldom leaves them, and has smaller rings on the others. */
    cpu_list home;
    size_t away_divisor;
};

/* `sharers` is how many collectors run on this host; 0 counts as 1. */
struct ring_budget ring_budget_make(size_t cpu_count, size_t sharers);
void ring_budget_deinit(struct ring_budget *budget);
DEFINE_AUTO_DEINIT(ring_budget)

/* The size for that CPU, if those at home have `size`. */
size_t ring_budget_scale(const struct ring_budget *budget, uint32_t cpu, size_t size);
