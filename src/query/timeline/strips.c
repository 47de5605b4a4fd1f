#include "query/timeline/strips.h"

#include "base/memory.h"

enum { BAR_BIN_COUNT = 3 }; /* that short intervals are merged over */

static uint64_t length_ns(const struct profile_interval *interval) {
    return interval->end_ns - MIN(interval->begin_ns, interval->end_ns);
}

static void place(struct strip *strip, const struct profile_interval *intervals, uint32_t id) {
    size_t level = 0;
    while (level < strip->level_count &&
           intervals[*vector_last(&strip->levels[level])].end_ns > intervals[id].begin_ns)
        level++;
    if (level == STRIP_LEVEL_LIMIT) {
        strip->hidden_count++;
        return;
    }
    strip->level_count = MAX(strip->level_count, level + 1);
    vector_push(&strip->levels[level], id);
}

void strips_init(struct strips *strips, const struct profile *profile) {
    *strips = (struct strips){0};
    AUTO(map) struct map numbers = {0};
    const struct profile_interval *intervals = profile->timed.intervals.items;
    for (uint32_t id = 1; id < profile->timed.intervals.count; id++) {
        const struct profile_interval *interval = &intervals[id];
        const struct profile_topic *topic = &profile->timed.topics.items[interval->topic];
        if (topic->kind == TOPIC_REGION && length_ns(interval) == 0)
            continue; /* a sum of short instances, which has no place in time */
        bool is_shared = topic->kind == TOPIC_MARK;
        uint32_t thread = is_shared ? 0 : interval->thread;
        uint32_t process = is_shared ? 0 : interval->process;
        uint32_t domain = topic->kind == TOPIC_FRAME ? topic->domain : 0;
        enum topic_kind kind = topic_is_on_gpu(topic->kind) ? TOPIC_GPU_KERNEL : topic->kind;
        uint32_t queue = kind == TOPIC_GPU_KERNEL ? interval->gpu_queue : 0;
        uint64_t key =
            map_pair(interval_lane(profile, thread, process) * (TOPIC_KIND_COUNT + 1) + kind,
                     domain ?: queue);
        if (!map_get(&numbers, key)) {
            vector_push(&strips->list, (struct strip){kind, thread, process, domain, queue});
            vector_last(&strips->list)->slow_ns = topic->slow_ns;
            map_put(&numbers, key, strips->list.count);
        }
        place(&strips->list.items[map_get(&numbers, key) - 1], intervals, id);
    }
}

void strips_deinit(struct strips *strips) {
    vector_each (strip, &strips->list)
        for (size_t level = 0; level < strip->level_count; level++)
            vector_deinit(&strip->levels[level]);
    vector_deinit(&strips->list);
}

void strip_find_bars(const struct strip *strip, size_t level, const struct profile *profile,
                     const bool *is_kept, struct bins bins, bar_vector *out) {
    const struct profile_interval *intervals = profile->timed.intervals.items;
    const id_vector *ids = &strip->levels[level];
    size_t first = 0;
    for (size_t end = ids->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (intervals[ids->items[middle]].end_ns < bins.range.begin_ns)
            first = middle + 1;
        else
            end = middle;
    }
    uint64_t reach_ns = BAR_BIN_COUNT * (bins_length_ns(bins) / bins.count);
    struct bar *bar = NULL;
    for (size_t i = first; i < ids->count; i++) {
        uint32_t id = ids->items[i];
        const struct profile_interval *interval = &intervals[id];
        if (interval->begin_ns > bins.range.end_ns)
            break;
        if (!bar || interval->end_ns - bar->range.begin_ns > reach_ns) {
            vector_push(out, (struct bar){{interval->begin_ns}, id});
            bar = vector_last(out);
        }
        bar->range.end_ns = interval->end_ns;
        bar->count++;
        bar->busy_ns += length_ns(interval);
        bar->is_kept |= is_kept[id];
        if (length_ns(interval) > length_ns(&intervals[bar->longest]))
            bar->longest = id;
    }
}
