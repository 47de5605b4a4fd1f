/* A wait is long, unlike a sample, so it may lie in several tasks or frames. It is cut at their
 * edges, and each part then lies in the same ones as its end. */
#include "base/memory.h"
#include "profile/load/load.h"
#include "profile/moments.h"

/* A frame cuts the wait of every idle thread, so the parts could outgrow memory. */
enum { SPARE_PART_LIMIT = 10000000 };

typedef VECTOR(uint64_t) time_vector;

/* By `interval_lane`, and in order. */
struct edges {
    const struct profile *profile;
    time_vector *lanes;
    size_t lane_count;
};

static void edges_deinit(struct edges *edges) {
    for (size_t lane = 0; lane < edges->lane_count; lane++)
        vector_deinit(&edges->lanes[lane]);
    free(edges->lanes);
}
DEFINE_AUTO_DEINIT(edges)

static void edges_init(struct edges *edges, const struct profile *profile) {
    size_t lane_count = profile->threads.count + profile->processes.count, count = 0;
    *edges = (struct edges){profile, NEW_ARRAY(time_vector, lane_count), lane_count};
    AUTO(free) struct moment *moments =
        NEW_ARRAY(struct moment, 2 * profile->timed.intervals.count);
    for (uint32_t id = 1; id < profile->timed.intervals.count; id++) {
        const struct profile_interval *interval = &profile->timed.intervals.items[id];
        if (interval_kind(profile, id) == TOPIC_MARK ||
            interval_kind(profile, id) == TOPIC_GC_PAUSE ||
            topic_is_on_gpu(interval_kind(profile, id)))
            continue;
        size_t lane = interval_lane(profile, interval->thread, interval->process);
        moments[count++] = (struct moment){interval->begin_ns, lane};
        moments[count++] = (struct moment){interval->end_ns, lane};
    }
    moments_sort(moments, count);
    for (size_t i = 0; i < count; i++)
        vector_push(&edges->lanes[moments[i].index], moments[i].time_ns);
}

static size_t count_before(const time_vector *lane, uint64_t time_ns) {
    return moments_before(lane->items, sizeof *lane->items, lane->count, 0, time_ns);
}

/* How many edges lie inside a wait, and the last of them. */
static size_t find_edges(const struct edges *edges, size_t sample, uint64_t *last_ns) {
    const struct profile *profile = edges->profile;
    const struct profile_samples *samples = &profile->samples;
    struct time_range span = sample_known_span(samples, sample);
    uint32_t thread = sample_id(samples, sample, DIMENSION_THREAD);
    size_t lanes[] = {0, interval_lane(profile, 0, profile->threads.items[thread].process), thread};
    size_t count = 0;
    *last_ns = 0;
    for (size_t i = 0; i < COUNT_OF(lanes); i++) {
        const time_vector *lane = &edges->lanes[lanes[i]];
        size_t end = count_before(lane, span.end_ns);
        if (end == 0 || lane->items[end - 1] <= span.begin_ns)
            continue;
        count += end - count_before(lane, span.begin_ns + 1);
        *last_ns = MAX(*last_ns, lane->items[end - 1]);
    }
    return count;
}

void loader_cut_waits(struct loader *loader) {
    struct profile *profile = loader->profile;
    struct profile_samples *samples = &profile->samples;
    if (profile->waits.count == 0)
        return;
    AUTO(edges) struct edges edges;
    edges_init(&edges, profile);
    size_t count = samples->count, part_count = 0;
    uint64_t edge_ns;
    for (size_t i = 0; i < count; i++)
        if (sample_is_wait(samples, i))
            part_count += find_edges(&edges, i, &edge_ns);
    if (part_count > SPARE_PART_LIMIT + 2 * profile->timed.intervals.count) {
        vector_push(&profile->notices,
                    (struct record_notice){"the waits span too many tasks and frames to be divided "
                                           "among them, so each counts where it ends",
                                           "record a shorter run"});
        return;
    }
    for (size_t i = 0; part_count > 0 && i < count; i++) {
        while (sample_is_wait(samples, i) && find_edges(&edges, i, &edge_ns) > 0) {
            size_t later = profile_samples_repeat(samples, i);
            profile_samples_cut_wait(samples, later, (struct time_range){edge_ns, UINT64_MAX});
            profile_samples_cut_wait(samples, i, (struct time_range){0, edge_ns});
        }
    }
}
