#include "profile/pauses.h"

#include "base/macros.h"
#include "profile/moments.h"

static int compare_pauses(const void *left, const void *right) {
    const struct profile_pause *a = left, *b = right;
    return COMPARE(a->begin_ns, b->begin_ns);
}

void pauses_order(pause_list *pauses, struct time_range recording) {
    vector_sort(pauses, compare_pauses);
    struct profile_pause last = {.end_ns = recording.begin_ns};
    size_t kept = 0;
    vector_each (pause, pauses) {
        uint64_t begin_ns = MAX(pause->begin_ns, last.end_ns);
        uint64_t end_ns = MIN(pause->end_ns, recording.end_ns);
        if (begin_ns < end_ns)
            pauses->items[kept++] = last =
                (struct profile_pause){end_ns, begin_ns, last.total_ns + (end_ns - begin_ns)};
    }
    pauses->count = kept;
}

static uint64_t paused_before_ns(const pause_list *pauses, uint64_t time_ns) {
    if (pauses->count == 0)
        return 0;
    struct profile_pause next =
        pauses->items[moments_before(pauses->items, sizeof next, pauses->count - 1, 0, time_ns)];
    return next.total_ns - (next.end_ns - MIN(MAX(time_ns, next.begin_ns), next.end_ns));
}

uint64_t pauses_leave_ns(const pause_list *pauses, uint64_t begin_ns, uint64_t end_ns) {
    if (begin_ns >= end_ns)
        return 0;
    return end_ns - begin_ns -
           (paused_before_ns(pauses, end_ns) - paused_before_ns(pauses, begin_ns));
}
