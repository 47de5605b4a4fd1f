/* What the slow frames of a series have more of than its typical ones.
 *
 * Waits are those of the frames' own thread alone: an idle worker waits longer in a long frame too,
 * and is no cause of it. That thread is the one that presents, or else the busiest in the frames.
 */
#pragma once

#include "analysis/frames/series.h"

struct excess {
    uint32_t function; /* that ran or waited; 0 for time in which the thread was not let run */
    uint32_t object;   /* the label of what it waited for */
    uint32_t blocker;  /* a function that it waited for, or 0 */
    uint64_t time_ns[PACE_COUNT];
    uint64_t extra_ns; /* in all slow frames, beyond what as many typical ones have */

    /* Private. */
    uint64_t blocker_ns;
};

typedef VECTOR(struct excess) excess_vector;

struct contrast {
    uint64_t extra_ns;             /* of wall time, likewise */
    excess_vector hotspots, waits; /* by their extra time */
    excess_vector
        own_runs; /* of the frames' own thread, by the innermost of the user's functions */
    /* Of the frames' own thread in typical frames; 0 where waits were not recorded. */
    uint64_t sleep_ns, preempted_ns;
};

void contrast_init(struct contrast *contrast, const struct profile *profile,
                   const struct query *query, const struct series_list *list,
                   const struct series *series);
void contrast_deinit(struct contrast *contrast);
DEFINE_AUTO_DEINIT(contrast)

/* Says how many frames were slow, and what most explains it. False if there were none. */
bool contrast_describe(const struct contrast *contrast, const struct profile *profile,
                       const struct series *series, struct buffer *text);
