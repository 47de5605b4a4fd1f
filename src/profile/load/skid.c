/* A timer's interrupt waits for the running instruction to finish, and so shows the address of the
 * next. Samples are moved back as the result is loaded, so that every report agrees on their
 * address, line and inlined frames. A caller's frame lies inside its call already. */
#include "base/memory.h"
#include "profile/load/load.h"

/* Other software events, such as page faults, give the exact address. Counters overshoot by more
 * than one instruction, or not at all. */
static bool is_timer(const struct profile *profile, const struct profile_event *event) {
    const char *name = profile_string(profile, event->name);
    return strstr(name, "cpu-clock") || strstr(name, "cpu-timer") || strstr(name, "task-clock");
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
    AUTO(free) uint32_t *moved_stacks = NEW_ARRAY(uint32_t, profile->stacks.count);
    AUTO(free) uint32_t *moved_locations = NEW_ARRAY(uint32_t, loader->causes.count);
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint32_t *id = &profile->samples.ids[DIMENSION_STACK][i];
        struct profile_stack stack = profile->stacks.items[*id];
        if (!skids[profile->samples.ids[DIMENSION_EVENT][i]] ||
            stack.location >= loader->causes.count || !loader->causes.items[stack.location].scope)
            continue;
        if (!moved_locations[stack.location]) {
            moved_locations[stack.location] = profile->locations.count;
            vector_push(&profile->locations, loader->causes.items[stack.location]);
        }
        if (!moved_stacks[*id]) {
            moved_stacks[*id] = profile->stacks.count;
            vector_push(&profile->stacks,
                        (struct profile_stack){stack.parent, moved_locations[stack.location]});
        }
        *id = moved_stacks[*id];
        profile->has_moved_samples = true;
    }
}
