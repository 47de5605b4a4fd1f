#include "query/report/reports.h"
#include "query/stack/tree.h"

static bool has_relative_total(const struct query *query, size_t metric) {
    return (query->show_as == SHOW_AS_USUAL || query->show_as == SHOW_AS_PERCENT) &&
           !query->metrics[metric].is_input;
}

static void add_columns(const struct call_tree *tree, const struct query *query,
                        struct table *table) {
    for (size_t i = 0; i < tree->frames.key_count; i++) {
        const struct attribute *key = tree->frames.attributes[i];
        table_add_column(table, COLUMN_KEY, key->unit,
                         i == 0 ? arena_format(&table->arena, "%s Stack", key->title) : key->title);
    }
    table->share_column = table->columns.count;
    for (size_t i = 0; i < query->metric_count; i++) {
        struct column *column = table_add_metric(table, query->metrics[i], "Total");
        if (column->unit != UNIT_NONE && has_relative_total(query, i))
            column->unit = UNIT_PERCENT;
    }
    for (size_t i = 0; i < query->metric_count; i++)
        table_add_metric(table, query->metrics[i], "Self");
    groups_add_detail_columns(&tree->frames, table);
}

static void add_row(const struct call_tree *tree, const struct query *query, uint32_t id,
                    struct table *table) {
    const struct call_node *node = &tree->nodes.items[id];
    bool is_frame = id > 0 && !node->is_context;
    struct row row = {
        node->depth, .share = row_share(call_tree_total(tree, id), call_tree_total(tree, 0)),
        .place = groups_source_place(is_frame ? &tree->frames : &tree->contexts, node->group)};
    struct value *cell = table_add_row(table, row);
    *cell++ = call_tree_name(tree, id);
    for (size_t i = 1; i < tree->frames.key_count; i++)
        *cell++ = is_frame ? groups_value(&tree->frames, node->group, i) : (struct value){0};
    for (size_t i = 0; i < query->metric_count; i++)
        *cell++ = has_relative_total(query, i)
                      ? value_percent(sums_of(&tree->total, id)[i], sums_of(&tree->total, 0)[i])
                      : metric_value(query->metrics[i], sums_of(&tree->total, id)[i]);
    for (size_t i = 0; i < query->metric_count; i++)
        *cell++ = metric_value(query->metrics[i], sums_of(&tree->self, id)[i]);
    if (is_frame)
        groups_fill_details(&tree->frames, node->group, table);
}

struct error *query_top_down(const struct profile *profile, const struct query *query,
                             struct table *table) {
    AUTO(call_tree) struct call_tree *tree = NULL;
    TRY(call_tree_new(profile, query, &tree));
    table->shape = TABLE_TREE;
    add_columns(tree, query, table);
    /* No child is larger than its parent or comes before it, so what is kept is a tree. */
    size_t count = table_apply_limit(table, tree->nodes.count, query->limit);
    sums_keep_largest(&tree->total, sums_of(&tree->total, 0), query, tree->preorder,
                      tree->nodes.count, count);
    for (size_t i = 0; i < count; i++)
        add_row(tree, query, tree->preorder[i], table);
    return NULL;
}
