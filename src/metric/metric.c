#include "metric/metric.h"

#include "trace/property.h"

static uint64_t cpu_time(const struct profile *profile, size_t sample) {
    return profile->samples.weight_ns[sample];
}

static uint64_t time_in(const struct profile *profile, size_t sample, enum activity activity) {
    const struct profile_samples *samples = &profile->samples;
    return samples->ids[DIMENSION_ACTIVITY][sample] == activity ? samples->off_cpu_ns[sample] : 0;
}

static uint64_t wait_time(const struct profile *profile, size_t sample) {
    return time_in(profile, sample, ACTIVITY_BLOCKED);
}

static uint64_t wait_count(const struct profile *profile, size_t sample) {
    const struct profile_samples *samples = &profile->samples;
    bool is_blocked = samples->ids[DIMENSION_ACTIVITY][sample] == ACTIVITY_BLOCKED;
    return is_blocked ? samples->event_count[sample] : 0;
}

static uint64_t preemption_time(const struct profile *profile, size_t sample) {
    return time_in(profile, sample, ACTIVITY_PREEMPTED);
}

static uint64_t off_cpu_time(const struct profile *profile, size_t sample) {
    return time_in(profile, sample, ACTIVITY_OFF_CPU);
}

static uint64_t critical_time(const struct profile *profile, size_t sample) {
    return profile->samples.critical_ns[sample];
}

static uint64_t event_samples(const struct profile *profile, size_t sample) {
    return profile->samples.ids[DIMENSION_EVENT][sample] != 0;
}

static uint64_t event_count(const struct profile *profile, size_t sample) {
    return profile->samples.event_count[sample];
}

static uint64_t sample_count(const struct profile *profile, size_t sample) {
    uint32_t own = profile->samples.ids[DIMENSION_EVENT][sample];
    return own != 0 && !(profile->events.items[own].flags & EVENT_IS_READ);
}

static uint64_t lost_samples(const struct profile *profile, size_t sample) {
    if (profile->samples.ids[DIMENSION_EVENT][sample] || sample_is_wait(&profile->samples, sample))
        return 0;
    uint32_t stack = profile->samples.ids[DIMENSION_STACK][sample];
    bool is_lost = profile_is_marker(profile, profile->stacks.items[stack].location, MARKER_LOST);
    return is_lost ? profile->samples.event_count[sample] : 0;
}

static bool has_time(const struct profile *profile) {
    for (size_t event = 1; event < profile->events.count; event++)
        if (!(profile->events.items[event].flags & EVENT_LACKS_TIME))
            return true;
    return profile->events.count == 1;
}

static bool has_waits(const struct profile *profile) {
    return profile_property(profile, PROPERTY_WAITS);
}

static const struct metric_kind {
    const char *title;
    uint64_t (*read)(const struct profile *profile,
                     size_t sample);                /* NULL if nothing measures it */
    bool (*applies)(const struct profile *profile); /* NULL for always */
    enum unit unit;
    bool is_default, is_per_event;
} kinds[METRIC_ID_COUNT] = {
    [METRIC_CPU_TIME] = {"CPU Time", cpu_time, has_time, UNIT_NANOSECONDS, true},
    [METRIC_EFFECTIVE_TIME] = {"CPU Time:Effective Time", NULL, has_time, UNIT_NANOSECONDS, true},
    [METRIC_SPIN_TIME] = {"CPU Time:Spin Time", NULL, has_time, UNIT_NANOSECONDS, true},
    [METRIC_OVERHEAD_TIME] = {"CPU Time:Overhead Time", NULL, has_time, UNIT_NANOSECONDS, true},
    [METRIC_WAIT_TIME] = {"Wait Time", wait_time, has_waits, UNIT_NANOSECONDS, true},
    [METRIC_WAIT_COUNT] = {"Wait Count", wait_count, has_waits, UNIT_NUMBER, true},
    [METRIC_PREEMPTION_TIME] = {"Preemption Wait Time", preemption_time, has_waits,
                                UNIT_NANOSECONDS},
    [METRIC_OFF_CPU_TIME] = {"Other Off-CPU Time", off_cpu_time, has_waits, UNIT_NANOSECONDS},
    [METRIC_CRITICAL_TIME] = {"Critical Time", critical_time, has_waits, UNIT_NANOSECONDS},
    [METRIC_EVENT_COUNT] = {"Hardware Event Count", event_count, .unit = UNIT_NUMBER,
                            .is_per_event = true},
    [METRIC_EVENT_SAMPLES] = {"Hardware Event Sample Count", event_samples, .unit = UNIT_NUMBER,
                              .is_per_event = true},
    [METRIC_SAMPLE_COUNT] = {"Sample Count", sample_count, .unit = UNIT_NUMBER},
    [METRIC_LOST_SAMPLES] = {"Lost Samples", lost_samples, .unit = UNIT_NUMBER},
};

