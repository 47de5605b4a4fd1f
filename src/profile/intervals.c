#include "base/memory.h"
#include "profile/moments.h"
#include "profile/profile.h"

void profile_timed_deinit(struct profile_timed *timed) {
    vector_deinit(&timed->topics);
    vector_deinit(&timed->intervals);
    vector_deinit(&timed->regions);
    vector_deinit(&timed->parts);
    vector_deinit(&timed->frames);
    vector_each (counter, &timed->counters)
        vector_deinit(&counter->readings);
    vector_deinit(&timed->counters);
}

enum topic_kind interval_kind(const struct profile *profile, uint32_t interval) {
    return profile->timed.topics.items[profile->timed.intervals.items[interval].topic].kind;
}

/* Of two with the same times, the outer one was written last. */
static int compare_outer_first(const void *left, const void *right, void *context) {
    const struct profile_interval *intervals = context;
    size_t a = ((const struct moment *)left)->index, b = ((const struct moment *)right)->index;
    return COMPARE(intervals[b].end_ns, intervals[a].end_ns) ?: COMPARE(b, a);
}

void intervals_sort(struct profile_timed *timed) {
    size_t count = timed->intervals.count - 1;
    AUTO(free) struct profile_interval *old = timed->intervals.items;
    AUTO(free) struct moment *moments = NEW_ARRAY(struct moment, count);
    for (size_t i = 0; i < count; i++)
        moments[i] = (struct moment){old[i + 1].begin_ns, i + 1};
    moments_sort(moments, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && moments[end].time_ns == moments[first].time_ns)
            end++;
        if (end - first > 1)
            qsort_r(moments + first, end - first, sizeof *moments, compare_outer_first, old);
    }
    timed->intervals.items = NEW_ARRAY(struct profile_interval, count + 1);
    timed->intervals.capacity = count + 1;
    timed->intervals.items[0] = old[0];
    for (size_t i = 0; i < count; i++)
        timed->intervals.items[i + 1] = old[moments[i].index];
}

/* A walk through time. Each owner has a lane: a stack of the intervals that have begun, from which
 * those that have ended are taken once they are on top. */
struct sweep {
    const struct profile *profile;
    enum topic_kind kind;
    const bool *chosen;
    uint32_t next;   /* the first interval that has not begun */
    uint32_t *tops;  /* by lane: everything, then each thread, then each process */
    uint32_t *below; /* by interval */
};

static struct sweep sweep_begin(const struct profile *profile, enum topic_kind kind,
                                const bool *chosen) {
    return (struct sweep){
        profile,
        kind,
        chosen,
        .next = 1,
        .tops = NEW_ARRAY(uint32_t, profile->threads.count + profile->processes.count),
        .below = NEW_ARRAY(uint32_t, profile->timed.intervals.count),
    };
}

static void sweep_deinit(struct sweep *sweep) {
    free(sweep->tops);
    free(sweep->below);
}
DEFINE_AUTO_DEINIT(sweep)

size_t interval_lane(const struct profile *profile, uint32_t thread, uint32_t process) {
    return thread ?: process ? profile->threads.count + process : 0;
}

/* Begins the intervals that begin before a moment, but none after `last`. */
static void sweep_advance(struct sweep *sweep, uint64_t time_ns, size_t last) {
    const struct profile_interval *intervals = sweep->profile->timed.intervals.items;
    for (; sweep->next <= last && intervals[sweep->next].begin_ns < time_ns; sweep->next++) {
        uint32_t id = sweep->next;
        if (interval_kind(sweep->profile, id) != sweep->kind ||
            (sweep->chosen && !sweep->chosen[id]))
            continue;
        size_t lane = interval_lane(sweep->profile, intervals[id].thread, intervals[id].process);
        uint32_t *top = &sweep->tops[lane];
        sweep->below[id] = *top;
        *top = id;
    }
}

static uint32_t sweep_innermost(struct sweep *sweep, uint64_t time_ns, uint32_t thread,
                                uint32_t process) {
    size_t lanes[] = {0, interval_lane(sweep->profile, 0, process), thread};
    uint32_t innermost = 0;
    for (size_t i = 0; i < COUNT_OF(lanes); i++) {
        uint32_t *top = &sweep->tops[lanes[i]];
        while (*top && sweep->profile->timed.intervals.items[*top].end_ns < time_ns)
            *top = sweep->below[*top];
        innermost = MAX(innermost, *top);
    }
    return innermost;
}

uint32_t *intervals_around_samples(const struct profile *profile, enum topic_kind kind,
                                   const bool *chosen) {
    const struct profile_samples *samples = &profile->samples;
    AUTO(free) struct moment *moments = NEW_ARRAY(struct moment, samples->count);
    for (size_t i = 0; i < samples->count; i++)
        moments[i] = (struct moment){sample_time_ns(samples, i), i};
    moments_sort(moments, samples->count);
    AUTO(sweep) struct sweep sweep = sweep_begin(profile, kind, chosen);
    uint32_t *around = NEW_ARRAY(uint32_t, samples->count);
    for (size_t i = 0; i < samples->count; i++) {
        uint32_t thread = sample_id(samples, moments[i].index, DIMENSION_THREAD);
        sweep_advance(&sweep, moments[i].time_ns, profile->timed.intervals.count - 1);
        around[moments[i].index] = sweep_innermost(&sweep, moments[i].time_ns, thread,
                                                   profile->threads.items[thread].process);
    }
    return around;
}

uint32_t *intervals_around_intervals(const struct profile *profile, enum topic_kind kind,
                                     const bool *chosen) {
    size_t count = profile->timed.intervals.count;
    AUTO(sweep) struct sweep sweep = sweep_begin(profile, kind, chosen);
    uint32_t *around = NEW_ARRAY(uint32_t, count);
    for (uint32_t id = 1; id < count; id++) {
        const struct profile_interval *interval = &profile->timed.intervals.items[id];
        bool is_of_kind = interval_kind(profile, id) == kind;
        sweep_advance(&sweep, interval->begin_ns + 1, is_of_kind ? id : count - 1);
        around[id] = is_of_kind && (!chosen || chosen[id])
                         ? id
                         : sweep_innermost(&sweep, interval->begin_ns + 1, interval->thread,
                                           interval->process);
    }
    return around;
}

size_t counter_readings_before(const struct profile_counter *counter, uint64_t time_ns) {
    size_t low = 0, high = counter->readings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (counter->readings.items[middle].time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
