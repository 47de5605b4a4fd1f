/* The call counts of the rows of a flat table.
 *
 * They are not amounts of samples: they have no caller, line or CPU, and often no thread. So a
 * table has them only if its rows are functions, and a cell is empty wherever the count of that
 * row is not known. Each way of knowing has a column of its own, which labels it. */
#pragma once

#include "query/group/groups.h"

enum call_column { CALLS_EXACT, CALLS_ESTIMATED, CALLS_MINIMUM, CALLS_COLUMN_COUNT };
extern const char *const call_column_titles[CALLS_COLUMN_COUNT];

struct call_sum {
    double count;
    enum call_column column;
    bool is_counted;
};

struct call_counts {
    VECTOR(struct call_sum) sums; /* by group */
    bool has_column[CALLS_COLUMN_COUNT];
};

/* Adds a group for each counted function, and its frame to `paths`. It comes before any other
 * use of `groups`. */
void call_counts_init(struct call_counts *counts, struct groups *groups, const struct paths *paths,
                      const struct query *query);
void call_counts_deinit(struct call_counts *counts);
DEFINE_AUTO_DEINIT(call_counts)

void call_counts_add_columns(const struct call_counts *counts, struct table *table);

/* Fills those columns' cells, and returns the one after them. */
struct value *call_counts_fill(const struct call_counts *counts, uint32_t group,
                               struct value *cells);
