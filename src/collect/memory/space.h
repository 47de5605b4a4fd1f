/* Tells what an address lay in at the time of a sample, and writes the accesses with their objects.
 *
 * An access is held for some tens of milliseconds, until the allocations up to its time are known.
 * What cannot be told for sure is left unnamed. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

struct space_access {
    /* With a clock reading for its time. The space fills in `object`, `offset` and `size`. */
    struct record_access record;
    uint64_t stack_pointer; /* of the thread at that time, or 0: it shows whose a stack is */
    bool is_thread_local;   /* the address counts from the thread pointer, which is not known */

    uint32_t stack; /* of the sample, or 0 */
    uint64_t pc;    /* of the instruction that made the access; only for the listeners */

    /* Filled in by the space. */
    pid_t pid;
    uint32_t process;
    enum memory_kind kind;
};

/* Hears of each access as it is written, still with a clock reading. Those of one process come in
 * order of time, unless they were handed in late. */
struct space_listener {
    void *context;
    void (*resolved)(void *context, const struct space_access *access);
};

struct space;

/* Preloads the allocator hooks where it can, and else says that heap objects are not named. */
struct space *space_new(struct session *session, const struct collect_options *options,
                        struct target *target);

/* Its owner passes on all five calls to this source, whose `free` frees the space. It is drained
 * and stopped after those that add accesses; a listener may be called until then. */
struct source *space_source(struct space *space);

void space_listen(struct space *space, struct space_listener listener);

/* To be called in the round in which the sample is read. It leaves out the accesses of a pause, and
 * those that the hooks make themselves. */
void space_add_access(struct space *space, struct process *process, struct space_access access);
