#include "profile/critical/displacement.h"

#include "base/clock.h"
#include "base/memory.h"
#include "profile/moments.h"

/* From one thread's switch out to the next one's switch in. */
#define SWITCH_NS (50 * NS_PER_US)

/* Of one thread. */
struct preemptions {
    VECTOR(struct moment) begins;
    size_t near; /* where the last search ended */
};

static uint64_t begin_of(const struct record_wait *wait) {
    return wait->end_ns - wait->duration_ns;
}

/* The index, plus 1, of the waker's preemption that began as the woken thread ran again; or 0. */
static size_t find_preemption(struct preemptions *waker, const struct record_wait *woken) {
    const struct moment *begins = waker->begins.items;
    waker->near =
        moments_before(begins, sizeof *begins, waker->begins.count, waker->near, woken->end_ns + 1);
    bool is_at_once =
        waker->near > 0 && woken->end_ns - begins[waker->near - 1].time_ns < SWITCH_NS;
    return is_at_once ? begins[waker->near - 1].index + 1 : 0;
}

/* The first time that its thread blocked after that wait and before `end_ns`, or NULL. */
static const struct record_wait *find_next(const struct profile *profile,
                                           const struct record_wait *woken, uint64_t end_ns) {
    for (const struct record_wait *wait = woken + 1; wait <= vector_last(&profile->waits); wait++) {
        if (wait->thread != woken->thread || begin_of(wait) > end_ns)
            break;
        if (wait->state == WAIT_BLOCKED)
            return wait->span_ns || begin_of(wait) < woken->end_ns ? NULL : wait;
    }
    return NULL;
}

struct map displacements_find(const struct profile *profile) {
    const struct record_wait *waits = profile->waits.items;
    AUTO(free) struct preemptions *of_thread =
        NEW_ARRAY(struct preemptions, profile->threads.count);
    for (size_t i = 0; i < profile->waits.count; i++)
        if (waits[i].state == WAIT_PREEMPTED && !waits[i].span_ns)
            vector_push(&of_thread[waits[i].thread].begins,
                        (struct moment){begin_of(&waits[i]), i});
    struct map found = {0};
    vector_each (woken, &profile->waits) {
        if (woken->state != WAIT_BLOCKED || !woken->blocker_thread || woken->span_ns)
            continue;
        size_t preemption = find_preemption(&of_thread[woken->blocker_thread], woken);
        const struct record_wait *next =
            preemption ? find_next(profile, woken, waits[preemption - 1].end_ns) : NULL;
        if (next)
            map_put(&found, preemption, next - waits + 1);
    }
    for (size_t i = 0; i < profile->threads.count; i++)
        vector_deinit(&of_thread[i].begins);
    return found;
}
