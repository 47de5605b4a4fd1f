/* Ratios as columns of any report. The query carries their inputs as metrics of its own, which the
 * report adds up like the others, and in the finished table the ratios take those columns' place.
 */
#pragma once

#include "metric/ratio.h"
#include "query/report/reports.h"

/* Appends the inputs of the profile's ratios to the metrics, and returns where they start. */
size_t query_add_ratio_inputs(struct query *query, const struct profile *profile);

/* Whether rows of the query's groupings and metrics can have ratios in this profile. */
bool query_takes_ratios(const struct query *query, const struct profile *profile);

/* Whether the events' samples know their callers as well as those of the time do. If not, a
 * caller's total would lack what its callees did. */
bool ratios_have_stacks(const struct profile *profile);

/* Whether a table for people has it without being asked. */
bool ratio_is_usual(const struct ratio *ratio, const struct profile *profile);

/* For where there is little room: "Bad Spec". */
const char *ratio_brief(const struct ratio *ratio, struct arena *arena);

/* A row's value, with its margin and marks. None for NULL, or if the row has nothing of any input.
 */
struct value ratio_cell(const struct ratio *ratio, const uint64_t *sums);

/* Of two values of that unit. It is marked as uncertain if the margin explains it. */
struct value ratio_difference(enum unit unit, double difference, double margin);

/* Makes a report. If the query shows ratios, it gets a column for each that rows have in `model`,
 * which is the same profile unless tables are to be compared. */
struct error *query_run_with_ratios(report_function *report, const struct profile *profile,
                                    const struct profile *model, const struct query *query,
                                    struct table *table) MUST_USE;
