/* A profile's samples, as columns. */
#pragma once

#include "base/macros.h"
#include "base/packed.h"
#include "base/vector.h"
#include "profile/time_range.h"
#include "trace/record.h"

typedef VECTOR(uint32_t) id_vector;

/* What a sample refers to: each is a column of ids. */
enum dimension {
    DIMENSION_STACK,
    DIMENSION_THREAD,
    DIMENSION_CPU,
    DIMENSION_EVENT,       /* 0 for time that is known from the clock alone */
    DIMENSION_ACTIVITY,    /* enum activity */
    DIMENSION_SYNC_OBJECT, /* what it waited or spun for */
    DIMENSION_BLOCKER,     /* the stack that held or signalled that */
    DIMENSION_BLOCKER_THREAD,
    DIMENSION_OPEN_FILE,
    DIMENSION_IO_CALL, /* an `enum io_call` */
    DIMENSION_CALLEE,
    DIMENSION_GPU_QUEUE,
    DIMENSION_ACCESS,
    /* From here on, an id is that of an interval. */
    DIMENSION_TASK,
    DIMENSION_FRAME,
    DIMENSION_REGION,
    DIMENSION_COUNT,
};

static inline bool dimension_is_timed(enum dimension dimension) {
    return dimension >= DIMENSION_TASK;
}

static inline bool dimension_is_of_waits(enum dimension dimension) {
    return dimension >= DIMENSION_SYNC_OBJECT && dimension <= DIMENSION_BLOCKER_THREAD;
}

static inline enum topic_kind dimension_kind(enum dimension timed) {
    return timed == DIMENSION_TASK    ? TOPIC_TASK
           : timed == DIMENSION_FRAME ? TOPIC_FRAME
                                      : TOPIC_REGION;
}

/* What a thread was doing. */
enum activity {
    /* On a CPU. */
    ACTIVITY_EFFECTIVE,
    ACTIVITY_SPIN_IMBALANCE, /* at a barrier, or for work */
    ACTIVITY_SPIN_LOCK,
    ACTIVITY_SPIN_MPI,
    ACTIVITY_SPIN_OTHER,
    ACTIVITY_OVERHEAD_CREATION,
    ACTIVITY_OVERHEAD_SCHEDULING,
    ACTIVITY_OVERHEAD_REDUCTION,
    ACTIVITY_OVERHEAD_ATOMICS,
    ACTIVITY_OVERHEAD_OTHER,
    /* Off it, as in `enum wait_state`. */
    ACTIVITY_BLOCKED,
    ACTIVITY_PREEMPTED,
    ACTIVITY_OFF_CPU,
    /* No part of its time, but as in `enum operation_kind`. */
    ACTIVITY_ALLOCATE,
    ACTIVITY_FREE,
    ACTIVITY_LIVE_AT_END,
    ACTIVITY_LIVE_AT_PEAK,
    ACTIVITY_READ,
    ACTIVITY_WRITE,
    ACTIVITY_OTHER_IO,
    ACTIVITY_FAULT,
    ACTIVITY_PRECISE_ACCESS,
    ACTIVITY_WATCHED_WRITE,
    ACTIVITY_MPI_CALL,
    ACTIVITY_MPI_DELAY, /* the part of a call that waited for a late rank */
    ACTIVITY_GPU_KERNEL,
    ACTIVITY_GPU_TRANSFER,
    ACTIVITY_GPU_CALL,
    ACTIVITY_MPI_BLAME, /* code that made a rank late; `queued_ns` is what others waited for it */
    ACTIVITY_EVENT,     /* occurrences of an event that is a counter */
    ACTIVITY_MASKED,    /* in no set: a filter has dropped the sample, and left it in its place */
    ACTIVITY_COUNT,
};

/* Sets of activities. */
#define ACTIVITY_BIT(activity) (1u << (activity))
#define ACTIVITIES_ON_CPU (ACTIVITY_BIT(ACTIVITY_BLOCKED) - 1)
#define ACTIVITIES_OF_TIME (ACTIVITY_BIT(ACTIVITY_ALLOCATE) - 1)
#define ACTIVITIES_OF_EVENTS (ACTIVITIES_ON_CPU | ACTIVITY_BIT(ACTIVITY_EVENT))
#define ACTIVITIES_OF_IO                                                                           \
    (ACTIVITY_BIT(ACTIVITY_READ) | ACTIVITY_BIT(ACTIVITY_WRITE) | ACTIVITY_BIT(ACTIVITY_OTHER_IO))
#define ACTIVITIES_OF_MPI                                                                          \
    (ACTIVITY_BIT(ACTIVITY_MPI_CALL) | ACTIVITY_BIT(ACTIVITY_MPI_DELAY) |                          \
     ACTIVITY_BIT(ACTIVITY_MPI_BLAME))
