#include "analysis/frames/contrast.h"

#include "base/clock.h"
#include "base/memory.h"
#include "query/stack/paths.h"

#include <inttypes.h>

/* Of the slow frames' extra time, less what was preempted: with less, nothing is named as their
 * cause. */
enum { CAUSE_PERCENT = 20 };

struct comparer {
    struct contrast *contrast;
    const struct profile *profile;
    struct paths paths;
    struct map hotspots, waits, own_runs; /* rows, from 1 */
    struct map blockers;                  /* time in slow frames, by row and function */
};

static struct excess *find_row(excess_vector *rows, struct map *numbers, uint32_t function,
                               uint32_t object) {
    uint64_t key = map_pair(function, object);
    if (!map_get(numbers, key)) {
        vector_push(rows, (struct excess){function, object});
        map_put(numbers, key, rows->count);
    }
    return &rows->items[map_get(numbers, key) - 1];
}

static uint32_t blamed_function(const struct comparer *comparer, uint32_t stack) {
    return stack ? paths_blamed_frame(&comparer->paths, comparer->profile, stack)->function : 0;
}

static void add_run(struct comparer *comparer, size_t sample, enum frame_pace pace, bool is_own) {
    const struct profile_samples *samples = &comparer->profile->samples;
    const struct paths *paths = &comparer->paths;
    uint32_t frame = paths_innermost_frame(paths, sample_id(samples, sample, DIMENSION_STACK));
    struct excess *row = find_row(&comparer->contrast->hotspots, &comparer->hotspots,
                                  paths->frames.items[frame].function, 0);
    row->time_ns[pace] += sample_weight_ns(samples, sample);
    if (is_own)
        find_row(&comparer->contrast->own_runs, &comparer->own_runs,
                 blamed_function(comparer, sample_id(samples, sample, DIMENSION_STACK)), 0)
            ->time_ns[pace] += sample_weight_ns(samples, sample);
}

static void vote(struct comparer *comparer, struct excess *row, uint32_t blocker,
                 uint64_t time_ns) {
    uint64_t key = map_pair(row - comparer->contrast->waits.items, blocker);
    uint64_t sum_ns = map_get(&comparer->blockers, key) + time_ns;
    map_put(&comparer->blockers, key, sum_ns);
    if (sum_ns > row->blocker_ns) {
        row->blocker = blocker;
        row->blocker_ns = sum_ns;
    }
}

static void add_wait(struct comparer *comparer, size_t sample, enum frame_pace pace) {
    const struct profile *profile = comparer->profile;
    struct contrast *contrast = comparer->contrast;
    const uint32_t *ids = sample_ids(&profile->samples, sample);
    enum activity activity = ids[DIMENSION_ACTIVITY];
    const struct profile_sync_object *object =
        &profile->sync_objects.items[ids[DIMENSION_SYNC_OBJECT]];
    struct excess *row =
        activity == ACTIVITY_BLOCKED
            ? find_row(&contrast->waits, &comparer->waits,
                       blamed_function(comparer, ids[DIMENSION_STACK]), object->label)
            : find_row(&contrast->waits, &comparer->waits, 0, profile->activity_names[activity]);
    uint64_t time_ns = sample_off_cpu_ns(&profile->samples, sample);
    row->time_ns[pace] += time_ns;
    if (pace == PACE_SLOW && activity == ACTIVITY_BLOCKED)
        vote(comparer, row, blamed_function(comparer, ids[DIMENSION_BLOCKER]), time_ns);
    if (pace == PACE_TYPICAL && activity == ACTIVITY_PREEMPTED)
        contrast->preempted_ns += time_ns;
    if (pace == PACE_TYPICAL && activity == ACTIVITY_BLOCKED && object->kind == SYNC_SLEEP)
        contrast->sleep_ns += time_ns;
}

static uint32_t find_busiest_thread(const struct profile *profile, const uint32_t *frames) {
    const struct profile_samples *samples = &profile->samples;
    AUTO(free) uint64_t *times_ns = NEW_ARRAY(uint64_t, profile->threads.count);
    for (size_t i = 0; i < samples->count; i++)
        if (frame_pace(&profile->timed, frames[i]) == PACE_TYPICAL && sample_is_on_cpu(samples, i))
            times_ns[sample_id(samples, i, DIMENSION_THREAD)] += sample_weight_ns(samples, i);
    uint32_t busiest = 0;
    for (uint32_t id = 1; id < profile->threads.count; id++)
        busiest = times_ns[id] > times_ns[busiest] ? id : busiest;
    return busiest;
}

static uint64_t extra_of(const struct series *series, uint64_t slow_ns, uint64_t typical_ns) {
    const struct frame_sums *sums = series->sums;
    double usual_ns = (double)typical_ns * (double)sums[PACE_SLOW].count /
                      (double)MAX(sums[PACE_TYPICAL].count, 1);
    return slow_ns - (uint64_t)MIN(usual_ns, (double)slow_ns);
}

static int compare_rows(const void *left, const void *right) {
    const struct excess *a = left, *b = right;
    return COMPARE(b->extra_ns, a->extra_ns) ?: COMPARE(a->function, b->function)
                                             ?: COMPARE(a->object, b->object);
}

