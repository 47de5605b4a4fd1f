/* Which groupings and metrics a grid has. */
#pragma once

#include "view/parameters.h"

/* Sets them in a scope's query from group-by, column, expand and metric. `interest` gets the index
 * of the Data of Interest. */
struct error *grid_choose_metrics(const struct parameters *parameters,
                                  const struct profile *profile, struct query *query,
                                  size_t *interest) MUST_USE;
