/* Gives ids to the things that threads wait for.
 *
 * A program may make objects without end, so beyond a limit those that are not static data share
 * the id of the others of their kind that were first met at the same stack. A handle is such an id
 * with a few bits of the address above it, so that a release of one is not taken for another's. */
#pragma once

#include "collect/process/tasks.h"

enum { SYNC_OBJECTS_APART = 4096, SYNC_OBJECT_ID_BITS = 24 };

struct sync_objects {
    struct tasks *tasks;

    /* Private. */
    struct interner keys;
    VECTOR(uint32_t) ids_by_key; /* 0 once the object is gone */
    VECTOR(uint8_t) kinds;       /* by id, from 1 */
    size_t apart_count, static_count;
    struct buffer key;
};

void sync_objects_deinit(struct sync_objects *objects);

/* As in waits.h. */
uint32_t sync_objects_define(struct sync_objects *objects, struct record_sync_object object);
uint32_t sync_objects_find(struct sync_objects *objects, const struct process *process,
                           struct record_sync_object object);
void sync_objects_forget(struct sync_objects *objects, const struct process *process,
                         uint64_t address);

static inline uint32_t sync_object_id(uint32_t handle) {
    return handle & ((1U << SYNC_OBJECT_ID_BITS) - 1);
}

static inline enum sync_kind sync_objects_kind(const struct sync_objects *objects,
                                               uint32_t handle) {
    return handle ? objects->kinds.items[sync_object_id(handle) - 1] : SYNC_KERNEL;
}

/* Whether threads have it in turn, and keep the others waiting meanwhile. */
static inline bool sync_kind_is_held(enum sync_kind kind) {
    return kind == SYNC_USER || kind == SYNC_MUTEX || kind == SYNC_RWLOCK ||
           kind == SYNC_SPIN_LOCK || kind == SYNC_ONCE || kind == SYNC_OPENMP_LOCK ||
           kind == SYNC_GIL;
}

/* Whether CPU time in a call that waits for it is no more than waiting. */
static inline bool sync_kind_spins(enum sync_kind kind) {
    return sync_kind_is_held(kind) || kind == SYNC_BARRIER || kind == SYNC_OPENMP_BARRIER ||
           kind == SYNC_OPENMP_IDLE;
}
