/* Without privilege, time in the kernel has no stack, and most of a loop around `sched_yield` is
 * such time. It counts as spinning where the samples around it on its thread were. */
#include "base/memory.h"
#include "profile/load/load.h"
#include "profile/moments.h"

/* Further from a sample than this many intervals, it is more likely one long system call. */
enum { REACH_INTERVALS = 24 };

struct neighbour {
    uint64_t time_ns, reach_ns;
    enum activity spin; /* 0 if it did not */
    bool is_in_system;  /* as in `sched_yield`, and so about to enter the kernel or just back */
};

static uint32_t location_of(const struct profile *profile, size_t sample) {
    return profile->stacks.items[sample_id(&profile->samples, sample, DIMENSION_STACK)].location;
}

/* Of a sample that counts from 1, or of none. */
static struct neighbour neighbour_of(const struct profile *profile, struct moment taken) {
    if (!taken.index)
        return (struct neighbour){0};
    size_t sample = taken.index - 1;
    const struct profile_samples *samples = &profile->samples;
    enum activity activity = sample_id(samples, sample, DIMENSION_ACTIVITY);
    uint32_t module = profile->locations.items[location_of(profile, sample)].module;
    return (struct neighbour){
        sample_time_ns(samples, sample),
        REACH_INTERVALS *
            profile->events.items[sample_id(samples, sample, DIMENSION_EVENT)].interval_ns,
        activity_is_spin(activity) ? activity : 0,
        profile->modules.items[module].role == ROLE_SYSTEM,
    };
}

static enum activity spin_between(struct neighbour before, uint64_t time_ns,
                                  struct neighbour after) {
    if (before.spin && time_ns - before.time_ns <= before.reach_ns &&
        (after.spin || before.is_in_system))
        return before.spin;
    if (after.spin && after.time_ns - time_ns <= after.reach_ns &&
        (before.spin || after.is_in_system))
        return after.spin;
    return ACTIVITY_EFFECTIVE;
}

/* The samples that were really taken between two ticks of the kernel's, counting from 1. */
struct gap {
    struct moment first, last;
};

/* Samples are in order of time, and at one time in that of the profile. */
struct lane {
    VECTOR(struct moment) ticks; /* of one thread's time in the kernel */
    struct gap *gaps;            /* one before each tick, and one after all */
    size_t near;                 /* the gap that was last wanted */
};

static void find_ticks(const struct profile *profile, struct lane *lanes) {
    const struct profile_samples *samples = &profile->samples;
    AUTO(free) bool *is_kernel = NEW_ARRAY(bool, profile->locations.count);
    for (size_t id = 0; id < profile->locations.count; id++)
        is_kernel[id] = profile_is_marker(profile, id, MARKER_KERNEL);
    AUTO(free) bool *ends_there = NEW_ARRAY(bool, profile->stacks.count);
    for (size_t id = 0; id < profile->stacks.count; id++)
        ends_there[id] = is_kernel[profile->stacks.items[id].location];
    if (!memchr(ends_there, true, profile->stacks.count))
        return;
    AUTO(vector) id_vector found = profile_samples_with(samples, DIMENSION_STACK, ends_there);
    vector_each (i, &found) {
        uint32_t thread = sample_id(samples, *i, DIMENSION_THREAD);
        if (thread && !sample_id(samples, *i, DIMENSION_EVENT) &&
            !sample_id(samples, *i, DIMENSION_ACTIVITY))
            vector_push(&lanes[thread].ticks, (struct moment){sample_time_ns(samples, *i), *i});
    }
}

static void note_sample(struct lane *lane, struct moment taken) {
    const struct moment *ticks = lane->ticks.items;
    size_t count = lane->ticks.count;
    size_t place = lane->near =
        moments_before(ticks, sizeof *ticks, count, lane->near, taken.time_ns);
    while (place < count && ticks[place].time_ns == taken.time_ns &&
           ticks[place].index < taken.index)
        place++;
    struct gap *gap = &lane->gaps[place];
    taken.index++;
    if (!gap->first.index || taken.time_ns < gap->first.time_ns)
        gap->first = taken;
    if (taken.time_ns >= gap->last.time_ns)
        gap->last = taken;
}

static void fill_gaps(const struct profile_samples *samples, struct lane *lanes) {
    const struct packed threads = samples->ids[DIMENSION_THREAD];
    const struct packed events = samples->ids[DIMENSION_EVENT], times_ns = samples->time_ns;
    for (size_t i = 0, count = samples->count; i < count; i++) {
        struct lane *lane = &lanes[packed_get(&threads, i)];
        if (lane->gaps && packed_get(&events, i))
            note_sample(lane, (struct moment){packed_get(&times_ns, i), i});
    }
}

static bool spins(const struct profile *profile, struct moment taken) {
    return taken.index &&
           activity_is_spin(sample_id(&profile->samples, taken.index - 1, DIMENSION_ACTIVITY));
}

static void classify_ticks(struct profile *profile, struct lane *lane) {
    struct gap *gaps = lane->gaps;
    for (size_t i = 1; i < lane->ticks.count; i++)
        gaps[i].last = gaps[i].last.index ? gaps[i].last : gaps[i - 1].last;
    struct moment after = {0};
    for (size_t i = lane->ticks.count; i-- > 0;) {
        struct moment tick = lane->ticks.items[i], before = gaps[i].last;
        after = gaps[i + 1].first.index ? gaps[i + 1].first : after;
        if (spins(profile, before) || spins(profile, after))
            sample_set_id(&profile->samples, tick.index, DIMENSION_ACTIVITY,
                          spin_between(neighbour_of(profile, before), tick.time_ns,
                                       neighbour_of(profile, after)));
    }
}

void loader_classify_kernel_time(struct loader *loader) {
    struct profile *profile = loader->profile;
    if (profile->samples.ids[DIMENSION_ACTIVITY].limit == ACTIVITY_EFFECTIVE)
        return;
    AUTO(free) struct lane *lanes = NEW_ARRAY(struct lane, profile->threads.count);
    find_ticks(profile, lanes);
    bool has_ticks = false;
    for (struct lane *lane = lanes; lane < lanes + profile->threads.count; lane++) {
        if (lane->ticks.count == 0)
            continue;
        moments_sort(lane->ticks.items, lane->ticks.count);
        lane->gaps = NEW_ARRAY(struct gap, lane->ticks.count + 1);
        has_ticks = true;
    }
    if (has_ticks)
        fill_gaps(&profile->samples, lanes);
    for (struct lane *lane = lanes; lane < lanes + profile->threads.count; lane++) {
        classify_ticks(profile, lane);
        vector_deinit(&lane->ticks);
        free(lane->gaps);
    }
}
