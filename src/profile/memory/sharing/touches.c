#include "profile/memory/sharing/touches.h"

#include "base/clock.h"
#include "base/memory.h"

enum {
    /* A thread that is away from some data for more intervals than this has left it. */
    REACH_INTERVALS = 25,
    /* One that has it to itself for more samples than this was handed it. */
    LONGEST_VISIT = 2,
    /* Samples that are closer than this part of an interval were taken at the same time. */
    INSTANTS_PER_INTERVAL = 16,
    /* Threads that take very short turns seem to overlap in some of their meetings. */
    MEETINGS_PER_OVERLAP = 32,
};

static int compare_presences(const void *left, const void *right) {
    const struct presence *a = left, *b = right;
    return COMPARE(a->thread, b->thread) ?: COMPARE(a->time_ns, b->time_ns);
}

static void add_touch(struct touches *touches, const struct profile *profile, size_t sample) {
    const struct profile_samples *samples = &profile->samples;
    uint32_t access = sample_id(samples, sample, DIMENSION_ACCESS);
    const struct record_access *record = &profile->memory.accesses.items[access].record;
    enum activity activity = sample_id(samples, sample, DIMENSION_ACTIVITY);
    /* A thread at a barrier would wait as long without the line. Data that is its thread's own may
     * have an offset in place of its address. */
    if (!access || (record->flags & ACCESS_LACKS_LINE) || activity == ACTIVITY_FAULT ||
        activity == ACTIVITY_SPIN_IMBALANCE ||
        profile->memory.objects.items[record->object].kind == MEMORY_THREAD_LOCAL)
        return;
    uint32_t thread = sample_id(samples, sample, DIMENSION_THREAD);
    bool is_watched = activity == ACTIVITY_WATCHED_WRITE;
    uint64_t gap_ns = sample_duration_ns(samples, sample);
    uint64_t room = CACHE_LINE_SIZE - record->address % CACHE_LINE_SIZE;
    vector_push(&touches->all,
                (struct touch){
                    .time_ns = sample_time_ns(samples, sample),
                    .address = record->address,
                    .process = profile->threads.items[thread].process,
                    .thread = thread,
                    .cpu = sample_id(samples, sample, DIMENSION_CPU),
                    .access = access,
                    .stack = sample_id(samples, sample, DIMENSION_STACK),
                    .width = MIN(MAX(record->width, 1), room),
                    .weight = is_watched ? SHARING_QUORUM : 1,
                    .writes = record->flags & ACCESS_WRITES,
                    .is_watched = is_watched,
                    .came_from_other_core = record->level == LEVEL_OTHER_CORE,
                    .is_rapid = is_watched && gap_ns > 0 && gap_ns < SHARING_RARE_WRITE_NS,
                });
}

void touches_init(struct touches *touches, const struct profile *profile) {
    *touches = (struct touches){0};
    AUTO(free) uint32_t *thread_counts = NEW_ARRAY(uint32_t, profile->processes.count);
    vector_each (thread, &profile->threads)
        thread_counts[thread->process] += thread->process != 0;
    const struct profile_samples *samples = &profile->samples;
    uint64_t sampled_ns = 0;
    for (size_t i = 0; i < samples->count; i++) {
        uint32_t thread = sample_id(samples, i, DIMENSION_THREAD);
        if (thread_counts[profile->threads.items[thread].process] < 2)
            continue;
        add_touch(touches, profile, i);
        if (!sample_is_on_cpu(samples, i) || !sample_id(samples, i, DIMENSION_EVENT) ||
            !sample_weight_ns(samples, i))
            continue;
        sampled_ns += sample_weight_ns(samples, i);
        vector_push(&touches->presences, (struct presence){sample_time_ns(samples, i), thread,
                                                           sample_id(samples, i, DIMENSION_CPU)});
    }
    size_t count = touches->presences.count;
    touches->interval_ns = count > 0 ? sampled_ns / count : NS_PER_MS;
    vector_sort(&touches->presences, compare_presences);
}

void touches_deinit(struct touches *touches) {
    vector_deinit(&touches->all);
    vector_deinit(&touches->presences);
}

static int compare_places(const struct touch *a, const struct touch *b) {
    return COMPARE(a->place, b->place) ?: COMPARE(a->process, b->process);
}

