/* The metric table. A metric is an amount that each sample has and that adds up. */
#pragma once

#include "metric/value.h"
#include "profile/profile.h"

enum metric_id {
    METRIC_CPU_TIME,
    METRIC_EFFECTIVE_TIME,
    METRIC_SPIN_TIME,
    METRIC_OVERHEAD_TIME,
    METRIC_SAMPLE_COUNT,
    METRIC_LOST_SAMPLES,
    METRIC_COUNT,
};

struct metric {
    const char *title; /* a part of another metric is "Whole:Part" */
    enum unit unit;
    /* NULL for a metric that is not measured: it has no value, which is not the same as 0. */
    uint64_t (*amount)(const struct profile *profile, size_t sample);
};

extern const struct metric metrics[METRIC_COUNT];

static inline struct value metric_value(enum metric_id id, uint64_t sum) {
    return value_integer(metrics[id].amount ? metrics[id].unit : UNIT_NONE, sum);
}

/* The title without that of the metric that it is a part of. */
const char *metric_own_title(enum metric_id id);
bool metric_is_part(enum metric_id id);
