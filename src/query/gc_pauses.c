#include "query/gc_pauses.h"

#include "base/memory.h"

struct gc_pauses gc_pauses_sum(const struct profile *profile, const struct sieve *sieve,
                               uint32_t topic) {
    struct gc_pauses sum = {0};
    for (uint32_t id = 1; id < profile->timed.intervals.count; id++) {
        const struct profile_interval *pause = &profile->timed.intervals.items[id];
        if (!sieve->intervals[id] || interval_kind(profile, id) != TOPIC_GC_PAUSE ||
            (topic && pause->topic != topic))
            continue;
        sum.count++;
        sum.time_ns += filter_overlap_ns(sieve->filter, pause->begin_ns, pause->end_ns);
        sum.longest_ns = MAX(sum.longest_ns, pause->end_ns - pause->begin_ns);
        sum.estimated_count += (pause->flags & INTERVAL_IS_ESTIMATE) != 0;
    }
    return sum;
}

uint64_t *gc_pauses_by_bin(const struct profile *profile, const struct filter *filter,
                           const uint64_t *edges_ns, size_t bin_count) {
    AUTO(sieve) struct sieve sieve;
    sieve_init(&sieve, profile, filter);
    uint64_t *times_ns = NULL;
    size_t first = 0;
    for (uint32_t id = 1; id < profile->timed.intervals.count; id++) {
        const struct profile_interval *pause = &profile->timed.intervals.items[id];
        if (interval_kind(profile, id) != TOPIC_GC_PAUSE)
            continue;
        times_ns = times_ns ?: NEW_ARRAY(uint64_t, bin_count);
        while (first < bin_count && edges_ns[first + 1] <= pause->begin_ns)
            first++;
        for (size_t bin = first;
             sieve.intervals[id] && bin < bin_count && edges_ns[bin] < pause->end_ns; bin++)
            times_ns[bin] += filter_overlap_ns(filter, MAX(pause->begin_ns, edges_ns[bin]),
                                               MIN(pause->end_ns, edges_ns[bin + 1]));
    }
    return times_ns;
}
