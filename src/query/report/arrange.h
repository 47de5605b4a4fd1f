/* What a query does to a finished table of any report: it drops rows, sorts, limits, and chooses
 * columns. Columns are named by any part of their full name, in either case. */
#pragma once

#include "query/query.h"
#include "query/table.h"

/* The query that makes the table for `table_arrange`. It has the metrics that are asked for, and no
 * limit if rows are sorted or dropped first. */
struct query query_before_arranging(const struct query *query, const struct profile *profile);

/* `profile` gives the wholes that percentages are of; NULL if the table is not of one profile. */
struct error *table_arrange(struct table *table, const struct query *query,
                            const struct profile *profile) MUST_USE;

/* The title, with ":Self" after that of a metric that names no aspect. The caller frees it. */
char *column_full_name(const struct column *column);

/* The metrics of memory and I/O are found in different places, so there one that is not shown must
 * neither make rows nor rank them. This leaves those that `columns` names, and puts first the one
 * that the rows are sorted by. */
void query_follow_columns(struct query *query, const struct profile *profile);
