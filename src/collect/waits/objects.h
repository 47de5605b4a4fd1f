/* Gives ids to the things that threads wait for. */
#pragma once

#include "collect/process/tasks.h"

struct sync_objects {
    struct tasks *tasks;

    /* Private. */
    struct interner keys;
    VECTOR(uint32_t) ids_by_key;
    VECTOR(uint8_t) kinds; /* by id, from 1 */
};

void sync_objects_deinit(struct sync_objects *objects);

/* As `waits_define_object` and `waits_find_object`. */
uint32_t sync_objects_define(struct sync_objects *objects, struct record_sync_object object);
uint32_t sync_objects_find(struct sync_objects *objects, const struct process *process,
                           enum sync_kind kind, uint64_t address, const char *name, uint32_t stack);

static inline enum sync_kind sync_objects_kind(const struct sync_objects *objects, uint32_t id) {
    return id ? objects->kinds.items[id - 1] : SYNC_KERNEL;
}
