#include "profile/critical/displacement.h"

#include "base/clock.h"
#include "base/memory.h"
#include "profile/moments.h"

/* From one thread's switch out to the next one's switch in. */
#define SWITCH_NS (50 * NS_PER_US)

struct own_waits {
    size_t first, count, near;
};

static uint64_t begin_of(const struct record_wait *wait) {
    return wait->end_ns - wait->duration_ns;
}

/* The preemption of the waker that began as the woken thread ran again, or NULL. */
static const struct record_wait *find_preemption(const struct profile *profile,
                                                 struct own_waits *waker,
                                                 const struct record_wait *woken) {
    const struct record_wait *own = profile->waits.items + waker->first;
    waker->near = moments_before(own, sizeof *own, waker->count, waker->near, woken->end_ns + 1);
    if (waker->near == waker->count)
        return NULL;
    const struct record_wait *wait = &own[waker->near];
    bool is_at_once = begin_of(wait) <= woken->end_ns && woken->end_ns - begin_of(wait) < SWITCH_NS;
    return wait->state == WAIT_PREEMPTED && !wait->span_ns && is_at_once ? wait : NULL;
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
    AUTO(free) struct own_waits *of_thread = NEW_ARRAY(struct own_waits, profile->threads.count);
    for (size_t i = profile->waits.count; i-- > 0;) {
        of_thread[waits[i].thread].first = i;
        of_thread[waits[i].thread].count++;
    }
    struct map found = {0};
    vector_each (woken, &profile->waits) {
        if (woken->state != WAIT_BLOCKED || !woken->blocker_thread || woken->span_ns)
            continue;
        const struct record_wait *preemption =
            find_preemption(profile, &of_thread[woken->blocker_thread], woken);
        const struct record_wait *next =
            preemption ? find_next(profile, woken, preemption->end_ns) : NULL;
        if (next)
            map_put(&found, preemption - waits + 1, next - waits + 1);
    }
    return found;
}
