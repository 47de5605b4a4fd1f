/* Finds the module whose static or thread-local data an address lies in. */
#pragma once

#include "collect/process/tasks.h"

/* NULL if none of its segments holds the address. That includes .bss, and constants among code. */
struct module *statics_find(const struct modules *modules, const struct process *process,
                            uint64_t address, uint64_t *link_address);

/* `distance` counts from the thread pointer, and `offset` within the module's thread-local segment.
 * NULL unless that is the program's own: where a library's lies is for the loader to choose. */
struct module *statics_find_thread_local(const struct modules *modules,
                                         const struct process *process, int64_t distance,
                                         uint64_t *offset);
