#include "query/filter/sieve.h"

#include "base/memory.h"
#include "query/group/grouping.h"

/* By id in the condition's dimension, whether it has the value. The caller frees the array. */
static bool *find_matches(const struct profile *profile, const struct condition *condition) {
    enum dimension dimension = condition->attribute->dimension;
    bool is_of_threads = dimension == DIMENSION_THREAD;
    size_t count = is_of_threads ? profile->threads.count : profile->timed.intervals.count;
    bool *matches = NEW_ARRAY(bool, count);
    AUTO(buffer) struct buffer text = {0};
    uint32_t ids[DIMENSION_COUNT] = {0};
    for (uint32_t id = 0; id < count; id++) {
        ids[dimension] = id;
        if (is_of_threads || id == 0 || interval_kind(profile, id) == dimension_kind(dimension))
            matches[id] = condition_holds(condition, &(struct subject){profile, NULL, ids}, &text);
    }
    return matches;
}

void sieve_mark_samples(const struct profile *profile, const struct condition *condition,
                        bool *marks) {
    enum dimension dimension = condition->attribute->dimension;
    AUTO(free) bool *matches = find_matches(profile, condition);
    AUTO(free) uint32_t *around =
        intervals_around_samples(profile, dimension_kind(dimension), matches);
    for (size_t i = 0; i < profile->samples.count; i++)
        marks[i] |= around[i] || matches[sample_id(&profile->samples, i, dimension)];
}

bool sieve_has_value(const struct profile *profile, const struct condition *condition) {
    AUTO(free) bool *matches = find_matches(profile, condition);
    return memchr(matches + 1, true, profile->timed.intervals.count - 1) != NULL;
}

static void mark(const struct profile *profile, const struct condition *condition, bool *marks) {
    enum dimension dimension = condition->attribute->dimension;
    AUTO(free) bool *matches = find_matches(profile, condition);
    if (dimension == DIMENSION_THREAD) {
        for (size_t id = 0; id < profile->threads.count; id++)
            marks[id] |= matches[id];
        return;
    }
    enum topic_kind kind = dimension_kind(dimension);
    AUTO(free) uint32_t *around = intervals_around_intervals(profile, kind, matches);
    AUTO(free) uint32_t *any = matches[0] ? intervals_around_intervals(profile, kind, NULL) : NULL;
    for (size_t id = 1; id < profile->timed.intervals.count; id++)
        marks[id] |= around[id] || (any && !any[id]);
}

/* Applies a condition with all later ones that go together with it. */
static void apply(struct sieve *sieve, const struct profile *profile, size_t first, bool *is_done) {
    const struct condition *conditions = sieve->filter->conditions;
    enum dimension dimension = conditions[first].attribute->dimension;
    size_t count =
        dimension == DIMENSION_THREAD ? profile->threads.count : profile->timed.intervals.count;
    AUTO(free) bool *marks = NEW_ARRAY(bool, count);
    for (size_t i = first; i < sieve->filter->condition_count; i++) {
        if (conditions_go_together(&conditions[first], &conditions[i])) {
            mark(profile, &conditions[i], marks);
            is_done[i] = true;
        }
    }
    for (uint32_t id = 1; id < count; id++) {
        if (marks[id] != conditions[first].is_negated)
            continue;
        if (dimension == DIMENSION_THREAD)
            sieve->threads[id] = false;
        else if (dimension == DIMENSION_FRAME || interval_kind(profile, id) != TOPIC_FRAME)
            sieve->intervals[id] = false;
    }
}

/* The same for a condition on what was called or on a queue, which concerns a GPU's intervals. */
static void apply_to_gpus(struct sieve *sieve, const struct profile *profile, size_t first,
                          bool *is_done) {
    const struct condition *conditions = sieve->filter->conditions;
    AUTO(map) struct map callees = {0}; /* by name and API, which are those of a topic */
    for (uint32_t id = 1; id < profile->callees.count; id++)
        map_put(&callees, map_pair(profile->callees.items[id].name, profile->callees.items[id].api),
                id);
    AUTO(buffer) struct buffer text = {0};
    for (uint32_t id = 1; id < profile->timed.intervals.count; id++) {
        const struct profile_interval *interval = &profile->timed.intervals.items[id];
        const struct profile_topic *topic = &profile->timed.topics.items[interval->topic];
        if (!topic_is_on_gpu(topic->kind))
            continue;
        uint32_t ids[DIMENSION_COUNT] = {
            [DIMENSION_CALLEE] = map_get(&callees, map_pair(topic->name, topic->domain)),
            [DIMENSION_GPU_QUEUE] = interval->gpu_queue};
        bool is_marked = false;
        for (size_t i = first; i < sieve->filter->condition_count; i++) {
            if (conditions_go_together(&conditions[first], &conditions[i])) {
                is_marked |=
                    condition_holds(&conditions[i], &(struct subject){profile, NULL, ids}, &text);
                is_done[i] = true;
            }
        }
        sieve->intervals[id] &= is_marked != conditions[first].is_negated;
    }
}

void sieve_init(struct sieve *sieve, const struct profile *profile, const struct filter *filter) {
    size_t count = profile->timed.intervals.count;
    *sieve =
        (struct sieve){filter, NEW_ARRAY(bool, profile->threads.count), NEW_ARRAY(bool, count)};
    memset(sieve->threads, true, profile->threads.count);
    memset(sieve->intervals + 1, true, count - 1);
    bool is_done[FILTER_MAX_CONDITIONS] = {0};
    for (size_t i = 0; i < filter->condition_count; i++) {
        enum dimension dimension = filter->conditions[i].attribute->dimension;
        if (!is_done[i] && (dimension == DIMENSION_THREAD || dimension_is_timed(dimension)))
            apply(sieve, profile, i, is_done);
        else if (!is_done[i] && (dimension == DIMENSION_CALLEE || dimension == DIMENSION_GPU_QUEUE))
            apply_to_gpus(sieve, profile, i, is_done);
    }
    AUTO(free) bool *processes = NEW_ARRAY(bool, profile->processes.count);
    for (size_t id = 1; id < profile->threads.count; id++)
        processes[profile->threads.items[id].process] |= sieve->threads[id];
    for (size_t id = 1; id < count; id++) {
        const struct profile_interval *interval = &profile->timed.intervals.items[id];
        enum topic_kind kind = interval_kind(profile, id);
        bool is_of_process = kind == TOPIC_GC_PAUSE || (topic_is_on_gpu(kind) && interval->process);
        sieve->intervals[id] &=
            (is_of_process ? processes[interval->process] : sieve->threads[interval->thread]) &&
            (filter_overlap_ns(sieve->filter, interval->begin_ns, interval->end_ns) > 0 ||
             sieve_has_moment(sieve, interval->begin_ns));
    }
}

void sieve_deinit(struct sieve *sieve) {
    free(sieve->threads);
    free(sieve->intervals);
}

bool sieve_has_moment(const struct sieve *sieve, uint64_t time_ns) {
    return filter_overlap_ns(sieve->filter, time_ns, time_ns + 1) > 0;
}
