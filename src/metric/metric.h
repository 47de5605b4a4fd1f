/* Metrics. A metric is an amount that each sample has and that adds up. Which ones there are
 * depends on the profile: a kind of metric may need something that was not recorded, or come once
 * for each event. A new kind is an id here and a row in metric.c. */
#pragma once

#include "metric/value.h"
#include "profile/profile.h"

enum metric_id {
    METRIC_CPU_TIME,
    METRIC_EFFECTIVE_TIME,
    METRIC_SPIN_TIME, /* this and the overhead are followed by their parts, as in `enum activity` */
    METRIC_SPIN_IMBALANCE,
    METRIC_SPIN_LOCK,
    METRIC_SPIN_MPI,
    METRIC_SPIN_OTHER,
    METRIC_OVERHEAD_TIME,
    METRIC_OVERHEAD_CREATION,
    METRIC_OVERHEAD_SCHEDULING,
    METRIC_OVERHEAD_REDUCTION,
    METRIC_OVERHEAD_ATOMICS,
    METRIC_OVERHEAD_OTHER,
    METRIC_WAIT_TIME,
    METRIC_WAIT_COUNT,
    METRIC_SAMPLED_WAIT_TIME,
    METRIC_PREEMPTION_TIME,
    METRIC_OFF_CPU_TIME, /* that is not known to be either */
    METRIC_THREAD_TIME,  /* on a CPU or off it */
    METRIC_CRITICAL_TIME,
    METRIC_IDLE_CORE_TIME,
    METRIC_WAIT_TIME_IDLE,
    METRIC_WAIT_TIME_POOR,
    METRIC_WAIT_TIME_OK,
    METRIC_WAIT_TIME_IDEAL,
    METRIC_WAIT_TIME_OVER,
    METRIC_EFFECTIVE_TIME_IDLE,
    METRIC_EFFECTIVE_TIME_POOR,
    METRIC_EFFECTIVE_TIME_OK,
    METRIC_EFFECTIVE_TIME_IDEAL,
    METRIC_EFFECTIVE_TIME_OVER,
    METRIC_MEMORY_TIME,
    METRIC_ESTIMATED_MEMORY_TIME,
    METRIC_LATENCY,
    METRIC_LOADS,
    METRIC_STORES,
    METRIC_LLC_MISSES,
    METRIC_REMOTE_TIME,
    METRIC_LOCAL_TIME,
    METRIC_PAGE_FAULTS,
    METRIC_ALLOCATION_SIZE,
    METRIC_DEALLOCATION_SIZE,
    METRIC_ALLOCATIONS,
    METRIC_LIVE_SIZE,
    METRIC_PEAK_SIZE,
    METRIC_IO_TIME,
    METRIC_BYTES_READ,
    METRIC_BYTES_WRITTEN,
    METRIC_IO_CALLS,
    METRIC_MPI_TIME,
    METRIC_MPI_IMBALANCE,
    METRIC_MPI_DELAY_CAUSED,
    METRIC_MPI_CALLS,
    METRIC_MPI_BYTES,
    METRIC_GPU_TIME,
    METRIC_GPU_INSTANCES,
    METRIC_GPU_QUEUE_TIME,
    METRIC_GPU_BYTES,
    METRIC_GPU_CALL_TIME,
    METRIC_GPU_CALLS,
    METRIC_EVENT_COUNT,   /* for each event */
    METRIC_EVENT_SAMPLES, /* for each event */
    METRIC_SAMPLE_COUNT,
    METRIC_LOST_SAMPLES,
    METRIC_ID_COUNT,
};

/* No profile has more metrics, even with each of them again as an input of ratios. */
enum { METRIC_LIMIT = 2 * (METRIC_ID_COUNT + 2 * RECORD_EVENT_LIMIT) };

/* Plain data, passed by value. It holds for one profile; `metric_in` carries it to another. */
struct metric {
    enum metric_id id;
    enum unit unit;    /* UNIT_NONE if it was not measured: no value, which is not the same as 0 */
    uint32_t event;    /* 0 unless it is one event's */
    bool stands_alone; /* a part that is shown without its whole, and so by its own title */
    bool is_input;     /* of ratios, which a table shows in its place */
    const char *event_name;
    const char *brief; /* a word that tells it from the profile's other times; may be NULL */
};

/* `id` is not one of those for each event. */
struct metric metric_of(const struct profile *profile, enum metric_id id);
struct metric metric_of_event(const struct profile *profile, enum metric_id id, uint32_t event);

/* The metric of the same title in another profile, where it may be unmeasured. */
struct metric metric_in(const struct profile *profile, struct metric metric);

/* Each of these fills an array of METRIC_LIMIT and returns how many there are: all that a report
 * can show, the ones that it shows unless asked (at least 1), and those of one id. */
size_t metrics_available(const struct profile *profile, struct metric *out);
size_t metrics_default(const struct profile *profile, struct metric *out);
size_t metrics_with_id(const struct profile *profile, enum metric_id id, struct metric *out);

/* The counts that rows can have: of the counters that took samples, or without any of all events.
 */
size_t metrics_of_sampled_events(const struct profile *profile, struct metric *out);

/* What one sample adds to the metric. */
uint64_t metric_amount(const struct profile *profile, const struct metric *metric, size_t sample);
uint64_t metric_total(const struct profile *profile, struct metric metric);

/* Adds it to `sums` by the ids in a dimension: of the samples that `passes` marks, or for NULL all.
 */
void metric_add_by_id(const struct profile *profile, struct metric metric, enum dimension dimension,
                      const bool *passes, uint64_t *sums);

/* A pass over all samples goes a batch at a time, and skips those that a metric has no part in:
 *
 *     for (struct batch batch = {0}; batch_next(profile, &batch);) */
enum { BATCH_SIZE = 1024 };

struct batch {
    size_t first, count;
    unsigned activities; /* the set of those that its samples have */
};

bool batch_next(const struct profile *profile, struct batch *batch);

/* What each sample of a batch adds. False, and fills nothing, if none can add anything. */
bool metric_amounts(const struct profile *profile, const struct metric *metric,
                    const struct batch *batch, uint64_t amounts[BATCH_SIZE]);

/* The set of activities whose samples may add to it. */
unsigned metric_activities(struct metric metric);

/* Whether it rests on samples of a running thread, and so has their error. */
static inline bool metric_is_sampled(struct metric metric) {
    return metric_activities(metric) & ACTIVITIES_ON_CPU;
}

/* Whether it is what an analysis of memory or I/O is about, and so stands before CPU Time. */
bool metric_leads(struct metric metric);

static inline bool metric_is_of_operations(struct metric metric) {
    return !(metric_activities(metric) & ACTIVITIES_OF_TIME);
}

static inline bool metric_equals(struct metric a, struct metric b) {
    return a.id == b.id && a.event == b.event;
}

static inline struct value metric_value(struct metric metric, uint64_t sum) {
    return value_integer(metric.unit, sum);
}

/* A part of another metric is "Whole:Part", and an event's is "Kind:EVENT". */
const char *metric_title(struct metric metric, struct arena *arena);

/* The title without what comes before the part or the event. */
const char *metric_own_title(struct metric metric);
bool metric_is_part(struct metric metric);

/* Whether it depends on what other threads did meanwhile, which takes a pass over the whole run. */
bool metric_needs_occupancy(struct metric metric);

/* Whether this is its title, in any case and spacing. A part of CPU Time may go by its own, and
 * one of operations by its brief one. */
bool metric_is_named(struct metric metric, const char *name);
