#include "query/stack/tree.h"

#include "base/memory.h"

struct builder {
    struct call_tree *tree;
    struct paths paths;
    bool keeps_repeats;
    /* Most nodes have one child and most paths one context, and those need no hashing. */
    id_vector first_children;  /* by node */
    struct map later_children; /* a node and a group, to a node */
    struct path_node {
        uint32_t context, node;
    } * first_nodes;        /* by path */
    struct map later_nodes; /* a context's node and a path, to a node */
    id_vector pending;
};

static void builder_deinit(struct builder *builder) {
    paths_deinit(&builder->paths);
    vector_deinit(&builder->first_children);
    map_deinit(&builder->later_children);
    free(builder->first_nodes);
    map_deinit(&builder->later_nodes);
    vector_deinit(&builder->pending);
}
DEFINE_AUTO_DEINIT(builder)

static uint32_t child_of(struct builder *builder, uint32_t parent, uint32_t group,
                         bool is_context) {
    struct call_tree *tree = builder->tree;
    uint32_t child = builder->first_children.items[parent];
    if (child && tree->nodes.items[child].group != group)
        child = map_get(&builder->later_children, map_pair(parent, group));
    if (child)
        return child;
    if (builder->first_children.items[parent])
        map_put(&builder->later_children, map_pair(parent, group), tree->nodes.count);
    else
        builder->first_children.items[parent] = tree->nodes.count;
    uint32_t depth = tree->nodes.items[parent].depth + 1;
    vector_push(&builder->first_children, 0);
    vector_push(&tree->nodes, (struct call_node){parent, depth, group, is_context});
    return tree->nodes.count - 1;
}

/* 0 if the path has none in the context yet. */
static uint32_t find_node(const struct builder *builder, uint32_t context, uint32_t path) {
    struct path_node first = builder->first_nodes[path];
    return !first.node || first.context == context
               ? first.node
               : map_get(&builder->later_nodes, map_pair(context, path));
}

static uint32_t callee_of(struct builder *builder, uint32_t caller, uint32_t frame) {
    uint32_t group = groups_add(&builder->tree->frames, &builder->paths, frame, NULL);
    const struct call_node *node = &builder->tree->nodes.items[caller];
    if (!builder->keeps_repeats && !node->is_context && node->group == group)
        return caller;
    return child_of(builder, caller, group, false);
}

/* Climbs only to the first path that has a node, so each path is visited once in each context. */
static uint32_t node_of(struct builder *builder, uint32_t context, uint32_t path) {
    const struct path *paths = builder->paths.paths.items;
    uint32_t node = 0;
    for (; path && !(node = find_node(builder, context, path)); path = paths[path].parent)
        vector_push(&builder->pending, path);
    node = node ?: context;
    while (builder->pending.count > 0) {
        path = builder->pending.items[--builder->pending.count];
        node = callee_of(builder, node, paths[path].frame);
        if (builder->first_nodes[path].node)
            map_put(&builder->later_nodes, map_pair(context, path), node);
        else
            builder->first_nodes[path] = (struct path_node){context, node};
    }
    return node;
}

static void add_samples(struct call_tree *tree, const struct profile *profile,
                        const struct query *query, bool keeps_repeats) {
    AUTO(builder) struct builder builder = {.tree = tree, .keeps_repeats = keeps_repeats};
    paths_init(&builder.paths, profile, query);
    builder.first_nodes = NEW_ARRAY(struct path_node, builder.paths.paths.count);
    vector_push(&builder.first_children, 0);
    AUTO(fold) struct fold fold;
    fold_init(&fold, profile, query, tree->contexts.dimensions);
    for (size_t i = 0; i < fold.slices.count; i++) {
        const uint32_t *ids = fold_ids(&fold, i);
        uint32_t context = 0;
        if (tree->contexts.key_count > 0)
            context =
                child_of(&builder, 0, groups_add(&tree->contexts, &builder.paths, 0, ids), true);
        uint32_t node = node_of(&builder, context, builder.paths.of_stack[ids[DIMENSION_STACK]]);
        sums_add(&tree->self, node, sums_of(&fold.sums, i));
    }
    vector_resize(&tree->self.amounts, tree->nodes.count * query->metric_count);
    vector_resize(&tree->total.amounts, tree->self.amounts.count);
    for (size_t node = tree->nodes.count; node-- > 0;) {
        sums_add(&tree->total, node, sums_of(&tree->self, node));
        if (node > 0)
            sums_add(&tree->total, tree->nodes.items[node].parent, sums_of(&tree->total, node));
    }
}

