/* One report, made of every run, with the rows that stand for the same thing brought together as
 * entries. It reads only the tables, so it holds for any report, grouping and metric. */
#pragma once

#include "query/compare/identity.h"

enum { NO_PARENT = UINT32_MAX };

struct entry {
    uint32_t parent; /* an earlier entry */
    uint32_t depth;
    /* Its row in the first and in the last sheet that has it. */
    const struct value *first_cells, *last_cells;
    size_t first_side, last_side;
    struct source_place place; /* in the last */
};

struct alignment {
    VECTOR(struct sheet) sheets; /* of the runs that are not left out; all have the same columns */
    VECTOR(struct entry) entries;
    VECTOR(uint64_t) amounts;           /* by entry, sheet and column */
    VECTOR(const struct value *) cells; /* by entry and sheet: its row, or NULL */
    size_t main_column;                 /* the metric that orders rows, and whose noise is judged */
    size_t companion_column;            /* the main one, if that has no companion */
    size_t count_column;                /* the number of samples behind it */
    bool are_counts_asked_for;
    bool is_listing; /* of code, whose lines keep their order */
};

/* Makes the sheets, whole and with true amounts, of a zeroed alignment. The query is for the first
 * run's profile. The caller releases the alignment even after an error. */
struct error *alignment_query(struct alignment *alignment, const struct runs *runs,
                              report_function *report, const struct query *query) MUST_USE;

/* Then makes the entries. */
void alignment_join(struct alignment *alignment);
void alignment_deinit(struct alignment *alignment);
DEFINE_AUTO_DEINIT(alignment)

static inline const struct table *alignment_model(const struct alignment *alignment) {
    return &alignment->sheets.items->table;
}

/* Whether the column has amounts that the query asked for. */
bool alignment_shows(const struct alignment *alignment, size_t column);

/* Over a side's runs, where one that lacks the entry counts as 0. */
double alignment_mean(const struct alignment *alignment, size_t entry, size_t side, size_t column);

/* Of a ratio, over the side's runs that have a value; NaN if none has. */
double alignment_mean_ratio(const struct alignment *alignment, size_t entry, size_t side,
                            size_t column, double *margin);

/* Whether the sampling, or the scatter of the runs, explains how two sides differ in the main
 * column, at about 95% confidence. */
bool alignment_is_noise(const struct alignment *alignment, size_t entry, size_t side,
                        size_t other_side);

/* The columns that name an entry, as the first of a table, and their cells. The latter returns the
 * cell that follows them. */
void alignment_add_name_columns(const struct alignment *alignment, struct table *table);
struct value *alignment_fill_names(const struct alignment *alignment, size_t entry,
                                   struct table *table, struct value *cell);

/* Adds "PREFIX:TITLE", after the pattern of a column of the sheets. */
struct column *alignment_add_column(const struct alignment *alignment, size_t column,
                                    const char *prefix, struct table *table);

/* The entries that a limit keeps, by falling weight, or in a tree's preorder with siblings by the
 * weightiest entry below them. The caller frees the array. */
uint32_t *alignment_rank(const struct alignment *alignment, const double *weights, size_t count);
