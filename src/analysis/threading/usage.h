/* The program's occupancy, added up over the time that a filter's ranges cover and that was not
 * paused. */
#pragma once

#include "metric/occupancy/occupancy.h"
#include "query/filter/filter.h"

/* Wall time by number of threads. */
struct tally {
    VECTOR(double) times_ns;
    double mean;
};

struct usage {
    double cores;
    double time_ns; /* 0 if there is nothing to say: no time, no known cores, or other filters */
    bool is_estimate;
    struct tally effective, runnable;
    double working;            /* on average */
    double over_ns;            /* with more threads runnable than there are cores */
    double gains[LIMIT_COUNT]; /* as shares of `time_ns` */
    double stalled_contention; /* the part of contention's gain in which no thread had work */
};

void usage_init(struct usage *usage, const struct profile *profile, const struct filter *filter);
void usage_deinit(struct usage *usage);
