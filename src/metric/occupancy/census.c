#include "metric/occupancy/census.h"

#include "base/memory.h"
#include "trace/property.h"

/* The run is gone through twice: to find the slots, and then to count. */
struct taker {
    struct census *census;
    const struct profile *profile;
    const uint8_t *roles;
    bool has_switches; /* else only samples tell when a thread ran or spun */
    uint64_t slot_ns;  /* if all slots are of one length */
    /* By count and then slot, so that one count's fit in a cache: the change from the slot before.
     * NULL while the slots are being found. */
    double *changes;
};

struct stretch {
    uint64_t begin_ns, end_ns;
    double threads;
};

static size_t slot_at(const struct taker *taker, uint64_t time_ns) {
    const uint64_t *edges_ns = taker->census->edges_ns.items;
    size_t first = 0, end = taker->census->edges_ns.count - 1;
    if (taker->slot_ns)
        return MIN((time_ns - edges_ns[0]) / taker->slot_ns, end - 1);
    while (end - first > 1) {
        size_t middle = first + (end - first) / 2;
        *(edges_ns[middle] <= time_ns ? &first : &end) = middle;
    }
    return first;
}

/* Even if most of them were equal. Then the search for more of them can end. */
static bool has_too_many_edges(const struct census *census) {
    return census->edges_ns.count > 4 * CENSUS_SLOT_LIMIT;
}

static void change(struct taker *taker, enum count count, uint64_t time_ns, double threads) {
    struct census *census = taker->census;
    if (!taker->changes) {
        if (!has_too_many_edges(census))
            vector_push(&census->edges_ns, time_ns);
        return;
    }
    size_t slot = slot_at(taker, time_ns);
    const uint64_t *edges_ns = &census->edges_ns.items[slot];
    double before = (double)(time_ns - edges_ns[0]) / (double)(edges_ns[1] - edges_ns[0]);
    double *changes = &taker->changes[count * census->edges_ns.count + slot];
    changes[0] += threads * (1 - before);
    changes[1] += threads * before;
}

static void add(struct taker *taker, enum count count, struct stretch stretch) {
    uint64_t begin_ns = MAX(stretch.begin_ns, taker->profile->begin_ns);
    uint64_t end_ns = MIN(stretch.end_ns, taker->profile->elapsed_ns);
    if (begin_ns >= end_ns)
        return;
    change(taker, count, begin_ns, stretch.threads);
    change(taker, count, end_ns, -stretch.threads);
}

static struct stretch ending(uint64_t end_ns, uint64_t length_ns, double threads) {
    return (struct stretch){end_ns - MIN(length_ns, end_ns), end_ns, threads};
}

static void add_wait(struct taker *taker, const struct record_wait *wait) {
    uint64_t extent_ns = wait_extent_ns(wait);
    if (!wait->thread || wait->duration_ns == 0)
        return;
    double density = (double)wait->duration_ns / extent_ns;
    struct stretch whole = ending(wait->end_ns, extent_ns, density);
    enum wait_role role = taker->roles[wait->sync_object];
    taker->census->is_estimate |= density < 1;
    if (role == WAIT_FOR_TEAM)
        add(taker, COUNT_AT_BARRIER, whole);
    if (wait->state == WAIT_SPINNING) {
        if (taker->has_switches)
            add(taker, role == WAIT_FOR_HOLDER ? COUNT_LOCK_SPINNING : COUNT_OTHER_SPINNING, whole);
        return;
    }
    if (taker->has_switches)
        add(taker, COUNT_RUNNING, ending(wait->end_ns, extent_ns, -density));
    if (wait->state != WAIT_BLOCKED) {
        add(taker, wait->state == WAIT_PREEMPTED ? COUNT_PREEMPTED : COUNT_UNEXPLAINED, whole);
        if (wait->sync_object)
            add(taker, COUNT_HELD_UP, whole);
        if (role == WAIT_FOR_HOLDER)
            add(taker, COUNT_CONTENDING, whole);
        return;
    }
    if (role == WAIT_FOR_HOLDER || role == WAIT_FOR_END)
        add(taker, role == WAIT_FOR_END ? COUNT_JOINING : COUNT_CONTENDING, whole);
    struct stretch ready = wait->span_ns
                               ? ending(wait->end_ns, extent_ns, (double)wait->ready_ns / extent_ns)
                               : ending(wait->end_ns, wait->ready_ns, 1);
    add(taker, COUNT_WAKING, ready);
    if (role == WAIT_FOR_WORK)
        add(taker, COUNT_CALLED, ready);
}

/* A sample's weight led up to it, but a thread runs on one core at a time. Going back in time,
 * `busy` is the unbroken stretch that the thread's later samples have taken. */
static struct stretch place(struct stretch *busy, uint64_t time_ns, uint64_t weight_ns) {
    if (time_ns < busy->begin_ns || time_ns > busy->end_ns)
        *busy = ending(time_ns, 0, 1);
    struct stretch stretch = ending(busy->begin_ns, weight_ns, 1);
    busy->begin_ns = stretch.begin_ns;
    return stretch;
}

