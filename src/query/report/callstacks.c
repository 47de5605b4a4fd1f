#include "query/report/reports.h"
#include "query/tree.h"

/* A node of the call tree with an amount of its own. */
struct hot_stack {
    uint32_t rank; /* of its group */
    uint32_t position, node;
    uint64_t self;
};

static int compare_hot_stacks(const void *left, const void *right) {
    const struct hot_stack *a = left, *b = right;
    return COMPARE(a->rank, b->rank)
               ?: COMPARE(b->self, a->self) ?: COMPARE(a->position, b->position);
}

static void add_callstacks_row(const struct call_tree *tree, const struct query *query,
                               uint32_t group, struct row row, uint64_t amount,
                               struct table *table) {
    row.share = amount > 0 ? row_share(amount, call_tree_total(tree, 0)) : -1;
    struct value *cells = table_add_row(table, row);
    cells[row.depth] = groups_value(&tree->frames, group, 0);
    cells[2] = metric_value(query->metrics[0], amount);
    groups_fill_details(&tree->frames, group, table);
}

/* The nearest caller carries the stack's amount, so a chain starts where the amount is not 0. */
static void add_callers(const struct call_tree *tree, const struct query *query,
                        const struct hot_stack *stack, bool is_first, struct table *table) {
    const struct call_node *nodes = tree->nodes.items;
    uint32_t nearest = nodes[stack->node].parent;
    for (uint32_t node = nearest; node; node = nodes[node].parent)
        add_callstacks_row(tree, query, nodes[node].group,
                           (struct row){.depth = 1, .starts_block = node == nearest && !is_first},
                           node == nearest ? stack->self : 0, table);
}

static void add_hot_function(const struct call_tree *tree, const struct query *query,
                             const struct hot_stack *stacks, size_t count, struct table *table) {
    uint64_t left = 0;
    for (size_t i = 0; i < count; i++)
        left += stacks[i].self;
    add_callstacks_row(tree, query, tree->nodes.items[stacks->node].group,
                       (struct row){.starts_block = true}, left, table);
    size_t kept_count = MIN(count, query->stack_limit ?: count);
    for (size_t i = 0; i < kept_count; i++) {
        add_callers(tree, query, &stacks[i], i == 0, table);
        left -= stacks[i].self;
    }
    if (kept_count == count)
        return;
    struct value *cells =
        table_add_row(table, (struct row){1, true, row_share(left, call_tree_total(tree, 0))});
    cells[1] = value_text(arena_format(&table->arena, "[%zu more]", count - kept_count));
    cells[2] = metric_value(query->metrics[0], left);
}

struct error *query_callstacks(const struct profile *profile, const struct query *query,
                               struct table *table) {
    AUTO(call_tree) struct call_tree *tree = NULL;
    TRY(call_tree_new_of_names(profile, query, &tree));
    const struct attribute *key = tree->frames.attributes[0];
    table->shape = TABLE_BLOCKS;
    table_add_column(table, COLUMN_KEY, key->unit, key->title);
    table_add_column(table, COLUMN_KEY, key->unit,
                     arena_format(&table->arena, "%s Stack", key->title));
    table->indented_column = SIZE_MAX;
    table->share_column = table->columns.count;
    table_add_metric(table, query->metrics[0], NULL);
    groups_add_detail_columns(&tree->frames, table);

    AUTO(sums) struct sums self = {.width = 1};
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        sums_add(&self, tree->nodes.items[node].group, sums_of(&tree->self, node));
    AUTO(free) uint32_t *ranks = groups_places(&tree->frames, &self);
    AUTO(vector) VECTOR(struct hot_stack) stacks = {0};
    for (uint32_t position = 1; position < tree->nodes.count; position++) {
        uint32_t node = tree->preorder[position];
        if (call_tree_self(tree, node) > 0)
            vector_push(&stacks, (struct hot_stack){ranks[tree->nodes.items[node].group], position,
                                                    node, call_tree_self(tree, node)});
    }
    vector_sort(&stacks, compare_hot_stacks);

    size_t function_count = stacks.count > 0 ? vector_last(&stacks)->rank + 1 : 0;
    size_t kept_count = table_apply_limit(table, function_count, query->limit);
    for (size_t begin = 0, end = 0; begin < stacks.count && stacks.items[begin].rank < kept_count;
         begin = end) {
        while (end < stacks.count && stacks.items[end].rank == stacks.items[begin].rank)
            end++;
        add_hot_function(tree, query, &stacks.items[begin], end - begin, table);
    }
    return NULL;
}
