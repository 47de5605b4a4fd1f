/* Where the busy threads were allowed to run and where they ran, and the faults of their pinning.
 */
#pragma once

#include "query/filter/filter.h"

/* A thread with at least a tenth of the busiest one's CPU time. Of a job, only those of ranks. */
struct seat {
    uint32_t thread, rank;
    uint32_t host;    /* its name, or 0 where there is only one */
    uint32_t allowed; /* the text of the CPUs that it had longest; 0 if they were never seen */
    uint64_t time_ns;
    uint64_t migration_count; /* between one sample and the next */
    const char *cpus, *nodes; /* that it ran on; each is NULL if that is not known */
    bool is_pinned;           /* to fewer CPUs than its host has */
    bool changes_node;        /* for a good part of its time */
};

enum pinning_fault {
    PINNING_SOUND,
    PINNING_OVERSUBSCRIBED, /* more threads work at once than the host has CPUs */
    PINNING_SIBLINGS,       /* threads are kept to fewer cores than they could have */
    PINNING_STACKED,        /* or to fewer CPUs */
};

struct placement {
    struct seat *seats; /* by host, rank and thread */
    size_t seat_count;
    bool has_siblings; /* some core has several CPUs */

    /* The worst fault, and the threads that have it. */
    enum pinning_fault fault;
    uint32_t host, thread_count, rank_count;
    const char *ranks, *cpus;
    uint32_t cpu_count, core_count, host_cpu_count, host_core_count;
    uint32_t alike_count; /* of other sets of CPUs, on any host, with that fault */
};

void placement_find(const struct profile *profile, const struct filter *filter, struct arena *arena,
                    struct placement *out);
