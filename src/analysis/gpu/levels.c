#include "analysis/gpu/levels.h"

#include "base/clock.h"
#include "query/counters.h"
#include "trace/property.h"

/* How far the clock of the counters may be from that of the kernels. */
#define CLOCK_DOUBT_NS (2 * NS_PER_MS)

static const char *const figure_names[GPU_FIGURE_COUNT] = {GAUGE_GPU_ACTIVE, GAUGE_GPU_STALLED,
                                                           GAUGE_GPU_IDLE,   GAUGE_GPU_READS,
                                                           GAUGE_GPU_WRITES, GAUGE_GPU_MISSES};

struct reader {
    const struct profile *profile;
    const struct filter *filter;
    const char *device;
    const struct profile_counter *counters[GPU_FIGURE_COUNT];
};

struct sums {
    double areas[GPU_FIGURE_COUNT], seconds[GPU_FIGURE_COUNT];
    uint64_t total_ns;
};

/* NULL unless it is a GPU's gauge, and no part of a sum. */
static const char *device_of(const struct profile *profile, const struct profile_counter *counter) {
    const struct profile_topic *topic = &profile->timed.topics.items[counter->topic];
    const char *domain = profile_string(profile, topic->domain);
    size_t length = strlen(GAUGE_GPU_DOMAIN);
    return topic->unit && !counter->is_part && strncmp(domain, GAUGE_GPU_DOMAIN, length) == 0
               ? domain + length
               : NULL;
}

static const char *name_of(const struct profile *profile, const struct profile_counter *counter) {
    return profile_string(profile, profile->timed.topics.items[counter->topic].name);
}

/* Nothing was measured after the last reading. */
static struct counter_level level_in(const struct reader *reader,
                                     const struct profile_counter *counter,
                                     struct time_range range) {
    range.end_ns = MIN(range.end_ns, vector_last(&counter->readings)->time_ns);
    return counter_level(reader->profile, counter, reader->filter, range);
}

static void add_range(const struct reader *reader, struct time_range range, struct sums *sums) {
    for (int i = 0; i < GPU_FIGURE_COUNT; i++) {
        if (!reader->counters[i])
            continue;
        struct counter_level level = level_in(reader, reader->counters[i], range);
        sums->areas[i] += level.area;
        sums->seconds[i] += level.seconds;
    }
}

static struct gpu_figures figures_of(const struct reader *reader, const char *kernel,
                                     const struct sums *sums) {
    struct gpu_figures figures = {reader->device, kernel, .total_ns = sums->total_ns};
    for (int i = 0; i < GPU_FIGURE_COUNT; i++) {
        figures.means[i] = sums->seconds[i] > 0 ? sums->areas[i] / sums->seconds[i] : (double)NAN;
        figures.seconds = MAX(figures.seconds, sums->seconds[i]);
    }
    return figures;
}

/* Adds the samples that surely lie inside the range. */
static void add_whole_samples(const struct reader *reader, struct time_range range,
                              struct sums *sums) {
    if (range.end_ns <= range.begin_ns + 2 * CLOCK_DOUBT_NS)
        return;
    const struct profile_counter *active = reader->counters[GPU_ACTIVE];
    size_t first = counter_readings_before(active, range.begin_ns + CLOCK_DOUBT_NS);
    size_t end = counter_readings_before(active, range.end_ns - CLOCK_DOUBT_NS + 1);
    if (first + 1 < end)
        add_range(reader,
                  (struct time_range){active->readings.items[first].time_ns,
                                      active->readings.items[end - 1].time_ns},
                  sums);
}

