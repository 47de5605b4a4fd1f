/* The frames that one location stands for: its function, the calls inlined into it, and loops. */
#include "query/stack/paths.h"

static uint32_t parent_of(const struct profile *profile, uint32_t scope) {
    return profile->scopes.items[scope].parent;
}

/* Whether `outer` is `scope` or was inlined on the way to it. */
static bool encloses(const struct profile *profile, uint32_t outer, uint32_t scope) {
    while (scope > outer)
        scope = parent_of(profile, scope);
    return scope == outer;
}

/* Adds `frame` in `scope` and the calls that lead to it, innermost first, up to those that the
 * loop around them has too. Only a function's outermost frame is shown if inlined ones are not. */
static void add_calls(struct paths *paths, const struct profile *profile, struct frame frame,
                      uint32_t scope, bool shows_inlines) {
    uint32_t loop_scope = profile->loops.items[frame.loop].scope;
    while (!frame.loop || (scope && !encloses(profile, scope, loop_scope))) {
        const struct profile_scope *entry = &profile->scopes.items[scope];
        frame.function = entry->function;
        frame.is_inlined = entry->parent != 0;
        if (shows_inlines || (!entry->parent && !frame.loop))
            vector_push(&paths->frames, frame);
        if (!entry->parent)
            break;
        frame.file = entry->call_file;
        frame.line = entry->call_line;
        scope = entry->parent;
    }
}

void paths_add_frames(struct paths *paths, const struct profile *profile, uint32_t location_id,
                      struct frame_choice choice) {
    const struct profile_location *location = &profile->locations.items[location_id];
    size_t first = paths->frames.count;
    struct frame frame = {0, location_id, location->file, location->line,
                          choice.loop_mode == LOOP_MODE_FUNCTION_ONLY ? 0 : location->loop};
    for (uint32_t scope = location->scope;;) {
        if (choice.loop_mode != LOOP_MODE_LOOP_ONLY)
            add_calls(paths, profile, frame, scope, choice.shows_inlines);
        if (!frame.loop)
            break;
        const struct profile_loop *loop = &profile->loops.items[frame.loop];
        scope = loop->scope;
        frame.function =
            choice.has_loop_column ? profile->scopes.items[scope].function : loop->function;
        vector_push(&paths->frames, frame);
        frame.file = profile->functions.items[loop->function].file;
        frame.line = profile->functions.items[loop->function].line;
        frame.loop = loop->parent;
    }
    for (size_t last = paths->frames.count; first + 1 < last; first++) {
        frame = paths->frames.items[--last];
        paths->frames.items[last] = paths->frames.items[first];
        paths->frames.items[first] = frame;
    }
}
