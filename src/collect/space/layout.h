/* The mappings of each process as /proc lists them, and which of them are threads' stacks.
 *
 * The list is read soon after a sample and not at it. So a mapping counts only if the list before
 * does not contradict it. */
#pragma once

#include "collect/process/tasks.h"
#include "collect/space/place.h"

struct layouts {
    struct tasks *tasks;
    struct interner *names;

    /* Private. */
    struct map by_process; /* id */
    uint64_t rested_ns;    /* until when reading again would cost more than its share */
};

void layouts_deinit(struct layouts *layouts);

/* A thread was sampled. Also tells `tasks` of any code that it lacks. False if the list is still
 * from before that time, as reading it again would take too much of ours. */
bool layouts_observe(struct layouts *layouts, struct process *process, uint32_t thread,
                     uint64_t stack_pointer, uint64_t clock_ns);

/* For the sample last observed. The kind is MEMORY_STACK, MEMORY_MAPPING or MEMORY_UNKNOWN. */
struct place layouts_find(const struct layouts *layouts, const struct process *process,
                          uint64_t address, uint64_t clock_ns);

void layouts_forget_ended(struct layouts *layouts);
