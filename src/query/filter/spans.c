#include "query/filter/spans.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "profile/moments.h"

#include <assert.h>

/* What can run only one thing at a time: the sample's CPU or, if that is unknown, its thread. */
static size_t lane_of(const struct profile *profile, size_t sample) {
    uint32_t cpu = sample_id(&profile->samples, sample, DIMENSION_CPU);
    return profile->cpus.items[cpu].number != PROFILE_UNKNOWN_NUMBER
               ? cpu
               : profile->cpus.count + sample_id(&profile->samples, sample, DIMENSION_THREAD);
}

struct placer {
    const struct profile *profile;
    struct time_range whole;
    struct time_range *spans;
    uint32_t *order; /* the samples on CPUs, by lane */
    size_t *ends;    /* by lane, in that */
};

static void deal_samples(struct placer *placer, size_t lane_count) {
    const struct profile *profile = placer->profile;
    const struct profile_samples *samples = &profile->samples;
    for (size_t i = 0; i < samples->count; i++)
        if (sample_is_on_cpu(samples, i))
            placer->ends[lane_of(profile, i) + 1]++;
        else
            placer->spans[i] = sample_known_span(samples, i);
    for (size_t lane = 1; lane < lane_count; lane++)
        placer->ends[lane] += placer->ends[lane - 1];
    for (size_t i = 0; i < samples->count; i++)
        if (sample_is_on_cpu(samples, i))
            placer->order[placer->ends[lane_of(profile, i)]++] = i;
}

static void place_lane(void *context, size_t lane) {
    const struct placer *placer = context;
    const struct profile *profile = placer->profile;
    const struct profile_samples *samples = &profile->samples;
    size_t first = lane > 0 ? placer->ends[lane - 1] : 0, count = placer->ends[lane] - first;
    const uint32_t *order = placer->order + first;
    AUTO(free) struct moment *moments = NEW_ARRAY(struct moment, count);
    for (size_t i = 0; i < count; i++)
        moments[i] = (struct moment){sample_time_ns(samples, order[i]), order[i]};
    moments_sort(moments, count);
    uint64_t busy_from_ns = profile->elapsed_ns;
    for (size_t i = count; i-- > 0;) {
        size_t sample = moments[i].index;
        struct time_range *span = &placer->spans[sample];
        if (!sample_id(samples, sample, DIMENSION_CPU) &&
            !sample_id(samples, sample, DIMENSION_EVENT)) {
            uint32_t id = sample_id(samples, sample, DIMENSION_THREAD);
            const struct profile_thread *thread = &profile->threads.items[id];
            if (thread_is_stand_in(thread)) {
                bool has_life = id && thread->begin_ns < thread->end_ns;
                *span = has_life ? (struct time_range){thread->begin_ns, thread->end_ns}
                                 : placer->whole;
                continue;
            }
        }
        uint64_t weight_ns = sample_weight_ns(samples, sample);
        uint64_t end_ns =
            MAX(MIN(moments[i].time_ns, weight_ns ? busy_from_ns : profile->elapsed_ns), 1);
        *span = (struct time_range){end_ns - MIN(MAX(weight_ns, 1), end_ns), end_ns};
        if (weight_ns > 0)
            busy_from_ns = span->begin_ns;
    }
}

struct time_range *spans_place(const struct profile *profile, struct time_range whole) {
    size_t count = profile->samples.count,
           lane_count = profile->cpus.count + profile->threads.count;
    AUTO(free) uint32_t *order = NEW_ARRAY(uint32_t, count);
    AUTO(free) size_t *ends = NEW_ARRAY(size_t, lane_count + 1);
    struct placer placer = {profile, whole, NEW_ARRAY(struct time_range, count), order, ends};
    deal_samples(&placer, lane_count);
    parallel_for(lane_count, place_lane, &placer);
    return placer.spans;
}

const struct time_range *spans_of_run(const struct profile *profile) {
    assert(profile->unfiltered.count == 0);
    if (!profile->derived->spans)
        profile->derived->spans = spans_place(profile, whole_run(profile));
    return profile->derived->spans;
}
