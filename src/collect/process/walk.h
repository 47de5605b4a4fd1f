/* Answers what the unwinder asks in one walk of a snapshot: which code lies at an address of the
 * process, what the stack held, and how its guests step out of their frames. */
#pragma once

#include "collect/process/walker.h"

enum { WALK_CACHE_BYTES = 2 << 20, WALK_FRAME_LIMIT = 1 << 16 };

struct walk {
    const struct modules *modules;
    const struct process *process;
    const struct snapshot *snapshot;
    uint64_t clock_ns;
    /* It changes nothing, and so may run beside others. It gives up at code that is not plain. */
    bool only_reads;

    /* What it came across. */
    size_t reach; /* how much of the snapshot's stack was needed */
    bool met_unknown_code, ran_off_copy, gave_up;
};

struct unwind_target walk_target(struct walk *walk);

/* NULL if the process has no code there. `offset` is then left as it is. */
static inline struct module *walk_locate(const struct modules *modules,
                                         const struct process *process, uint64_t address,
                                         uint64_t *offset) {
    const struct range *range = range_table_find(&process->code, address);
    if (!range)
        return NULL;
    *offset = address - range->begin + range->offset;
    return modules->all.items[range->value];
}

/* Whether a guest is to be asked about this code of an ELF file. */
bool walk_is_claimed(const struct process *process, const struct module *module, uint64_t address);

/* To the unwinder, each walk begins at an interrupted frame. */
void walk_restore_call(const struct snapshot *snapshot, struct unwind_place *place);

/* In a complete stack that has other start frames than the process remembers, the place of the
 * frame that calls `main`. Otherwise 0. */
size_t walk_find_new_start(const struct walk *walk, const uint64_t *addresses, size_t count);
