#include "query/group/place.h"

#define PLACE_OF(table, id)                                                                        \
    source_place_at(profile, profile->table.items[id].file, profile->table.items[id].line)

/* Assembly has lines, but none for where its functions begin. */
static struct source_place place_of_frame(const struct profile *profile, const struct frame *frame,
                                          bool wants_function) {
    struct source_place start = PLACE_OF(functions, frame->function);
    return wants_function && start.path ? start
                                        : source_place_at(profile, frame->file, frame->line);
}

static struct source_place place_of_blocker(const struct subject *subject, bool wants_function) {
    uint32_t stack = subject->ids[DIMENSION_BLOCKER];
    if (!stack)
        return (struct source_place){0};
    const struct frame *frame = paths_blamed_frame(subject->paths, subject->profile, stack);
    return place_of_frame(subject->profile, frame, wants_function);
}

static const struct profile_access *access_of(const struct subject *subject) {
    return &subject->profile->memory.accesses.items[subject->ids[DIMENSION_ACCESS]];
}

struct source_place place_of_subject(const struct subject *subject, enum place_kind kind) {
    const struct profile *profile = subject->profile;
    switch (kind) {
    case PLACE_NONE:
        break;
    case PLACE_FILE:
        return source_place_at(profile, subject->frame->file, 1);
    case PLACE_FUNCTION:
    case PLACE_LINE:
        return place_of_frame(profile, subject->frame, kind == PLACE_FUNCTION);
    case PLACE_LOOP:
        return PLACE_OF(functions, profile->loops.items[subject->frame->loop].function);
    case PLACE_BLOCKER:
    case PLACE_BLOCKER_LINE:
        return place_of_blocker(subject, kind == PLACE_BLOCKER);
    case PLACE_REGION:
        return PLACE_OF(timed.regions,
                        interval_part(&profile->timed, subject->ids[DIMENSION_REGION])->region);
    case PLACE_SYNC_OBJECT:
        return PLACE_OF(sync_objects, subject->ids[DIMENSION_SYNC_OBJECT]);
    case PLACE_MEMORY_OBJECT:
        return PLACE_OF(memory.objects, access_of(subject)->datum.object);
    case PLACE_ACCESS:
        return PLACE_OF(memory.sites, access_of(subject)->site);
    }
    return (struct source_place){0};
}
