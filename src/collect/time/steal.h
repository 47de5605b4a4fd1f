/* Time in which the hypervisor ran something else on our CPUs. A thread seems to run through it,
 * but it is not CPU time. The kernel counts it for each CPU, only to a hundredth of a second, so
 * the count cannot place a stall: it can confirm one that is suspected. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct cpu_steal {
    uint64_t total_ns, total_at_forget_ns;
    int64_t unclaimed_ns;
};

/* Starts zeroed. */
struct steal {
    VECTOR(struct cpu_steal) cpus;
    uint64_t read_ns;
};

void steal_deinit(struct steal *steal);

/* Drops what has stayed unclaimed since the call before. Call it first, and then regularly. */
void steal_forget_old(struct steal *steal);

/* How much of a suspected stall that ended at `clock_ns` the kernel confirms. */
uint64_t steal_claim(struct steal *steal, uint32_t cpu, uint64_t suspected_ns, uint64_t clock_ns);
