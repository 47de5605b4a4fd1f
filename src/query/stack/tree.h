/* The call tree of a query. Nothing that builds or reads it recurses: stacks may be very deep. */
#pragma once

#include "query/fold.h"
#include "query/group/groups.h"

struct call_node {
    uint32_t parent; /* an earlier node; node 0 is the root, and stands for everything */
    uint32_t depth;
    uint32_t group; /* in `contexts` or in `frames` */
    bool is_context;
};

struct call_tree {
    /* With a grouping that is not of frames, such as threads, these are the root's children. */
    struct groups contexts;
    struct groups frames;
    VECTOR(struct call_node) nodes;
    struct sums self, total; /* by node */
    uint32_t *preorder;      /* every node, with the largest of siblings first */
};

/* Fails if the query has two groupings of frames, or two others. With none of frames, frames are
 * grouped by function. */
struct error *call_tree_new(const struct profile *profile, const struct query *query,
                            struct call_tree **out) MUST_USE;

/* For reports that name a frame in one cell: any grouping that needs more is refused. */
struct error *call_tree_new_of_names(const struct profile *profile, const struct query *query,
                                     struct call_tree **out) MUST_USE;

void call_tree_free(struct call_tree *tree);
DEFINE_AUTO_FREE(call_tree)

/* Of the query's first metric. */
static inline uint64_t call_tree_self(const struct call_tree *tree, uint32_t node) {
    return *sums_of(&tree->self, node);
}

static inline uint64_t call_tree_total(const struct call_tree *tree, uint32_t node) {
    return *sums_of(&tree->total, node);
}

/* Lists the nodes that have an amount of their own, the largest first. */
void call_tree_rank_stacks(const struct call_tree *tree, id_vector *out);

/* The first key of the node's group; "Total" for the root. */
struct value call_tree_name(const struct call_tree *tree, uint32_t node);