static void add_samples(struct taker *taker) {
    const struct profile *profile = taker->profile;
    const struct profile_samples *samples = profile_all_samples(profile);
    AUTO(free) struct stretch *busy = NEW_ARRAY(struct stretch, profile->threads.count);
    for (size_t i = samples->count; i-- > 0 && !has_too_many_edges(taker->census);) {
        uint32_t thread = sample_id(samples, i, DIMENSION_THREAD);
        enum activity activity = sample_id(samples, i, DIMENSION_ACTIVITY);
        uint64_t weight_ns = sample_weight_ns(samples, i);
        if (weight_ns == 0)
            continue;
        const struct profile_thread *owner = &profile->threads.items[thread];
        struct stretch stretch =
            thread_is_stand_in(owner)
                ? (struct stretch){owner->begin_ns, owner->end_ns,
                                   (double)weight_ns / (double)(owner->end_ns - owner->begin_ns)}
                : place(&busy[thread], sample_time_ns(samples, i), weight_ns);
        if (!taker->has_switches)
            add(taker, COUNT_RUNNING, stretch);
        if (activity == ACTIVITY_EFFECTIVE ||
            (taker->has_switches && sample_id(samples, i, DIMENSION_SYNC_OBJECT)))
            continue;
        add(taker,
            activity == ACTIVITY_SPIN_LOCK          ? COUNT_LOCK_SPINNING
            : activity < ACTIVITY_OVERHEAD_CREATION ? COUNT_OTHER_SPINNING
                                                    : COUNT_OVERHEAD,
            stretch);
    }
}

static void add_life(struct taker *taker, uint32_t id) {
    const struct profile *profile = taker->profile;
    const struct profile_thread *thread = &profile->threads.items[id];
    if (thread_is_stand_in(thread))
        return;
    add(taker, COUNT_ALIVE, (struct stretch){thread->begin_ns, thread->end_ns, 1});
    if (!taker->has_switches)
        return;
    add(taker, COUNT_RUNNING, (struct stretch){thread->begin_ns, thread->end_ns, 1});
    if (profile->job.has_pauses) /* its rank has no waits from then, but others may have */
        vector_each (pause, profile_pauses_of(profile, id))
            add(taker, COUNT_RUNNING,
                (struct stretch){MAX(pause->begin_ns, thread->begin_ns),
                                 MIN(pause->end_ns, thread->end_ns), -1});
}

static void add_all(struct taker *taker) {
    const struct profile *profile = taker->profile;
    bool has_waits = profile_property(profile, PROPERTY_WAITS);
    taker->census->is_estimate |= !taker->has_switches;
    vector_each (pause, &profile->pauses)
        add(taker, COUNT_PAUSED, (struct stretch){pause->begin_ns, pause->end_ns, 1});
    for (uint32_t i = 1; has_waits && i < profile->threads.count; i++)
        add_life(taker, i);
    for (size_t i = 0; has_waits && i < profile->waits.count && !has_too_many_edges(taker->census);
         i++)
        add_wait(taker, &profile->waits.items[i]);
    add_samples(taker);
}

static int compare_times(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void find_slots(struct taker *taker) {
    struct census *census = taker->census;
    uint64_t begin_ns = taker->profile->begin_ns, end_ns = taker->profile->elapsed_ns;
    vector_push(&census->edges_ns, begin_ns);
    vector_push(&census->edges_ns, end_ns);
    add_all(taker);
    if (!has_too_many_edges(census)) {
        vector_sort(&census->edges_ns, compare_times);
        size_t kept = 1;
        vector_each (edge_ns, &census->edges_ns)
            if (*edge_ns != census->edges_ns.items[kept - 1])
                census->edges_ns.items[kept++] = *edge_ns;
        census->edges_ns.count = kept;
    }
    if (census->edges_ns.count <= CENSUS_SLOT_LIMIT)
        return;
    census->is_estimate = true;
    census->edges_ns.count = 0;
    taker->slot_ns = (end_ns - begin_ns) / CENSUS_SLOT_LIMIT + 1;
    for (uint64_t slot = 0; slot <= (end_ns - begin_ns - 1) / taker->slot_ns; slot++)
        vector_push(&census->edges_ns, begin_ns + slot * taker->slot_ns);
    vector_push(&census->edges_ns, end_ns);
}

void census_init(struct census *census, const struct profile *profile, const uint8_t *roles) {
    *census = (struct census){0};
    if (profile->elapsed_ns <= profile->begin_ns) {
        vector_push(&census->edges_ns, profile->begin_ns);
        return;
    }
    struct taker taker = {census, profile, roles, profile_saw_waits_by(profile, "switches")};
    find_slots(&taker);
    census->counts = NEW_ARRAY(struct slot_counts, census->edges_ns.count);
    AUTO(free) double *changes = NEW_ARRAY(double, COUNT_KINDS * census->edges_ns.count);
    taker.changes = changes;
    add_all(&taker);
    struct slot_counts sums = {0};
    for (size_t slot = 0; slot < census->edges_ns.count; slot++) {
        for (enum count count = 0; count < COUNT_KINDS; count++)
            sums.of[count] += changes[count * census->edges_ns.count + slot];
        census->counts[slot] = sums;
    }
}

void census_deinit(struct census *census) {
    vector_deinit(&census->edges_ns);
    free(census->counts);
}
