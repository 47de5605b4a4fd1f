/* The options that narrow a result to some of its samples, and a table to some of its rows and
 * columns. */
#pragma once

#include "action/action.h"
#include "query/query.h"

extern const struct action_option option_filter, option_time_filter;
extern const struct action_option option_column, option_sort_asc, option_sort_desc;
extern const struct action_option option_show_as, option_cumulative_threshold;

/* Adds those options to the query, which then borrows from the request. */
struct error *narrowing_read(const struct request *request, struct query *query) MUST_USE;

/* Leaves the profile with the samples that pass the query's filter, and says what remains. */
void narrowing_apply(const struct query *query, struct console *console, struct profile *profile);

/* Says the same, and leaves the profile whole. */
void narrowing_tell(const struct query *query, struct console *console, struct profile *profile);

/* For the summary, which is no table. */
void narrowing_warn_of_table_options(const struct request *request, struct console *console);
