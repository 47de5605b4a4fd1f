#include "query/group/regions.h"

#include "base/memory.h"

static bool is_region_overhead(enum activity activity) {
    /* The making of a team delays its threads, and so is in the imbalance already. */
    return activity == ACTIVITY_OVERHEAD_SCHEDULING || activity == ACTIVITY_OVERHEAD_REDUCTION ||
           activity == ACTIVITY_OVERHEAD_ATOMICS;
}

void region_counter_init(struct region_counter *counter, const struct profile *profile,
                         const struct sieve *sieve) {
    size_t count = profile->timed.intervals.count;
    *counter = (struct region_counter){profile, sieve, NEW_ARRAY(uint64_t, count),
                                       NEW_ARRAY(uint64_t, count)};
    const struct profile_samples *samples = &profile->samples;
    for (size_t i = 0; i < samples->count; i++) {
        uint32_t interval = sample_id(samples, i, DIMENSION_REGION);
        if (is_region_overhead(sample_id(samples, i, DIMENSION_ACTIVITY)))
            counter->overheads_ns[interval] += sample_weight_ns(samples, i);
        else if (sample_id(samples, i, DIMENSION_ACTIVITY) == ACTIVITY_PREEMPTED)
            counter->preemptions_ns[interval] += sample_off_cpu_ns(samples, i);
    }
}

void region_counter_deinit(struct region_counter *counter) {
    free(counter->overheads_ns);
    free(counter->preemptions_ns);
    interner_deinit(&counter->counted);
}

/* How much of a stretch lies in the recording, in the filter's ranges, and in no pause. */
static uint64_t kept_ns(const struct profile *profile, const struct sieve *sieve, uint32_t thread,
                        uint64_t begin_ns, uint64_t end_ns) {
    return filter_recorded_ns(
        sieve->filter, profile, thread,
        (struct time_range){MAX(begin_ns, profile->begin_ns), MIN(end_ns, profile->elapsed_ns)});
}

static double kept_share(const struct profile *profile, const struct sieve *sieve,
                         const struct record_region_part *part) {
    if (part->duration_ns == 0)
        return sieve_has_moment(sieve, part->end_ns);
    return (double)kept_ns(profile, sieve, part->thread, part->end_ns - part->elapsed_ns,
                           part->end_ns) /
           (double)part->elapsed_ns;
}

void region_counter_add(struct region_counter *counter, uint32_t interval, uint32_t key,
                        struct region_totals *totals) {
    const struct profile *profile = counter->profile;
    const struct record_region_part *part = interval_part(&profile->timed, interval);
    double share = kept_share(profile, counter->sieve, part);
    totals->imbalance_ns += amount_scale(part->imbalance_ns, share / part->team_size);
    totals->lock_ns += amount_scale(part->lock_ns, share / part->team_size);
    totals->overhead_ns += counter->overheads_ns[interval] / part->team_size;
    totals->preempted_ns += counter->preemptions_ns[interval] / part->team_size;
    uint64_t instance[] = {map_pair(key, part->region), map_pair(part->opener, part->team_size),
                           part->end_ns, part->elapsed_ns};
    bool is_new;
    interner_add(&counter->counted, bytes_of(instance, sizeof instance), &is_new);
    if (is_new && share > 0) {
        totals->elapsed_ns += amount_scale(part->elapsed_ns, share);
        totals->count += part->count;
    }
}

uint64_t regions_serial_ns(const struct profile *profile, const struct sieve *sieve) {
    uint64_t parallel_ns = 0, counted_to_ns = 0;
    for (uint32_t id = 1; id < profile->timed.intervals.count; id++) {
        const struct record_region_part *part = interval_part(&profile->timed, id);
        if (!part->team_size || part->thread != part->opener || part->flags & REGION_IS_NESTED)
            continue;
        if (part->duration_ns == 0) {
            parallel_ns += amount_scale(part->elapsed_ns, kept_share(profile, sieve, part));
            continue;
        }
        parallel_ns += kept_ns(profile, sieve, part->thread,
                               MAX(counted_to_ns, part->end_ns - part->duration_ns), part->end_ns);
        counted_to_ns = MAX(counted_to_ns, part->end_ns);
    }
    uint64_t whole_ns = kept_ns(profile, sieve, 0, 0, UINT64_MAX);
    return whole_ns - MIN(parallel_ns, whole_ns);
}
