/* Follows the Java threads of one process, and gives each its whole name. */
#pragma once

#include "collect/cadence.h"
#include "collect/process/tasks.h"
#include "runtime/jvm/threads.h"

struct java_thread {
    uint64_t address;
    uint32_t id; /* in the trace; 0 until it is known */
    struct jvm_waiter waiter;

    /* Private. Hashes of what was last given and last read, and of the kernel's name then. */
    uint64_t given, seen, kernels;
};

/* Starts zeroed. */
struct java_threads {
    VECTOR(uint64_t) addresses;
    uint64_t *scratch; /* room for the longest list */
    struct map by_address;
    struct map ids; /* by the tid that the JVM knows */
    uint32_t last_id;
    struct cadence round;
};

void java_threads_deinit(struct java_threads *all);

/* Looks at new threads, and now and then, or if it `is_last`, at all. */
void java_threads_update(struct java_threads *all, struct jvm jvm, struct tasks *tasks,
                         const struct process *process, bool is_last);

/* NULL if it is no Java thread, or too new. */
struct java_thread *java_threads_find(const struct java_threads *all, uint32_t id);