static int compare_touches(const void *left, const void *right) {
    const struct touch *a = left, *b = right;
    return compare_places(a, b) ?: COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->access, b->access);
}

void touches_sort(struct touches *touches) { vector_sort(&touches->all, compare_touches); }

struct touch_group touches_next_group(const struct touches *touches, struct touch_group group) {
    if (touches->all.count == 0)
        return group;
    struct touch *begin = group.end ?: touches->all.items, *end = begin;
    while (end < touches->all.items + touches->all.count && compare_places(begin, end) == 0)
        end++;
    return (struct touch_group){begin, end};
}

static bool is_elsewhere(const struct presence *presence, const struct touch *touch) {
    return !touch->cpu || presence->cpu != touch->cpu;
}

/* Whether the thread was on another CPU at the time of the touch: either it was sampled just then,
 * or the samples before and after are so close that it cannot have stopped for long. */
static bool ran_beside(const struct touches *touches, uint32_t thread, const struct touch *touch) {
    const struct presence *all = touches->presences.items, key = {touch->time_ns, thread};
    size_t low = 0, count = touches->presences.count;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_presences(&all[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool has_before =
        low > 0 && all[low - 1].thread == thread && is_elsewhere(&all[low - 1], touch);
    bool has_after = low < count && all[low].thread == thread && is_elsewhere(&all[low], touch);
    uint64_t before_ns = has_before ? touch->time_ns - all[low - 1].time_ns : UINT64_MAX;
    uint64_t after_ns = has_after ? all[low].time_ns - touch->time_ns : UINT64_MAX;
    return MIN(before_ns, after_ns) <= touches->interval_ns / INSTANTS_PER_INTERVAL ||
           (has_before && has_after && before_ns + after_ns <= touches->interval_ns / 4 * 5);
}

/* Where the thread of the touch before comes back, if that is soon, and this one was not seen often
 * meanwhile. Else NULL. */
static const struct touch *find_return(const struct touches *touches, const struct touch *touch,
                                       const struct touch *end) {
    const struct touch *host = touch - 1;
    size_t length = 0;
    for (const struct touch *next = touch; next < end && length <= LONGEST_VISIT; next++) {
        if (next->time_ns - host->time_ns > REACH_INTERVALS * touches->interval_ns)
            break;
        if (next->thread == host->thread)
            return next;
        length += next->thread == touch->thread && !next->is_watched;
    }
    return NULL;
}

struct touch_group touches_meet(const struct touches *touches, struct touch_group group) {
    struct touch_group company = {0};
    size_t meeting_count = 0, overlap_count = 0;
    touch_each (touch, group) {
        touch->meets = touch->overlaps = touch->disturbs = false;
        if (touch == group.begin)
            continue;
        struct touch *host = touch - 1;
        if (touch->thread == host->thread || (touch->cpu && touch->cpu == host->cpu))
            continue;
        const struct touch *again = find_return(touches, touch, group.end);
        if (!again)
            continue;
        touch->meets = true;
        meeting_count++;
        company = (struct touch_group){company.begin ?: host, touch + 1};
        if (!touch->came_from_other_core && !host->came_from_other_core &&
            !ran_beside(touches, host->thread, touch))
            continue;
        touch->overlaps = true;
        overlap_count++;
        touch->disturbs = touch->writes;
        host->disturbs |= host->writes && again->writes;
    }
    return overlap_count * MEETINGS_PER_OVERLAP >= meeting_count ? company
                                                                 : (struct touch_group){0};
}

double touches_company_share(const struct touches *touches, struct touch_group group) {
    uint64_t reach_ns = REACH_INTERVALS * touches->interval_ns;
    size_t close_count = 0;
    /* A watchpoint looks only now and then, so its meetings stand for the time between. */
    const struct touch *meeting = group.begin, *last_watched = NULL;
    touch_each (touch, group)
        last_watched = touch->overlaps && touch->is_watched ? touch : last_watched;
    bool is_watched = false;
    touch_each (touch, group) {
        is_watched =
            (is_watched || (touch->overlaps && touch->is_watched)) && touch <= last_watched;
        while (meeting < group.end &&
               (!meeting->overlaps || meeting->time_ns + reach_ns < touch->time_ns))
            meeting++;
        close_count +=
            is_watched || (meeting < group.end && meeting->time_ns <= touch->time_ns + reach_ns);
    }
    return (double)close_count / (double)(group.end - group.begin);
}
