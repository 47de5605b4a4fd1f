/* The reports that are tables. Each fills a zeroed table, which the caller releases even after an
 * error, and keeps the query's limit of its largest entries. */
#pragma once

#include "query/query.h"
#include "query/table.h"

typedef struct error *report_function(const struct profile *profile, const struct query *query,
                                      struct table *table);

/* A row for each group, with the amounts of its own code. */
report_function query_hotspots;

/* What that report is with a source object: its lines or instructions, in their order. */
report_function query_annotate;

/* What that report is with a grouping by whole stacks: a row for each. */
report_function query_stack_table;

/* A row for each equal part of the run. An entry is a group with all its rows; there is one unless
 * the query is grouped. */
report_function query_timeline;

/* The call tree. An entry is a row, so a limit leaves a smaller tree. */
report_function query_top_down;

/* For each function with amounts of its own, every chain of callers that led to them. */
report_function query_callstacks;

/* For each function, its callers and callees. Recursion counts once in every total. */
report_function query_gprof_cc;

/* A row for each pair of ranks or hosts that has traffic, or a matrix of it. */
report_function query_traffic;

/* A row for each group that has time on the critical path. */
report_function query_critical_path;
