/* Which groupings and metrics a grid has. */
#pragma once

#include "view/parameters.h"

/* Indexes in the query's metrics. */
struct grid_metrics {
    size_t interest;
    size_t samples;     /* that the Data of Interest rests on; only where results are compared */
    size_t shown_count; /* later ones have no columns */
};

/* Sets them in a scope's query from group-by, column, expand and metric. */
struct error *grid_choose_metrics(const struct parameters *parameters,
                                  const struct profile *profile, bool is_compared,
                                  struct query *query, struct grid_metrics *out) MUST_USE;
