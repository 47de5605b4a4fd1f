/* What the sections on faults, precise accesses, bandwidth and placement share. */
#pragma once

#include "analysis/summary/section.h"
#include "query/group/grouping.h"

/* The first rows by some metrics. Each list ends at a 0, so neither starts with its id 0. */
struct ranks {
    const char *title;
    const struct grouping *groupings[3];
    enum metric_id metrics[6]; /* those that the profile lacks are left out */
};

/* The whole flat table, in which `share_column` is that of the first metric. It stays empty if the
 * profile has none of them. */
struct error *ranks_query(const struct findings *findings, const struct ranks *ranks,
                          struct table *flat) MUST_USE;

/* Its keys and metrics, for the first rows that have any amount. */
struct error *ranks_add(const struct findings *findings, const struct ranks *ranks, size_t limit,
                        struct summary *summary) MUST_USE;

/* One line that says why something is not measured. */
void summary_add_absence(struct summary *summary, unsigned level, const char *name,
                         const char *reason);
