/* Ratios as columns of any report. The query carries their inputs as metrics of its own, which the
 * report adds up like the others, and in the finished table the ratios take those columns' place. */
#pragma once

#include "metric/ratio.h"
#include "query/query.h"
#include "query/table.h"

/* Appends the inputs of the profile's ratios to the metrics, and returns where they start. */
size_t query_add_ratio_inputs(struct query *query, const struct profile *profile);

/* Whether rows of the query's groupings and metrics can have ratios in this profile. */
bool query_takes_ratios(const struct query *query, const struct profile *profile);

/* Whether the events' samples know their callers as well as those of the time do. If not, a
 * caller's total would lack what its callees did. */
bool ratios_have_stacks(const struct profile *profile);

/* Whether a table for people has it without being asked. */
bool ratio_is_usual(const struct ratio *ratio, const struct profile *profile);

/* The value, with its margin and marks. */
struct value ratio_cell(struct ratio_value value);

/* Replaces the inputs of `profile` with a column for each ratio that rows have in `model`, which is
 * the same profile unless tables are to be compared. */
void table_work_out_ratios(struct table *table, const struct profile *profile,
                           const struct profile *model);
