/* The timed things of a profile: intervals, such as tasks, frames and regions, and counters.
 *
 * Each kind of interval that rows are made of has a dimension, in which a sample's id is the
 * innermost interval that it was taken in: of those that were open, the one that began last. */
#pragma once

#include "base/interner.h"
#include "trace/record.h"

#define PROFILE_SERIAL_NAME "[Serial]"

struct profile;

/* No two are equal. */
struct profile_topic {
    uint32_t kind; /* enum topic_kind */
    uint32_t domain, name;
    uint32_t unit;    /* enum reading_unit */
    uint64_t slow_ns; /* a longer frame is slow; 0 for other kinds */
};

/* It holds the moments after `begin_ns`, up to and with `end_ns`. */
struct profile_interval {
    uint64_t begin_ns, end_ns;
    uint32_t topic;
    uint32_t thread, process; /* with a thread, that thread's process */
    uint32_t flags;           /* enum interval_flag */
    uint32_t details;
    uint32_t label; /* a frame's is "DOMAIN:NUMBER", and any other's its topic's name */
    uint32_t part;  /* of a region, or 0 */
    uint32_t frame; /* if it was presented, or 0 */
    uint32_t gpu_queue;
};

struct profile_region {
    uint32_t topic, stack;
    uint32_t schedule;  /* a name, which may be "" */
    uint32_t function;  /* likewise, or 0 */
    uint32_t team_size; /* the largest */
    uint32_t file, line;
};

struct profile_reading {
    uint64_t time_ns;
    double value;
};

/* The readings of one topic in one thread or process. */
struct profile_counter {
    uint32_t label; /* the topic's name, with its domain and owner if others have that name too */
    uint32_t topic, thread, process;
    VECTOR(struct profile_reading) readings; /* in order of time; at least one */
    bool is_sum, is_part; /* of a level that Attune measured in several processes */
};

/* How a frame's length compares with those of its domain. */
enum frame_pace { PACE_UNKNOWN, PACE_TYPICAL, PACE_SLOW, PACE_COUNT };

struct profile_timed {
    VECTOR(struct profile_topic) topics;
    VECTOR(struct profile_interval) intervals; /* by begin, and outer ones before inner ones */
    VECTOR(struct profile_counter)
    counters;              /* in the order to show, with no entry for the unknown */
    uint32_t outside_task; /* the name of the time that is in no task */
    uint32_t serial;       /* likewise, in no region */
    VECTOR(struct profile_region) regions;
    VECTOR(struct record_region_part) parts; /* with indexes for ids */
    VECTOR(struct record_frame) frames;      /* with an index for the thread */
    uint32_t pace_names[PACE_COUNT];
};

static inline bool topic_is_on_gpu(enum topic_kind kind) {
    return kind == TOPIC_GPU_KERNEL || kind == TOPIC_GPU_TRANSFER;
}

void profile_timed_deinit(struct profile_timed *timed);

/* How many of its readings came before a moment. */
size_t counter_readings_before(const struct profile_counter *counter, uint64_t time_ns);

/* Whether Attune measured it, and not the target or an imported file. */
static inline bool counter_is_own(const struct profile_timed *timed,
                                  const struct profile_counter *counter) {
    return timed->topics.items[counter->topic].unit != READING_UNKNOWN;
}

/* All 0 for an interval that is of no region. */
static inline const struct record_region_part *interval_part(const struct profile_timed *timed,
                                                             uint32_t interval) {
    return &timed->parts.items[timed->intervals.items[interval].part];
}

static inline bool interval_is_whole(const struct profile_interval *interval) {
    return interval->topic && !(interval->flags & (INTERVAL_IS_OPEN | INTERVAL_LACKS_BEGIN));
}

/* Of a frame, or of interval 0. */
static inline enum frame_pace frame_pace(const struct profile_timed *timed, uint32_t interval) {
    const struct profile_interval *frame = &timed->intervals.items[interval];
    if (!interval_is_whole(frame))
        return PACE_UNKNOWN;
    bool is_slow = frame->end_ns - frame->begin_ns > timed->topics.items[frame->topic].slow_ns;
    return is_slow ? PACE_SLOW : PACE_TYPICAL;
}

/* Puts the intervals in their order. They are in that of the trace. */
void intervals_sort(struct profile_timed *timed);

enum topic_kind interval_kind(const struct profile *profile, uint32_t interval);

/* Numbers the owners of intervals: everything, then each thread, then each process. */
size_t interval_lane(const struct profile *profile, uint32_t thread, uint32_t process);

/* For each sample, or for the beginning of each interval, the innermost interval of a kind that it
 * lies in, or 0. An interval lies in itself. Only the `chosen` intervals count, or all for NULL.
 * The caller frees the array. */
uint32_t *intervals_around_samples(const struct profile *profile, enum topic_kind kind,
                                   const bool *chosen);
uint32_t *intervals_around_intervals(const struct profile *profile, enum topic_kind kind,
                                     const bool *chosen);
