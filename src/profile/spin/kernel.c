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
    return profile->stacks.items[profile->samples.ids[DIMENSION_STACK][sample]].location;
}

static bool is_kernel_time(const struct profile *profile, size_t sample) {
    return profile_is_marker(profile, location_of(profile, sample), MARKER_KERNEL);
}

static struct neighbour neighbour_of(const struct profile *profile, size_t sample) {
    const struct profile_samples *samples = &profile->samples;
    enum activity activity = samples->ids[DIMENSION_ACTIVITY][sample];
    uint32_t module = profile->locations.items[location_of(profile, sample)].module;
    return (struct neighbour){
        samples->time_ns[sample],
        REACH_INTERVALS * profile->events.items[samples->ids[DIMENSION_EVENT][sample]].interval_ns,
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

static bool has_kernel_time_and_spins(const struct profile *profile) {
    bool has_kernel_time = false, has_spins = false;
    for (size_t i = 0; i < profile->samples.count; i++) {
        has_spins |= activity_is_spin(profile->samples.ids[DIMENSION_ACTIVITY][i]);
        has_kernel_time |= !profile->samples.ids[DIMENSION_EVENT][i] && is_kernel_time(profile, i);
    }
    return has_kernel_time && has_spins;
}

void loader_classify_kernel_time(struct loader *loader) {
    struct profile *profile = loader->profile;
    struct profile_samples *samples = &profile->samples;
    if (!has_kernel_time_and_spins(profile))
        return;
    AUTO(free) struct moment *order = NEW_ARRAY(struct moment, samples->count);
    for (size_t i = 0; i < samples->count; i++)
        order[i] = (struct moment){samples->time_ns[i], i};
    moments_sort(order, samples->count);

    /* For each sample, 1 plus the last before it that was really taken on its thread. */
    AUTO(free) size_t *before = NEW_ARRAY(size_t, samples->count);
    AUTO(free) size_t *last = NEW_ARRAY(size_t, profile->threads.count);
    for (const struct moment *moment = order; moment < order + samples->count; moment++) {
        size_t i = moment->index, thread = samples->ids[DIMENSION_THREAD][i];
        before[i] = last[thread];
        if (samples->ids[DIMENSION_EVENT][i])
            last[thread] = i + 1;
    }
    AUTO(free) struct neighbour *next = NEW_ARRAY(struct neighbour, profile->threads.count);
    for (size_t rank = samples->count; rank-- > 0;) {
        size_t i = order[rank].index, thread = samples->ids[DIMENSION_THREAD][i];
        if (samples->ids[DIMENSION_EVENT][i])
            next[thread] = neighbour_of(profile, i);
        else if (thread && is_kernel_time(profile, i) && !samples->ids[DIMENSION_ACTIVITY][i])
            samples->ids[DIMENSION_ACTIVITY][i] = spin_between(
                before[i] ? neighbour_of(profile, before[i] - 1) : (struct neighbour){0},
                samples->time_ns[i], next[thread]);
    }
}
