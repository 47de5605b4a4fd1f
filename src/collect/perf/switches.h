/* Tells the waits what the kernel's records show of who is on a CPU. */
#pragma once

#include "collect/perf/record.h"
#include "collect/unhooked/departures.h"
#include "collect/waits/waits.h"

struct perf_switches {
    struct waits *waits;
    struct departures *departures; /* owned; NULL without privilege */
    bool reads_clocks;             /* of busy processes, to find what their switches cost */

    /* Private. */
    struct map counts; /* by pid: a thread, and the switches since `read_ns` */
    uint64_t read_ns;
};

void perf_switches_deinit(struct perf_switches *switches);

/* Any record but a sample or an exit, which `thread` wrote. */
void perf_switches_add(struct perf_switches *switches, uint32_t cpu,
                       const struct perf_record *record, const struct thread *thread);

/* Call it after each round of records. */
void perf_switches_read_clocks(struct perf_switches *switches);
