#include "analysis/threading/usage.h"

static void tally_add(struct tally *tally, double threads, double time_ns) {
    struct mixture mixture = mixture_of(threads);
    if (tally->times_ns.count < (size_t)ceil(threads) + 1)
        vector_resize(&tally->times_ns, (size_t)ceil(threads) + 1);
    tally->times_ns.items[mixture.threads] += (1 - mixture.share_of_next) * time_ns;
    if (mixture.share_of_next > 0)
        tally->times_ns.items[mixture.threads + 1] += mixture.share_of_next * time_ns;
    tally->mean += threads * time_ns;
}

void usage_init(struct usage *usage, const struct profile *profile, const struct filter *filter) {
    *usage = (struct usage){occupancy_cores(profile)};
    if (filter->condition_count > 0) /* what follows belongs to no function or thread */
        return;
    const struct occupancy *occupancy = occupancy_of(profile);
    usage->is_estimate = occupancy->is_estimate;
    for (const struct phase *phase = occupancy->phases;
         phase < occupancy->phases + occupancy->count; phase++) {
        double time_ns = (double)filter_overlap_ns(filter, phase->begin_ns, phase[1].begin_ns);
        if (phase->is_paused || time_ns == 0)
            continue;
        usage->time_ns += time_ns;
        tally_add(&usage->effective, phase->effective, time_ns);
        tally_add(&usage->runnable, phase->runnable, time_ns);
        usage->working += phase->working * time_ns;
        usage->stalled_contention +=
            phase->gains[LIMIT_CONTENTION] * MAX(1 - phase->working, 0) * time_ns;
        for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
            usage->gains[limit] += phase->gains[limit] * time_ns;
    }
    if (usage->time_ns == 0)
        return;
    for (size_t threads = (size_t)ceil(usage->cores) + 1; threads < usage->runnable.times_ns.count;
         threads++)
        usage->over_ns += usage->runnable.times_ns.items[threads];
    usage->effective.mean /= usage->time_ns;
    usage->runnable.mean /= usage->time_ns;
    usage->working /= usage->time_ns;
    usage->stalled_contention /= usage->time_ns;
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        usage->gains[limit] /= usage->time_ns;
}

void usage_deinit(struct usage *usage) {
    vector_deinit(&usage->effective.times_ns);
    vector_deinit(&usage->runnable.times_ns);
}
