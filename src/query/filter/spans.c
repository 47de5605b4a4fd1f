#include "query/filter/spans.h"

#include "base/memory.h"
#include "profile/moments.h"

#include <assert.h>

/* What can run only one thing at a time: the sample's CPU or, if that is unknown, its thread. */
static size_t lane_of(const struct profile *profile, size_t sample) {
    uint32_t cpu = sample_id(&profile->samples, sample, DIMENSION_CPU);
    return profile->cpus.items[cpu].number != PROFILE_UNKNOWN_NUMBER
               ? cpu
               : profile->cpus.count + sample_id(&profile->samples, sample, DIMENSION_THREAD);
}

struct time_range *spans_place(const struct profile *profile, struct time_range whole) {
    const struct profile_samples *samples = &profile->samples;
    AUTO(free) struct moment *moments = NEW_ARRAY(struct moment, samples->count);
    struct time_range *spans = NEW_ARRAY(struct time_range, samples->count);
    size_t count = 0;
    for (size_t i = 0; i < samples->count; i++) {
        if (!sample_is_on_cpu(samples, i))
            spans[i] = sample_known_span(samples, i);
        else
            moments[count++] = (struct moment){sample_time_ns(samples, i), i};
    }
    moments_sort(moments, count);

    size_t lane_count = profile->cpus.count + profile->threads.count;
    AUTO(free) uint64_t *busy_from_ns = NEW_ARRAY(uint64_t, lane_count);
    for (size_t lane = 0; lane < lane_count; lane++)
        busy_from_ns[lane] = profile->elapsed_ns;
    for (size_t i = count; i-- > 0;) {
        size_t sample = moments[i].index;
        uint32_t id = sample_id(samples, sample, DIMENSION_THREAD);
        const struct profile_thread *thread = &profile->threads.items[id];
        if (thread_is_stand_in(thread) && !sample_id(samples, sample, DIMENSION_CPU) &&
            !sample_id(samples, sample, DIMENSION_EVENT)) {
            bool has_life = id && thread->begin_ns < thread->end_ns;
            spans[sample] =
                has_life ? (struct time_range){thread->begin_ns, thread->end_ns} : whole;
            continue;
        }
        uint64_t weight_ns = sample_weight_ns(samples, sample);
        uint64_t *lane = &busy_from_ns[lane_of(profile, sample)];
        uint64_t end_ns = MAX(MIN(moments[i].time_ns, weight_ns ? *lane : profile->elapsed_ns), 1);
        spans[sample] = (struct time_range){end_ns - MIN(MAX(weight_ns, 1), end_ns), end_ns};
        if (weight_ns > 0)
            *lane = spans[sample].begin_ns;
    }
    return spans;
}

const struct time_range *spans_of_run(const struct profile *profile) {
    assert(profile->unfiltered.count == 0);
    if (!profile->derived->spans)
        profile->derived->spans = spans_place(profile, whole_run(profile));
    return profile->derived->spans;
}