static bool applies(const struct profile *profile, enum metric_id id) {
    return !kinds[id].applies || kinds[id].applies(profile);
}

/* A collection without an event saw no CPU time pass, but an import without one cannot tell. */
static bool is_measured(const struct profile *profile, enum metric_id id) {
    if (id == METRIC_CPU_TIME && profile->events.count == 1 &&
        profile_property(profile, PROPERTY_IMPORTER))
        return false;
    if (id == METRIC_PREEMPTION_TIME)
        return profile_saw_waits_by(profile, "switches");
    return kinds[id].read && applies(profile, id);
}

struct metric metric_of(const struct profile *profile, enum metric_id id) {
    return (struct metric){id, is_measured(profile, id) ? kinds[id].unit : UNIT_NONE};
}

struct metric metric_of_event(const struct profile *profile, enum metric_id id, uint32_t event) {
    return (struct metric){id, kinds[id].unit, event,
                           profile_string(profile, profile->events.items[event].name)};
}

struct metric metric_in(const struct profile *profile, struct metric metric) {
    if (!metric.event_name)
        return metric_of(profile, metric.id);
    for (uint32_t event = 1; event < profile->events.count; event++) {
        struct metric own = metric_of_event(profile, metric.id, event);
        if (strcmp(own.event_name, metric.event_name) == 0)
            return own;
    }
    return (struct metric){metric.id, UNIT_NONE, .event_name = metric.event_name};
}

size_t metrics_with_id(const struct profile *profile, enum metric_id id, struct metric *out) {
    if (!applies(profile, id))
        return 0;
    if (!kinds[id].is_per_event) {
        *out = metric_of(profile, id);
        return 1;
    }
    size_t count = MIN(profile->events.count - 1, RECORD_EVENT_LIMIT);
    for (size_t i = 0; i < count; i++)
        out[i] = metric_of_event(profile, id, i + 1);
    return count;
}

size_t metrics_available(const struct profile *profile, struct metric *out) {
    size_t count = 0;
    for (enum metric_id id = 0; id < METRIC_ID_COUNT; id++)
        count += metrics_with_id(profile, id, out + count);
    return count;
}

size_t metrics_default(const struct profile *profile, struct metric *out) {
    size_t count = 0;
    for (enum metric_id id = 0; id < METRIC_ID_COUNT; id++)
        if (kinds[id].is_default)
            count += metrics_with_id(profile, id, out + count);
    if (count == 0)
        out[count++] = metric_of_event(profile, METRIC_EVENT_COUNT, 1);
    return count;
}

uint64_t metric_amount(const struct profile *profile, const struct metric *metric, size_t sample) {
    if (metric->unit == UNIT_NONE ||
        (metric->event && metric->event != profile->samples.ids[DIMENSION_EVENT][sample]))
        return 0;
    return kinds[metric->id].read(profile, sample);
}

const char *metric_title(struct metric metric, struct arena *arena) {
    const char *title = kinds[metric.id].title;
    return metric.event_name ? arena_format(arena, "%s:%s", title, metric.event_name) : title;
}

const char *metric_own_title(struct metric metric) {
    const char *colon = strrchr(kinds[metric.id].title, ':');
    return metric.event_name ?: colon ? colon + 1 : kinds[metric.id].title;
}

bool metric_is_part(struct metric metric) { return strchr(kinds[metric.id].title, ':'); }
