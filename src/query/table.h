/* What every report produces and every writer takes. Its text lies in its own arena or in the
 * profile, which must outlive it. A zeroed table is empty; columns are added before rows. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "metric/ratio.h"
#include "profile/places.h"

enum column_role {
    COLUMN_KEY, /* names the row */
    COLUMN_METRIC,
    COLUMN_DETAIL, /* says more of the row, and may be left out for lack of room */
};

struct column {
    enum column_role role;
    enum unit unit; /* UNIT_NONE for a metric that is not measured */
    const char *title;
    const char *short_title;   /* for when there is no room for `title`; may be NULL */
    const char *json_name;     /* where `title` is not unique; else NULL */
    struct metric metric;      /* whose amounts these are; zeroed if they are something else */
    const struct ratio *ratio; /* whose values these are, or NULL */
    const char *aspect;        /* of the metric or the ratio, such as "Self"; may be NULL */
    bool is_listing;           /* of code, which gets the room that names would */
    bool is_minor;             /* a metric that is left out before names are shortened */
    bool is_chosen;            /* by the user, so it is shown however little room there is */
    bool is_essential;         /* a detail that stays, while names are shortened */
    bool may_wrap;             /* without room, it goes below, where the keys are repeated */
    bool is_dull;              /* it says next to nothing of any row, so text leaves it out */
};

struct row {
    uint32_t depth;
    bool starts_block; /* a new run of rows that belong together */
    float share;       /* of the whole, from 0 to 1; negative if the row has none */
    struct source_place place;
};

enum table_shape {
    TABLE_FLAT,
    TABLE_TREE,   /* in preorder: a row's parent is the last row before it of less depth */
    TABLE_BLOCKS, /* rows of depth 1 tell of a row of depth 0 near them */
};

struct table {
    enum table_shape shape;
    VECTOR(struct column) columns;
    VECTOR(struct row) rows;
    VECTOR(struct value) cells;
    size_t indented_column; /* the one that shows the rows' depth, or SIZE_MAX */
    size_t share_column;    /* the metric that the rows' shares are of */
    bool is_chart;          /* rows are compared with each other, so the largest fills a wide bar */
    size_t omitted_count;   /* of entries past the query's limit */
    struct record_notice warning; /* of something that may mislead, if it has a message */
    const char *note;             /* on how to read it; may be NULL */
    struct arena arena;
};

void table_deinit(struct table *table);
DEFINE_AUTO_DEINIT(table)

/* Borrows the title. The column is valid until the next is added. */
struct column *table_add_column(struct table *table, enum column_role role, enum unit unit,
                                const char *title);

/* A column of the metric's amounts. `aspect`, such as "Self", is added to the title, or NULL. */
struct column *table_add_metric(struct table *table, struct metric metric, const char *aspect);

/* Returns the row's cells, which are empty, and valid until the next row is added. */
struct value *table_add_row(struct table *table, struct row row);

static inline struct value *table_cells(const struct table *table, size_t row) {
    return table->cells.items + row * table->columns.count;
}

/* Whether its rows are lines of source or instructions. */
bool table_is_listing(const struct table *table);

/* How many of `count` entries a limit keeps. The table notes the rest. */
size_t table_apply_limit(struct table *table, size_t count, size_t limit);

static inline float row_share(double part, double whole) {
    return whole > 0 ? (float)MIN(part / whole, 1) : -1;
}
