#include "metric/metric.h"

static uint64_t cpu_time(const struct profile *profile, size_t sample) {
    return profile->samples.weight_ns[sample];
}

static uint64_t sample_count(const struct profile *profile, size_t sample) {
    return profile->samples.ids[DIMENSION_EVENT][sample] != 0;
}

static uint64_t lost_samples(const struct profile *profile, size_t sample) {
    if (sample_count(profile, sample))
        return 0;
    uint32_t stack = profile->samples.ids[DIMENSION_STACK][sample];
    bool is_lost = profile_is_marker(profile, profile->stacks.items[stack].location, MARKER_LOST);
    return is_lost ? profile->samples.event_count[sample] : 0;
}

const struct metric metrics[METRIC_COUNT] = {
    [METRIC_CPU_TIME] = {"CPU Time", UNIT_NANOSECONDS, cpu_time},
    [METRIC_EFFECTIVE_TIME] = {"CPU Time:Effective Time", UNIT_NANOSECONDS},
    [METRIC_SPIN_TIME] = {"CPU Time:Spin Time", UNIT_NANOSECONDS},
    [METRIC_OVERHEAD_TIME] = {"CPU Time:Overhead Time", UNIT_NANOSECONDS},
    [METRIC_SAMPLE_COUNT] = {"Sample Count", UNIT_NUMBER, sample_count},
    [METRIC_LOST_SAMPLES] = {"Lost Samples", UNIT_NUMBER, lost_samples},
};

const char *metric_own_title(enum metric_id id) {
    const char *colon = strrchr(metrics[id].title, ':');
    return colon ? colon + 1 : metrics[id].title;
}

bool metric_is_part(enum metric_id id) { return metric_own_title(id) != metrics[id].title; }