#define ACTIVITIES_ON_GPU (ACTIVITY_BIT(ACTIVITY_GPU_KERNEL) | ACTIVITY_BIT(ACTIVITY_GPU_TRANSFER))
#define ACTIVITIES_WITH_CALLEE                                                                     \
    (ACTIVITIES_OF_MPI | ACTIVITIES_ON_GPU | ACTIVITY_BIT(ACTIVITY_GPU_CALL))
#define ACTIVITIES_WAITING                                                                         \
    (ACTIVITY_BIT(ACTIVITY_SPIN_IMBALANCE) | ACTIVITY_BIT(ACTIVITY_SPIN_LOCK) |                    \
     ACTIVITY_BIT(ACTIVITY_SPIN_MPI) | ACTIVITY_BIT(ACTIVITY_SPIN_OTHER) |                         \
     ACTIVITY_BIT(ACTIVITY_BLOCKED))

static inline bool dimension_is_of_io(enum dimension dimension) {
    return dimension == DIMENSION_OPEN_FILE || dimension == DIMENSION_IO_CALL;
}

/* The activities of the samples for which an id in that dimension means something. */
static inline unsigned dimension_activities(enum dimension dimension) {
    return dimension_is_of_waits(dimension)   ? ACTIVITIES_WAITING
           : dimension_is_of_io(dimension)    ? ACTIVITIES_OF_IO
           : dimension == DIMENSION_CALLEE    ? ACTIVITIES_WITH_CALLEE
           : dimension == DIMENSION_GPU_QUEUE ? ACTIVITIES_ON_GPU
           : dimension == DIMENSION_ACCESS
               ? ACTIVITIES_ON_CPU | ACTIVITY_BIT(ACTIVITY_FAULT) |
                     ACTIVITY_BIT(ACTIVITY_PRECISE_ACCESS) | ACTIVITY_BIT(ACTIVITY_WATCHED_WRITE)
               : ACTIVITY_BIT(ACTIVITY_MASKED) - 1;
}

static inline bool activity_is_spin(enum activity activity) {
    return activity >= ACTIVITY_SPIN_IMBALANCE && activity <= ACTIVITY_SPIN_OTHER;
}

/* In no order of time. A wait is a sample too: it has `off_cpu_ns` before `time_ns` and no weight,
 * and its `event_count` is that of the waits. Merged ones are spread over `span_ns`. So is an
 * operation: it has `event_count`, `bytes` and `duration_ns`, which leads up to `time_ns`. */
struct profile_samples {
    size_t count, capacity;
    union {
        struct {
            struct packed ids[DIMENSION_COUNT];
            struct packed wait; /* the index in the profile's waits of the one that it is part of */
            struct packed time_ns, weight_ns, off_cpu_ns, span_ns, event_count;
            struct packed critical_ns; /* how much of it lies on the critical path */
            struct packed bytes, duration_ns, longest_ns, queued_ns;
        };
        struct packed columns[DIMENSION_COUNT + 11];
    };
    /* NULL, or else by stack: these are just those samples of the whole run that have such a stack.
     * A front end that asks many questions sets it, and then folds reuse each other's work. */
    const bool *kept_stacks;
};

_Static_assert(offsetof(struct profile_samples, queued_ns) ==
                   offsetof(struct profile_samples, columns[DIMENSION_COUNT + 10]),
               "each column has both names");

static inline uint32_t sample_id(const struct profile_samples *samples, size_t sample,
                                 enum dimension dimension) {
    return packed_get(&samples->ids[dimension], sample);
}

static inline void sample_set_id(struct profile_samples *samples, size_t sample,
                                 enum dimension dimension, uint32_t id) {
    packed_set(&samples->ids[dimension], sample, id);
}

/* Its id in each dimension, in an array that lasts as long as the caller's block. */
#define sample_ids(samples, sample) sample_read_ids(samples, sample, (uint32_t[DIMENSION_COUNT]){0})
const uint32_t *sample_read_ids(const struct profile_samples *samples, size_t sample,
                                uint32_t ids[DIMENSION_COUNT]);

#define DEFINE_COLUMN(column, get, set)                                                            \
    static inline uint64_t get(const struct profile_samples *samples, size_t sample) {             \
        return packed_get(&samples->column, sample);                                               \
    }                                                                                              \
    static inline void set(struct profile_samples *samples, size_t sample, uint64_t number) {      \
        packed_set(&samples->column, sample, number);                                              \
    }
