/* Several results that answer one query. They come in sides: the runs of a side are repeats of one
 * build and input, and a report on a side shows their mean. */
#pragma once

#include "query/report/reports.h"

struct run {
    struct profile *profile; /* owned, and already filtered */
    size_t side;
    /* The share of its time that passed the filter. */
    double kept_share;
    bool is_left_out; /* of tables, as a run that was disturbed */
};

struct runs {
    VECTOR(struct run) list; /* in order of their sides, none of which is empty */
    size_t side_count;
};

void runs_deinit(struct runs *runs);
DEFINE_AUTO_DEINIT(runs)

/* The sum of the metric, which may be another profile's, over the samples. */
uint64_t run_total(const struct run *run, struct metric metric);

/* The metric that counts the samples on which another one rests. Allocations are sampled by their
 * bytes, so there it is those. */
struct metric metric_of_samples(const struct profile *profile, struct metric metric);

/* An amount, and the number of samples behind it, as their means over some runs. */
struct estimate {
    double mean, samples;
    size_t run_count;
};

/* What one sampled operation adds to an amount, or 0 if all of them were recorded. */
double operation_step(const struct profile *profile, struct metric metric,
                      struct estimate estimate);

/* How far apart the sampling alone may put two estimates, at about 95% confidence. */
double sampling_margin(const struct profile *profile, struct metric metric, struct estimate a,
                       struct estimate b);
