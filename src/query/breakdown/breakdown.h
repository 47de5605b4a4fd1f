/* The samples of a result, or of two, as a tree of rows that grows only where it is opened. A
 * closed row holds strands, which are the samples that go on below it. Opening it deals them out
 * to its children, so it costs as much as the row is large. */
#pragma once

#include "metric/ratio.h"
#include "query/breakdown/catalog.h"
#include "query/breakdown/trunk.h"

enum growth {
    GROW_GROUPS,    /* by each of the query's groupings in turn, and then towards the callers */
    GROW_FUNCTIONS, /* every function on any stack, and no further */
    GROW_CALLEES,
    GROW_CALLERS,
};

struct strand {
    uint32_t item; /* whose amounts it carries: a slice or a tally in GROW_GROUPS, or else a call */
    uint32_t next : 31, side : 1; /* the path or call that names its next row */
};

struct node {
    uint32_t parent, depth; /* a root is its own parent, has depth 0 and is not a row */
    uint32_t thing;
    uint32_t tally; /* counting from 1 */
    uint32_t first_child, child_count;
    enum growth growth;
    uint32_t order_id;            /* for an outline: what its children were last sorted by */
    uint64_t key;                 /* of its thing and those above it; BREAKDOWN_KEY_BITS, not 0 */
    uint32_t counted[SIDE_LIMIT]; /* the end of the last call that added to its total */
    uint32_t first_strand, strand_count; /* none once it is open */
};

enum { BREAKDOWN_KEY_BITS = 48, BREAKDOWN_MAX_TALLIES = 12 };

/* What the hotspots report has for a row beside the amounts of samples, such as its Task Time. */
struct row_tally {
    uint32_t depth, things[QUERY_MAX_GROUPINGS];
    struct value cells[BREAKDOWN_MAX_TALLIES];
};

enum aspect { ASPECT_TOTAL, ASPECT_SELF, ASPECT_LIMIT };

struct breakdown {
    struct metric metrics[SIDE_LIMIT][METRIC_LIMIT];
    size_t metric_count, side_count;
    const struct ratios *ratios[SIDE_LIMIT]; /* NULL unless the query shows them */
    size_t first_input;  /* among the metrics; each side has its own from there on */
    size_t level_count;  /* 0 for a tree of calls */
    size_t aspect_count; /* a row of GROW_GROUPS has a total alone: that of its samples */
    struct catalog catalogs[QUERY_MAX_GROUPINGS + 1]; /* the levels, and then the stacks' frames */
    bool names_innermost;                             /* some level does, so callers start above */
    struct ground {
        struct paths paths;
        struct fold fold;
        struct trunk trunk;
    } grounds[SIDE_LIMIT];
    VECTOR(struct row_tally) tallies;
    struct column tally_columns[BREAKDOWN_MAX_TALLIES];
    size_t tally_count;
    VECTOR(struct node) nodes; /* siblings lie together, after their parent */
    VECTOR(struct strand) strands;
    struct sums sums; /* by node: each side's aspects' metrics */
    id_vector order;  /* for an outline: by node, the sibling that is sorted to its place */
    struct map roots;
    bool *is_called;    /* by thing, whether a function is on some stack; NULL until it is needed */
    id_vector children; /* by thing, the last node that was made for it */
};

/* For GROW_GROUPS, or else for the others. `baseline` may be NULL, and only its ratios are needed
 * afterwards. */
struct error *breakdown_new(const struct profile *profile, const struct profile *baseline,
                            const struct query *query, bool is_grouped, struct breakdown **out)
    MUST_USE;
void breakdown_free(struct breakdown *breakdown);

/* Fills the last catalog, which is put off until callers are wanted if no baseline is in it. */
void breakdown_list_frames(struct breakdown *breakdown);

/* The root of a tree. Its one child is the function `focus`, or "Total" for 0, where the growth is
 * of callers or callees. It may forget all other nodes, to bound the memory. */
uint32_t breakdown_root(struct breakdown *breakdown, enum growth growth, uint32_t focus);

/* Gives a node its children, if it has not got them. That moves the nodes. */
void breakdown_open(struct breakdown *breakdown, uint32_t id);

/* The thing that a strand of a GROW_GROUPS node has at a level; 0 if it ends before that. */
uint32_t breakdown_thing_at(const struct breakdown *breakdown, struct strand strand, size_t level);

/* The function that has this key as a row of GROW_FUNCTIONS, or else this name; 0 if none does. */
uint32_t breakdown_find_function(struct breakdown *breakdown, const char *text);

/* The key that a thing has where it is a child of a root. */
uint64_t breakdown_key_of(const struct catalog *catalog, uint32_t thing);

static inline bool node_can_open(const struct node *node) {
    return node->strand_count + node->child_count > 0;
}

static inline const struct catalog *breakdown_catalog(const struct breakdown *breakdown,
                                                      uint32_t depth) {
    return &breakdown->catalogs[MIN(depth - 1, breakdown->level_count)];
}

static inline uint64_t *breakdown_amounts(const struct breakdown *breakdown, uint32_t node,
                                          enum side side, enum aspect aspect) {
    return sums_of(&breakdown->sums, node) +
           (side * breakdown->aspect_count + aspect) * breakdown->metric_count;
}
