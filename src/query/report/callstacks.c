#include "base/memory.h"
#include "query/report/reports.h"
#include "query/stack/tree.h"

static const uint64_t nothing[METRIC_LIMIT];

static struct value *add_callstacks_row(const struct call_tree *tree, const struct query *query,
                                        struct row row, const uint64_t *amounts,
                                        struct table *table) {
    row.share = *amounts > 0 ? row_share(*amounts, call_tree_total(tree, 0)) : -1;
    struct value *cells = table_add_row(table, row);
    for (size_t i = 0; i < query->metric_count; i++)
        cells[2 + i] = metric_value(query->metrics[i], amounts[i]);
    return cells;
}

static void add_frame_row(const struct call_tree *tree, const struct query *query, uint32_t group,
                          struct row row, const uint64_t *amounts, struct table *table) {
    row.place = groups_source_place(&tree->frames, group);
    add_callstacks_row(tree, query, row, amounts, table)[row.depth] =
        groups_value(&tree->frames, group, 0);
    groups_fill_details(&tree->frames, group, table);
}

/* The nearest caller carries the stack's amounts, so a chain starts where they are not 0. */
static void add_callers(const struct call_tree *tree, const struct query *query, uint32_t stack,
                        bool is_first, struct table *table) {
    const struct call_node *nodes = tree->nodes.items;
    uint32_t nearest = nodes[stack].parent;
    for (uint32_t node = nearest; node; node = nodes[node].parent)
        add_frame_row(tree, query, nodes[node].group,
                      (struct row){.depth = 1, .starts_block = node == nearest && !is_first},
                      node == nearest ? sums_of(&tree->self, stack) : nothing, table);
}

static void add_hot_function(const struct call_tree *tree, const struct query *query,
                             const id_vector *stacks, const uint64_t *amounts,
                             struct table *table) {
    add_frame_row(tree, query, tree->nodes.items[stacks->items[0]].group,
                  (struct row){.starts_block = true}, amounts, table);
    size_t kept_count = MIN(stacks->count, query->stack_limit ?: stacks->count);
    sums_keep_largest(&tree->self, sums_of(&tree->total, 0), query, stacks->items, stacks->count,
                      kept_count);
    uint64_t left[METRIC_LIMIT];
    memcpy(left, amounts, query->metric_count * sizeof *left);
    for (size_t i = 0; i < kept_count; i++) {
        add_callers(tree, query, stacks->items[i], i == 0, table);
        for (size_t metric = 0; metric < query->metric_count; metric++)
            left[metric] -= sums_of(&tree->self, stacks->items[i])[metric];
    }
    if (kept_count < stacks->count)
        add_callstacks_row(tree, query, (struct row){1, true}, left, table)[1] =
            value_text(arena_format(&table->arena, "[%zu more]", stacks->count - kept_count));
}

static void add_callstacks_columns(const struct call_tree *tree, const struct query *query,
                                   struct table *table) {
    const struct attribute *key = tree->frames.attributes[0];
    table->shape = TABLE_BLOCKS;
    table_add_column(table, COLUMN_KEY, key->unit, key->title);
    table_add_column(table, COLUMN_KEY, key->unit,
                     arena_format(&table->arena, "%s Stack", key->title));
    table->indented_column = SIZE_MAX;
    table->share_column = table->columns.count;
    for (size_t i = 0; i < query->metric_count; i++)
        table_add_metric(table, query->metrics[i], NULL);
    groups_add_detail_columns(&tree->frames, table);
}

struct error *query_callstacks(const struct profile *profile, const struct query *asked,
                               struct table *table) {
    const struct query query = query_of_leading_metrics(asked);
    AUTO(call_tree) struct call_tree *tree = NULL;
    TRY(call_tree_new_of_names(profile, &query, &tree));
    add_callstacks_columns(tree, &query, table);

    size_t group_count = groups_count(&tree->frames), hot_count = 0;
    AUTO(sums) struct sums self = {.width = query.metric_count};
    sums_add(&self, group_count, nothing);
    AUTO(free) id_vector *stacks = NEW_ARRAY(id_vector, group_count + 1); /* by group */
    AUTO(vector) id_vector nodes = {0};
    call_tree_rank_stacks(tree, &nodes);
    vector_each (node, &nodes) {
        uint32_t group = tree->nodes.items[*node].group;
        sums_add(&self, group, sums_of(&tree->self, *node));
        hot_count += stacks[group].count == 0;
        vector_push(&stacks[group], *node);
    }

    AUTO(free) uint32_t *ranking = groups_rank(&tree->frames, &self);
    size_t kept_count = table_apply_limit(table, hot_count, query.limit);
    sums_keep_largest(&self, sums_of(&tree->total, 0), &query, ranking, hot_count, kept_count);
    for (size_t rank = 0; rank < kept_count; rank++)
        if (stacks[ranking[rank]].count > 0) /* or damaged amounts wrapped around to 0 */
            add_hot_function(tree, &query, &stacks[ranking[rank]], sums_of(&self, ranking[rank]),
                             table);
    for (size_t group = 0; group <= group_count; group++)
        vector_deinit(&stacks[group]);
    return NULL;
}