/* A kernel gets the samples in which the program ran nothing else on its device. */
static void add_kernels(const struct reader *reader, struct gpu_levels *levels) {
    const struct profile *profile = reader->profile;
    const struct profile_timed *timed = &profile->timed;
    AUTO(vector) id_vector ids = {0};
    for (uint32_t id = 1; id < timed->intervals.count; id++) {
        uint32_t device = profile->gpu_queues.items[timed->intervals.items[id].gpu_queue].device;
        if (topic_is_on_gpu(interval_kind(profile, id)) &&
            strcmp(profile_string(profile, device), reader->device) == 0)
            vector_push(&ids, id);
    }
    AUTO(vector) VECTOR(struct sums) sums = {0}; /* by topic */
    vector_resize(&sums, timed->topics.count);
    uint64_t busy_until_ns = 0;
    for (size_t i = 0; i < ids.count; i++) {
        const struct profile_interval *interval = &timed->intervals.items[ids.items[i]];
        uint64_t next_ns =
            i + 1 < ids.count ? timed->intervals.items[ids.items[i + 1]].begin_ns : UINT64_MAX;
        if (interval_kind(profile, ids.items[i]) == TOPIC_GPU_KERNEL &&
            !(interval->flags & INTERVAL_IS_ESTIMATE)) {
            struct sums *of_kernel = &sums.items[interval->topic];
            of_kernel->total_ns +=
                filter_unpaused_ns(reader->filter, profile, interval->begin_ns, interval->end_ns);
            add_whole_samples(reader,
                              (struct time_range){MAX(interval->begin_ns, busy_until_ns),
                                                  MIN(interval->end_ns, next_ns)},
                              of_kernel);
        }
        busy_until_ns = MAX(busy_until_ns, interval->end_ns);
    }
    for (uint32_t topic = 0; topic < sums.count; topic++)
        if (sums.items[topic].seconds[GPU_ACTIVE] > 0)
            vector_push(&levels->kernels,
                        figures_of(reader, profile_string(profile, timed->topics.items[topic].name),
                                   &sums.items[topic]));
}

static void add_device(struct reader reader, struct gpu_levels *levels) {
    const struct profile *profile = reader.profile;
    vector_each (known, &levels->devices)
        if (strcmp(known->device, reader.device) == 0)
            return;
    vector_each (counter, &profile->timed.counters)
        for (int i = 0; i < GPU_FIGURE_COUNT; i++)
            if (strcmp(device_of(profile, counter) ?: "", reader.device) == 0 &&
                strcmp(name_of(profile, counter), figure_names[i]) == 0)
                reader.counters[i] = counter;
    struct sums sums = {0};
    add_range(&reader, (struct time_range){0, UINT64_MAX}, &sums);
    struct gpu_figures figures = figures_of(&reader, NULL, &sums);
    if (figures.seconds == 0)
        return;
    vector_push(&levels->devices, figures);
    if (reader.counters[GPU_ACTIVE] && profile->job.hosts.count < 2) /* or gauges are joined */
        add_kernels(&reader, levels);
}

/* False unless the gauge's name has that ending. A process's level is 0 outside its readings. */
static bool read_part(const struct reader *reader, const struct profile_counter *counter,
                      const char *ending, struct arena *arena, struct gpu_part *out) {
    const char *name = name_of(reader->profile, counter);
    int length = (int)strlen(name) - (int)strlen(ending);
    if (length <= 0 || strcmp(name + length, ending) != 0)
        return false;
    struct counter_level level = level_in(reader, counter, (struct time_range){0, UINT64_MAX});
    bool is_targets = counter->process || counter->is_sum;
    double seconds = is_targets ? (double)filter_unpaused_ns(reader->filter, reader->profile, 0,
                                                             reader->profile->elapsed_ns) /
                                      NS_PER_S
                                : level.seconds;
    *out = (struct gpu_part){reader->device, arena_format(arena, "%.*s", length, name),
                             seconds > 0 ? level.area / seconds : 0, level.maximum, is_targets};
    return seconds > 0;
}

static int compare_kernels(const void *left, const void *right) {
    const struct gpu_figures *a = left, *b = right;
    return COMPARE(b->total_ns, a->total_ns) ?: strcmp(a->kernel, b->kernel);
}

struct gpu_levels gpu_levels_of(const struct profile *profile, const struct query *query,
                                struct arena *arena) {
    struct gpu_levels levels = {0};
    vector_each (counter, &profile->timed.counters) {
        struct reader reader = {profile, &query->filter, device_of(profile, counter)};
        struct gpu_part part;
        if (!reader.device)
            continue;
        if (read_part(&reader, counter, GAUGE_GPU_BUSY, arena, &part))
            vector_push(&levels.engines, part);
        else if (read_part(&reader, counter, GAUGE_GPU_MEMORY, arena, &part))
            vector_push(&levels.regions, part);
        else
            add_device(reader, &levels);
    }
    vector_sort(&levels.kernels, compare_kernels);
    return levels;
}

void gpu_levels_deinit(struct gpu_levels *levels) {
    vector_deinit(&levels->engines);
    vector_deinit(&levels->regions);
    vector_deinit(&levels->devices);
    vector_deinit(&levels->kernels);
}