DEFINE_COLUMN(wait, sample_wait, sample_set_wait)
DEFINE_COLUMN(time_ns, sample_time_ns, sample_set_time_ns)
DEFINE_COLUMN(weight_ns, sample_weight_ns, sample_set_weight_ns)
DEFINE_COLUMN(off_cpu_ns, sample_off_cpu_ns, sample_set_off_cpu_ns)
DEFINE_COLUMN(span_ns, sample_span_ns, sample_set_span_ns)
DEFINE_COLUMN(event_count, sample_event_count, sample_set_event_count)
DEFINE_COLUMN(critical_ns, sample_critical_ns, sample_set_critical_ns)
DEFINE_COLUMN(bytes, sample_bytes, sample_set_bytes)
DEFINE_COLUMN(duration_ns, sample_duration_ns, sample_set_duration_ns)
DEFINE_COLUMN(longest_ns, sample_longest_ns, sample_set_longest_ns)
DEFINE_COLUMN(queued_ns, sample_queued_ns, sample_set_queued_ns)
#undef DEFINE_COLUMN

static inline bool sample_is_among(const struct profile_samples *samples, size_t sample,
                                   unsigned activities) {
    return activities & ACTIVITY_BIT(sample_id(samples, sample, DIMENSION_ACTIVITY));
}

static inline bool sample_is_wait(const struct profile_samples *samples, size_t sample) {
    return sample_is_among(samples, sample, ACTIVITIES_OF_TIME & ~ACTIVITIES_ON_CPU);
}

static inline bool sample_is_on_cpu(const struct profile_samples *samples, size_t sample) {
    return sample_is_among(samples, sample, ACTIVITIES_ON_CPU);
}

static inline bool sample_is_operation(const struct profile_samples *samples, size_t sample) {
    return !sample_is_among(samples, sample, ACTIVITIES_OF_TIME | ACTIVITY_BIT(ACTIVITY_MASKED));
}

/* Whether its id in that dimension says anything. */
static inline bool sample_has_dimension(const struct profile_samples *samples, size_t sample,
                                        enum dimension dimension) {
    return sample_is_among(samples, sample, dimension_activities(dimension)) &&
           (dimension != DIMENSION_ACCESS || sample_id(samples, sample, dimension) ||
            sample_is_operation(samples, sample));
}

/* How long each of an operation's calls took, even if a filter has left only a part of that. */
static inline uint64_t sample_latency_ns(const struct profile_samples *samples, size_t sample) {
    return MAX(sample_span_ns(samples, sample), sample_duration_ns(samples, sample)) /
           MAX(sample_event_count(samples, sample), 1);
}

/* Of a wait or an operation. Never empty. */
static inline struct time_range sample_known_span(const struct profile_samples *samples,
                                                  size_t sample) {
    uint64_t end_ns = MAX(sample_time_ns(samples, sample), 1);
    uint64_t extent_ns = sample_is_operation(samples, sample) ? sample_duration_ns(samples, sample) : sample_span_ns(samples, sample) ?: sample_off_cpu_ns(samples, sample);
    return (struct time_range){end_ns - MIN(MAX(extent_ns, 1), end_ns), end_ns};
}

/* Leaves the part of a wait that lies in a range, which overlaps it. One wait counts where it ends,
 * and merged ones count evenly over their span. */
void profile_samples_cut_wait(struct profile_samples *samples, size_t sample,
                              struct time_range range);

/* Likewise for an operation. Its count and bytes are where it ends. */
void profile_samples_cut_operation(struct profile_samples *samples, size_t sample,
                                   struct time_range range);

/* How long before its end a wait began, or the first of those that were merged into it. */
static inline uint64_t wait_extent_ns(const struct record_wait *wait) {
    return MAX(wait->span_ns, wait->duration_ns);
}

void profile_samples_grow(struct profile_samples *samples);

/* Both return the index of a new last sample: one that is all 0, or a copy. */
static inline size_t profile_samples_add(struct profile_samples *samples) {
    if (samples->count == samples->capacity)
        profile_samples_grow(samples);
    return samples->count++;
}
size_t profile_samples_repeat(struct profile_samples *samples, size_t sample);

/* Copies of the samples with these indexes, which may repeat. */
struct profile_samples profile_samples_select(const struct profile_samples *samples,
                                              const id_vector *indexes);
void profile_samples_deinit(struct profile_samples *samples);

/* Lists in order the samples that `find` appends for each stretch, which several threads run. */
typedef void sample_finder(void *context, size_t first, size_t end, id_vector *out);
id_vector profile_samples_find(const struct profile_samples *samples, sample_finder *find,
                               void *context);

/* Likewise those whose id in a dimension is marked. */
id_vector profile_samples_with(const struct profile_samples *samples, enum dimension dimension,
                               const bool *is_marked);
