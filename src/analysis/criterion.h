/* What a regression gate refuses, such as "CPU Time > +5%". */
#pragma once

#include "metric/change.h"
#include "metric/ratio.h"

#define ELAPSED_TIME_TITLE "Elapsed Time"

struct criterion {
    const char *text; /* as it was given; borrowed */
    bool is_of_elapsed_time;
    const struct ratio *ratio; /* or of this one; may be NULL */
    struct metric metric;      /* otherwise */
    bool is_above;             /* it refuses a change above the limit, and not one below */
    bool is_relative; /* the limit is a share of the baseline, and not in the metric's unit */
    double limit;
};

/* The metric is one that the profile has. */
struct error *criterion_parse(const char *text, const struct profile *profile,
                              struct criterion *out) MUST_USE;

static inline enum unit criterion_unit(const struct criterion *criterion) {
    return criterion->is_of_elapsed_time ? UNIT_NANOSECONDS
           : criterion->ratio            ? criterion->ratio->unit
                                         : criterion->metric.unit;
}

enum outcome {
    OUTCOME_PASS,
    OUTCOME_DOUBT, /* the estimate is beyond the limit, but noise may be why */
    OUTCOME_FAIL,  /* the whole interval is beyond the limit */
};

enum outcome criterion_judge(const struct criterion *criterion, struct change change);
