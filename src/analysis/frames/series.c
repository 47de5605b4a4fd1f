#include "analysis/frames/series.h"

#include "base/memory.h"
#include "query/filter/sieve.h"

static void add_presentation(struct series *series, struct frame_sums *sums,
                             const struct record_frame *frame, uint64_t length_ns) {
    if (frame->thread) {
        sums->presented_ns += length_ns;
        sums->cpu_ns += MIN(frame->cpu_ns, length_ns);
        sums->present_ns += MIN(frame->present_ns, length_ns);
        sums->gpu_wait_ns += MIN(frame->gpu_wait_ns, length_ns);
    }
    if (frame_is_timed(frame)) {
        sums->timed_count++;
        sums->timed_ns += length_ns;
        sums->gpu_ns += frame->gpu_ns;
        vector_push(&series->gpu_times_ns, frame->gpu_ns);
    }
    if (frame_is_timed(frame) || series->timing == FRAME_UNREAD)
        series->timing = frame->timing;
}

static void add_frame(struct series *series, const struct profile_timed *timed, uint32_t id) {
    const struct profile_interval *frame = &timed->intervals.items[id];
    const struct profile_interval *longest = &timed->intervals.items[series->longest];
    series->topic = frame->topic;
    series->count++;
    series->is_presented |= frame->frame != 0;
    if (!interval_is_whole(frame))
        return;
    uint64_t length_ns = frame->end_ns - frame->begin_ns;
    struct frame_sums *sums = &series->sums[frame_pace(timed, id)];
    sums->count++;
    sums->time_ns += length_ns;
    series->time_ns += length_ns;
    vector_push(&series->lengths_ns, length_ns);
    if (!series->longest || length_ns > longest->end_ns - longest->begin_ns)
        series->longest = id;
    if (frame->frame)
        add_presentation(series, sums, &timed->frames.items[frame->frame], length_ns);
}

static int compare_lengths(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int compare_series(const void *left, const void *right) {
    const struct series *a = left, *b = right;
    return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(a->topic, b->topic);
}

void series_list_init(struct series_list *list, const struct profile *profile,
                      const struct filter *filter) {
    const struct profile_timed *timed = &profile->timed;
    *list = (struct series_list){.is_kept = NEW_ARRAY(bool, timed->intervals.count)};
    AUTO(sieve) struct sieve sieve;
    sieve_init(&sieve, profile, filter);
    AUTO(free) struct series *by_topic = NEW_ARRAY(struct series, timed->topics.count);
    for (uint32_t id = 1; id < timed->intervals.count; id++) {
        const struct profile_interval *frame = &timed->intervals.items[id];
        list->is_kept[id] = sieve.intervals[id] && interval_kind(profile, id) == TOPIC_FRAME &&
                            !(frame->flags & INTERVAL_IS_OPEN);
        if (list->is_kept[id])
            add_frame(&by_topic[frame->topic], timed, id);
    }
    for (struct series *series = by_topic; series < by_topic + timed->topics.count; series++) {
        vector_sort(&series->lengths_ns, compare_lengths);
        vector_sort(&series->gpu_times_ns, compare_lengths);
        if (series->count > 0)
            vector_push(&list->all, *series);
    }
    vector_sort(&list->all, compare_series);
}

void series_list_deinit(struct series_list *list) {
    vector_each (series, &list->all) {
        vector_deinit(&series->lengths_ns);
        vector_deinit(&series->gpu_times_ns);
    }
    vector_deinit(&list->all);
    free(list->is_kept);
}

const char *series_untimed_reason(const struct series *series) {
    switch (series->timing) {
    case FRAME_NO_TIMESTAMPS:
        return "the device or the context has no timestamps";
    case FRAME_MEANINGLESS:
        return "this driver's timestamps do not time its drawing";
    case FRAME_DEVICE_GROUP:
        return "groups of devices are not timed";
    default:
        return "too few frames' timestamps could be read";
    }
}
