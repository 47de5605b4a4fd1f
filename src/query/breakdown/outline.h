/* The rows of a breakdown as they stand on a screen: sorted, searched, and below open rows only. */
#pragma once

#include "query/breakdown/columns.h"
#include "query/breakdown/search.h"

enum { OUTLINE_PATH_LIMIT = 250 };

struct outline {
    struct breakdown *breakdown;
    uint32_t root;
    size_t interest;                     /* the metric that weighs rows */
    const struct breakdown_column *sort; /* NULL for the heaviest first */
    bool is_ascending;
    struct search *search; /* may be NULL. All that lies below a match is shown */
    struct map open_keys;
    struct map kept; /* if it has any nodes, no others are shown */
    VECTOR(struct line {
        uint32_t node;
        uint32_t parent; /* an earlier line, plus 1; 0 at the top */
    }) lines;
};

void outline_deinit(struct outline *outline);
DEFINE_AUTO_DEINIT(outline)

/* Opens a node, its heaviest child, and so on while that has `share` of the heaviest so far. From a
 * root, a search makes it end at the first match. It opens up to OUTLINE_PATH_LIMIT, and returns
 * where it ended. */
uint32_t outline_open_hot_path(struct outline *outline, uint32_t node, double share);

/* Opens everything, and keeps `count` rows: those with the largest share of any metric. */
void outline_keep_largest(struct outline *outline, size_t count);

/* Fills the lines. */
void outline_lay_out(struct outline *outline);