static int compare_siblings(const void *left, const void *right, void *context) {
    const struct call_tree *tree = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct call_node *nodes = tree->nodes.items;
    return sums_compare(&tree->total, a, b)
               ?: groups_compare(nodes[a].is_context ? &tree->contexts : &tree->frames,
                                 nodes[a].group, nodes[b].group);
}

static void order_nodes(struct call_tree *tree) {
    size_t count = tree->nodes.count;
    const struct call_node *nodes = tree->nodes.items;
    /* The children of node N are children[starts[N]] up to children[starts[N + 1]]. */
    AUTO(free) uint32_t *starts = NEW_ARRAY(uint32_t, count + 1);
    AUTO(free) uint32_t *children = NEW_ARRAY(uint32_t, count);
    for (size_t node = 1; node < count; node++)
        starts[nodes[node].parent]++;
    for (size_t node = 1; node <= count; node++)
        starts[node] += starts[node - 1];
    for (size_t node = 1; node < count; node++)
        children[--starts[nodes[node].parent]] = node;

    tree->preorder = NEW_ARRAY(uint32_t, count);
    AUTO(vector) VECTOR(uint32_t) pending = {0};
    vector_push(&pending, 0);
    for (size_t i = 0; pending.count > 0; i++) {
        uint32_t node = tree->preorder[i] = pending.items[--pending.count];
        if (starts[node + 1] - starts[node] > 1)
            qsort_r(children + starts[node], starts[node + 1] - starts[node], sizeof *children,
                    compare_siblings, tree);
        for (uint32_t child = starts[node + 1]; child-- > starts[node];)
            vector_push(&pending, children[child]);
    }
}

struct error *call_tree_new(const struct profile *profile, const struct query *query,
                            struct call_tree **out) {
    const struct grouping *of_frames = NULL, *of_contexts = NULL;
    const struct grouping *by_default = &groupings[GROUPING_FUNCTION];
    for (size_t i = 0; i < query->grouping_count; i++) {
        const struct grouping *grouping = query->groupings[i];
        if (grouping->stack != STACK_NONE) { /* which a tree has anyway */
            by_default = grouping;
            continue;
        }
        const struct grouping **slot = grouping_is_of_frames(grouping) ? &of_frames : &of_contexts;
        if (*slot && *slot != grouping)
            return error_hint(error_new(ERROR_USAGE, "a call tree cannot group by both %s and %s",
                                        (*slot)->name, grouping->name),
                              "leave one out, or use the hotspots report");
        *slot = grouping;
    }
    of_frames = of_frames ?: by_default;

    struct call_tree *tree = NEW(struct call_tree);
    groups_init(&tree->contexts, profile, &of_contexts, of_contexts ? 1 : 0);
    groups_init(&tree->frames, profile, &of_frames, 1);
    tree->self.width = tree->total.width = query->metric_count;
    vector_resize(&tree->nodes, 1);
    add_samples(tree, profile, query, of_frames->is_function);
    order_nodes(tree);
    *out = tree;
    return NULL;
}

struct error *call_tree_new_of_names(const struct profile *profile, const struct query *query,
                                     struct call_tree **out) {
    for (size_t i = 0; i < query->grouping_count; i++)
        if (!grouping_is_of_frames(query->groupings[i]) || query->groupings[i]->keys[1])
            return error_hint(
                error_new(ERROR_USAGE, "this report cannot group by %s", query->groupings[i]->name),
                "the hotspots and top-down reports can");
    return call_tree_new(profile, query, out);
}

void call_tree_free(struct call_tree *tree) {
    groups_deinit(&tree->contexts);
    groups_deinit(&tree->frames);
    vector_deinit(&tree->nodes);
    sums_deinit(&tree->self);
    sums_deinit(&tree->total);
    free(tree->preorder);
    free(tree);
}

static int compare_positions(const void *left, const void *right, void *context) {
    const struct call_tree *tree = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return sums_compare(&tree->self, tree->preorder[a], tree->preorder[b]) ?: COMPARE(a, b);
}

void call_tree_rank_stacks(const struct call_tree *tree, id_vector *out) {
    for (uint32_t position = 1; position < tree->nodes.count; position++)
        if (sums_compare(&tree->self, tree->preorder[position], 0) != 0) /* the root has none */
            vector_push(out, position);
    if (out->count > 1)
        qsort_r(out->items, out->count, sizeof *out->items, compare_positions, (void *)tree);
    vector_each (entry, out)
        *entry = tree->preorder[*entry];
}

struct value call_tree_name(const struct call_tree *tree, uint32_t node) {
    const struct call_node *entry = &tree->nodes.items[node];
    return node == 0
               ? value_text("Total")
               : groups_value(entry->is_context ? &tree->contexts : &tree->frames, entry->group, 0);
}
