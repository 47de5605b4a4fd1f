/* The loads and stores of a `perf mem` recording. Their objects are static data where the binary is
 * at hand, and otherwise the mappings that perf noted. */
#pragma once

#include "collect/perf/record.h"
#include "import/perf/header.h"

/* Zeroed but for its first two members, it is ready. */
struct perf_accesses {
    const struct perf_header *header;
    struct modules *modules;
    uint64_t count;

    /* Private. */
    struct map spaces;       /* by pid, a range table whose values are ids in `names` */
    struct interner names;   /* of mappings */
    struct interner objects; /* ids are those in the trace */
    struct map last_times;   /* by thread */
};

void perf_accesses_deinit(struct perf_accesses *accesses);

void perf_accesses_map(struct perf_accesses *accesses, pid_t pid, const struct mapping *mapping);
void perf_accesses_fork(struct perf_accesses *accesses, pid_t parent_pid, pid_t pid);
/* At an exec, or the end of the process. */
void perf_accesses_forget(struct perf_accesses *accesses, pid_t pid);

/* Takes any sample, and writes those of a load or a store. */
void perf_accesses_add(struct perf_accesses *accesses, const struct perf_event_attr *attr,
                       const struct perf_record *record, const struct thread *thread,
                       uint32_t stack);
