/* A timer's interrupt waits for the running instruction to finish, and so shows the address of the
 * next. Samples are moved back as the result is loaded, so that every report agrees on their
 * address, line and inlined frames. A caller's frame lies inside its call already. */
#include "base/memory.h"
#include "base/parallel.h"
#include "profile/load/load.h"

#include <stdatomic.h>

/* Other software events, such as page faults, give the exact address. Counters overshoot by more
 * than one instruction, or not at all. */
static bool is_timer(const struct profile *profile, const struct profile_event *event) {
    const char *name = profile_string(profile, event->name);
    return strstr(name, "cpu-clock") || strstr(name, "cpu-timer") || strstr(name, "task-clock");
}

struct mover {
    struct profile_samples *samples;
    bool *skids;             /* by event */
    _Atomic bool *is_wanted; /* by stack: some sample that skids has it */
    uint32_t *moved;         /* by stack, where those go */
};

static void find_wanted(void *context, size_t first, size_t end) {
    const struct mover mover = *(const struct mover *)context;
    const struct packed stacks = mover.samples->ids[DIMENSION_STACK];
    const struct packed events = mover.samples->ids[DIMENSION_EVENT];
    for (size_t i = first; i < end; i++) {
        _Atomic bool *is_wanted = &mover.is_wanted[packed_get(&stacks, i)];
        if (mover.skids[packed_get(&events, i)] > atomic_load(is_wanted))
            atomic_store_explicit(is_wanted, true, memory_order_relaxed);
    }
}

static void add_moved_stacks(struct loader *loader, const struct mover *mover) {
    struct profile *profile = loader->profile;
    AUTO(free) uint32_t *moved_locations = NEW_ARRAY(uint32_t, loader->causes.count);
    for (size_t id = 0, count = profile->stacks.count; id < count; id++) {
        struct profile_stack stack = profile->stacks.items[id];
        mover->moved[id] = id;
        if (!mover->is_wanted[id] || stack.location >= loader->causes.count)
            continue;
        uint32_t *location = &moved_locations[stack.location];
        if (!*location && loader->causes.items[stack.location].scope) {
            *location = profile->locations.count;
            vector_push(&profile->locations, loader->causes.items[stack.location]);
        }
        if (!*location)
            continue;
        mover->moved[id] = profile->stacks.count;
        vector_push(&profile->stacks, (struct profile_stack){stack.parent, *location});
        profile->has_moved_samples = true;
    }
}

static void move_samples(void *context, size_t first, size_t end) {
    enum { PIECE_SIZE = 1024 };
    const struct mover mover = *(const struct mover *)context;
    struct packed *column = &mover.samples->ids[DIMENSION_STACK];
    const struct packed old = *column, events = mover.samples->ids[DIMENSION_EVENT];
    for (; first < end; first += PIECE_SIZE) {
        uint64_t stacks[PIECE_SIZE];
        size_t count = MIN(end - first, PIECE_SIZE);
        for (size_t i = 0; i < count; i++) {
            uint32_t stack = packed_get(&old, first + i), moved = mover.moved[stack];
            stacks[i] = mover.skids[packed_get(&events, first + i)] ? moved : stack;
        }
        packed_write(column, first, count, stacks);
    }
}

void loader_undo_skid(struct loader *loader) {
    struct profile *profile = loader->profile;
    if (loader->causes.count == 0)
        return;
    AUTO(free) bool *skids = NEW_ARRAY(bool, profile->events.count);
    skids[0] = true; /* time without a sample of its own may repeat the stack of any other */
    for (size_t event = 1; event < profile->events.count; event++) {
        skids[event] = is_timer(profile, &profile->events.items[event]);
        skids[0] &= skids[event] || profile->events.items[event].flags & EVENT_IS_COUNTER;
    }
    AUTO(free) _Atomic bool *is_wanted = NEW_ARRAY(_Atomic bool, profile->stacks.count);
    AUTO(free) uint32_t *moved = NEW_ARRAY(uint32_t, profile->stacks.count);
    struct mover mover = {&profile->samples, skids, is_wanted, moved};
    parallel_stretches(profile->samples.count, find_wanted, &mover);
    add_moved_stacks(loader, &mover);
    packed_admit(&profile->samples.ids[DIMENSION_STACK], profile->stacks.count);
    parallel_stretches(profile->samples.count, move_samples, &mover);
}
