#include "base/buffer.h"
#include "query/report/reports.h"
#include "query/stack/tree.h"

static bool names_function(const struct query *query) {
    for (size_t i = 0; i < query->grouping_count; i++)
        if (grouping_is_of_frames(query->groupings[i]) && query->groupings[i]->stack != STACK_ALONE)
            return true;
    return false;
}

static void add_stack_columns(const struct call_tree *tree, const struct query *query,
                              struct table *table) {
    const struct attribute *key = tree->frames.attributes[0];
    if (tree->contexts.key_count > 0)
        table_add_column(table, COLUMN_KEY, tree->contexts.attributes[0]->unit,
                         tree->contexts.attributes[0]->title);
    if (names_function(query))
        table_add_column(table, COLUMN_KEY, key->unit, key->title);
    /* Like a path, it tells most at its end. */
    table_add_column(table, COLUMN_KEY, UNIT_PATH,
                     arena_format(&table->arena, "%s Stack", key->title));
    table->share_column = table->columns.count;
    for (size_t i = 0; i < query->metric_count; i++)
        table_add_metric(table, query->metrics[i], NULL);
    groups_add_detail_columns(&tree->frames, table);
}

static void add_stack_row(const struct call_tree *tree, const struct query *query, uint32_t leaf,
                          struct table *table) {
    const struct call_node *nodes = tree->nodes.items;
    AUTO(vector) VECTOR(uint32_t) frames = {0};
    uint32_t top = leaf;
    for (; top && !nodes[top].is_context; top = nodes[top].parent)
        vector_push(&frames, top);
    AUTO(buffer) struct buffer text = {0};
    for (size_t i = frames.count; i-- > 0;)
        buffer_printf(&text, "%s%s", call_tree_name(tree, frames.items[i]).text, i ? " > " : "");

    struct row row = {.share = row_share(call_tree_self(tree, leaf), call_tree_total(tree, 0)),
                      .place = groups_source_place(&tree->frames, nodes[leaf].group)};
    struct value *cell = table_add_row(table, row);
    if (top)
        *cell++ = call_tree_name(tree, top);
    if (names_function(query))
        *cell++ = call_tree_name(tree, leaf);
    *cell++ = (struct value){UNIT_PATH, {arena_string(&table->arena, buffer_string(&text))}};
    for (size_t i = 0; i < query->metric_count; i++)
        *cell++ = metric_value(query->metrics[i], sums_of(&tree->self, leaf)[i]);
    groups_fill_details(&tree->frames, nodes[leaf].group, table);
}

struct error *query_stack_table(const struct profile *profile, const struct query *query,
                                struct table *table) {
    AUTO(call_tree) struct call_tree *tree = NULL;
    TRY(call_tree_new(profile, query, &tree));
    if (tree->frames.key_count > 1 || !unit_is_text(tree->frames.attributes[0]->unit))
        return error_hint(error_new(ERROR_USAGE, "the frames of a stack need names, not numbers"),
                          "the top-down report takes any grouping of code");
    AUTO(vector) id_vector rows = {0};
    call_tree_rank_stacks(tree, &rows);
    size_t count = table_apply_limit(table, rows.count, query->limit);
    sums_keep_largest(&tree->self, sums_of(&tree->total, 0), query, rows.items, rows.count, count);
    add_stack_columns(tree, query, table);
    for (size_t i = 0; i < count; i++)
        add_stack_row(tree, query, rows.items[i], table);
    return NULL;
}