static void rank(excess_vector *rows, const struct series *series) {
    vector_each (row, rows)
        row->extra_ns = extra_of(series, row->time_ns[PACE_SLOW], row->time_ns[PACE_TYPICAL]);
    vector_sort(rows, compare_rows);
}

void contrast_init(struct contrast *contrast, const struct profile *profile,
                   const struct query *query, const struct series_list *list,
                   const struct series *series) {
    const struct profile_timed *timed = &profile->timed;
    *contrast = (struct contrast){
        extra_of(series, series->sums[PACE_SLOW].time_ns, series->sums[PACE_TYPICAL].time_ns)};
    AUTO(free) bool *is_chosen = NEW_ARRAY(bool, timed->intervals.count);
    for (uint32_t id = 1; id < timed->intervals.count; id++)
        is_chosen[id] = list->is_kept[id] && timed->intervals.items[id].topic == series->topic;
    AUTO(free) uint32_t *frames = intervals_around_samples(profile, TOPIC_FRAME, is_chosen);
    uint32_t busiest = find_busiest_thread(profile, frames);
    struct comparer comparer = {contrast, profile};
    paths_init(&comparer.paths, profile, query);
    for (size_t i = 0; i < profile->samples.count; i++) {
        enum frame_pace pace = frame_pace(timed, frames[i]);
        uint32_t presenter = timed->frames.items[timed->intervals.items[frames[i]].frame].thread;
        bool is_own = sample_id(&profile->samples, i, DIMENSION_THREAD) == (presenter ?: busiest);
        if (pace != PACE_UNKNOWN && sample_is_on_cpu(&profile->samples, i))
            add_run(&comparer, i, pace, is_own);
        else if (pace != PACE_UNKNOWN && is_own && sample_is_wait(&profile->samples, i))
            add_wait(&comparer, i, pace);
    }
    rank(&contrast->hotspots, series);
    rank(&contrast->waits, series);
    rank(&contrast->own_runs, series);
    paths_deinit(&comparer.paths);
    map_deinit(&comparer.hotspots);
    map_deinit(&comparer.waits);
    map_deinit(&comparer.own_runs);
    map_deinit(&comparer.blockers);
}

void contrast_deinit(struct contrast *contrast) {
    vector_deinit(&contrast->hotspots);
    vector_deinit(&contrast->waits);
    vector_deinit(&contrast->own_runs);
}

static struct excess first_named(const excess_vector *rows) {
    vector_each (row, rows)
        if (row->function)
            return *row;
    return (struct excess){0};
}

/* A span grows with its frame, whatever made that long. */
static uint64_t extra_gpu_ns(const struct series *series) {
    const struct frame_sums *slow = &series->sums[PACE_SLOW], *usual = &series->sums[PACE_TYPICAL];
    if (series->timing != FRAME_BUSY || usual->timed_count == 0)
        return 0;
    return slow->gpu_ns - MIN(usual->gpu_ns / usual->timed_count * slow->timed_count, slow->gpu_ns);
}

bool contrast_describe(const struct contrast *contrast, const struct profile *profile,
                       const struct series *series, struct buffer *text) {
    uint64_t count = series->sums[PACE_SLOW].count;
    if (count == 0 || series->sums[PACE_TYPICAL].count == 0)
        return false;
    buffer_printf(text, "%" PRIu64 " slow frame%s took %.1f ms more than %s", count,
                  count > 1 ? "s" : "", (double)contrast->extra_ns / NS_PER_MS,
                  count > 1 ? "typical ones" : "a typical one");
    struct excess run = first_named(&contrast->own_runs), wait = first_named(&contrast->waits);
    struct excess cause = run.extra_ns >= wait.extra_ns ? run : wait;
    uint64_t preempted_ns = 0;
    vector_each (row, &contrast->waits)
        if (row->object == profile->activity_names[ACTIVITY_PREEMPTED])
            preempted_ns += row->extra_ns;
    uint64_t least_ns = contrast->extra_ns / 100 * CAUSE_PERCENT;
    preempted_ns = MIN(preempted_ns, contrast->extra_ns);
    if (cause.extra_ns > MAX(least_ns / 4, least_ns - preempted_ns / 100 * CAUSE_PERCENT)) {
        buffer_printf(text, ". For %.0f%% of that, %s ",
                      MIN(value_percent(cause.extra_ns, contrast->extra_ns).real, 100),
                      profile_function_name(profile, cause.function));
        buffer_printf(text, cause.object ? "waited for %s" : "ran",
                      profile_string(profile, cause.object));
        if (cause.blocker)
            buffer_printf(text, ", held up by %s", profile_function_name(profile, cause.blocker));
    }
    uint64_t gpu_ns = extra_gpu_ns(series);
    if (gpu_ns > contrast->extra_ns / 2)
        buffer_printf(text, ". The GPU worked %.1f ms longer on them", (double)gpu_ns / NS_PER_MS);
    if (preempted_ns > least_ns)
        buffer_printf(text, ". For %.0f%%, other threads had the CPU",
                      value_percent(preempted_ns, contrast->extra_ns).real);
    return true;
}
