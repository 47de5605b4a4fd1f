/* Counts calls with uprobes. One lies in a file, so every process of the machine that runs the
 * instruction hits it. Each hit is reported with its thread, and the profiled ones are kept. */
#pragma once

#include "collect/perf/ring.h"
#include "collect/source.h"

/* Zeroed, it has no probes. */
struct uprobes {
    uint64_t hit_count; /* in profiled threads */
    bool has_lost_hits;

    /* Private. */
    VECTOR(struct perf_ring) rings; /* one for each CPU, which its first event owns */
    VECTOR(int) fds;
    struct map counted_ids; /* by the id of an event */
};

void uprobes_deinit(struct uprobes *uprobes);

/* Its hits are recorded under `counted_id`. `pid` has the module mapped. */
struct error *uprobes_add(struct uprobes *uprobes, struct session *session,
                          const struct module *module, pid_t pid, uint64_t offset,
                          uint32_t counted_id) MUST_USE;

/* Records the hits up to a time before which all threads are known. */
void uprobes_drain(struct uprobes *uprobes, struct session *session, uint64_t horizon_ns);
