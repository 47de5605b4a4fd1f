#include "base/memory.h"
#include "query/report/reports.h"
#include "query/stack/tree.h"

/* The calls from one group to another or, with no caller, all calls of a group. */
struct arc {
    uint32_t caller, callee;
    uint64_t self, *total; /* of each metric */
    uint32_t open_count;   /* how often it is on the stack that the walk has reached */
};

struct call_graph {
    VECTOR(struct arc) arcs; /* the first are those with no caller, by group */
    struct map arcs_by_ends;
    size_t width;
    struct arena arena;
};

static void call_graph_deinit(struct call_graph *graph) {
    vector_deinit(&graph->arcs);
    map_deinit(&graph->arcs_by_ends);
    arena_deinit(&graph->arena);
}
DEFINE_AUTO_DEINIT(call_graph)

static void add_arc(struct call_graph *graph, uint32_t caller, uint32_t callee) {
    uint64_t *total =
        ARENA_ARRAY(&graph->arena, uint64_t, MAX(graph->width, QUERY_MAX_LEADING_METRICS));
    vector_push(&graph->arcs, (struct arc){caller, callee, .total = total});
}

static uint32_t find_arc(struct call_graph *graph, uint32_t caller, uint32_t callee) {
    if (!caller)
        return callee;
    if (!map_get(&graph->arcs_by_ends, map_pair(caller, callee))) {
        map_put(&graph->arcs_by_ends, map_pair(caller, callee), graph->arcs.count);
        add_arc(graph, caller, callee);
    }
    return map_get(&graph->arcs_by_ends, map_pair(caller, callee));
}

/* Only the outermost of an arc's nodes on a stack adds to its total. */
static void add_arcs(struct call_graph *graph, const struct call_tree *tree) {
    for (uint32_t group = 0; group <= groups_count(&tree->frames); group++)
        add_arc(graph, 0, group);
    struct opening {
        uint32_t arc, depth;
    };
    AUTO(vector) VECTOR(struct opening) openings = {0};
    for (size_t position = 1; position < tree->nodes.count; position++) {
        uint32_t id = tree->preorder[position];
        const struct call_node *node = &tree->nodes.items[id];
        for (; openings.count > 0 && vector_last(&openings)->depth >= node->depth; openings.count--)
            graph->arcs.items[vector_last(&openings)->arc].open_count--;
        uint32_t callers[] = {0, tree->nodes.items[node->parent].group};
        for (size_t i = 0; i < (node->parent ? 2 : 1); i++) {
            vector_push(&openings,
                        (struct opening){find_arc(graph, callers[i], node->group), node->depth});
            struct arc *arc = &graph->arcs.items[vector_last(&openings)->arc];
            arc->self += call_tree_self(tree, id);
            for (size_t metric = 0; metric < tree->self.width; metric++)
                arc->total[metric] += arc->open_count == 0 ? sums_of(&tree->total, id)[metric] : 0;
            arc->open_count++;
        }
    }
}

/* A row of the report. */
struct mention {
    uint32_t entry_rank, named_rank;
    enum { AS_CALLER, AS_ITSELF, AS_CALLEE } role;
    const struct arc *arc;
};

/* The largest caller and the largest callee stand next to the function. */
static int compare_mentions(const void *left, const void *right) {
    const struct mention *a = left, *b = right;
    int by_size = COMPARE(b->arc->total[0], a->arc->total[0]) ?: COMPARE(b->arc->total[1], a->arc->total[1]) ?: COMPARE(a->named_rank, b->named_rank);
    return COMPARE(a->entry_rank, b->entry_rank)
               ?: COMPARE(a->role, b->role) ?: a->role == AS_CALLER ? -by_size : by_size;
}

static void add_gprof_columns(const struct call_tree *tree, const struct query *query,
                              struct table *table) {
    table->shape = TABLE_BLOCKS;
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Index");
    table->share_column = table->columns.count;
    const char *title =
        arena_format(&table->arena, "%% %s:Total", metric_title(query->metrics[0], &table->arena));
    table_add_column(table, COLUMN_METRIC, UNIT_PERCENT, title)->short_title = "Total";
    table_add_metric(table, query->metrics[0], "Self");
    table_add_metric(table, query->metrics[0], "Children");
    for (size_t i = 1; i < query->metric_count; i++)
        table_add_metric(table, query->metrics[i], "Total");
    table->indented_column = table->columns.count;
    table_add_column(table, COLUMN_KEY, tree->frames.attributes[0]->unit, "Name");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Index")->json_name = "Name Index";
}

static void add_gprof_row(const struct call_tree *tree, const struct query *query,
                          const struct mention *mention, bool starts_block, struct table *table) {
    const struct arc *arc = mention->arc;
    bool is_itself = mention->role == AS_ITSELF;
    uint64_t whole = call_tree_total(tree, 0);
    uint32_t named = mention->role == AS_CALLER ? arc->caller : arc->callee;
    struct row row = {!is_itself, starts_block, is_itself ? row_share(*arc->total, whole) : -1,
                      groups_source_place(&tree->frames, named)};
    struct value *cells = table_add_row(table, row);
    struct value index = value_text(arena_format(&table->arena, "[%u]", mention->named_rank + 1));
    if (is_itself) {
        cells[0] = index;
        cells[1] = value_percent(*arc->total, whole);
    }
    struct value *cell = cells + 2;
    *cell++ = metric_value(query->metrics[0], arc->self);
    *cell++ = metric_value(query->metrics[0], *arc->total - arc->self);
    for (size_t i = 1; i < query->metric_count; i++)
        *cell++ = metric_value(query->metrics[i], arc->total[i]);
    *cell++ = groups_value(&tree->frames, named, 0);
    *cell = index;
}

struct error *query_gprof_cc(const struct profile *profile, const struct query *asked,
                             struct table *table) {
    const struct query query = query_of_leading_metrics(asked);
    AUTO(call_tree) struct call_tree *tree = NULL;
    TRY(call_tree_new_of_names(profile, &query, &tree));
    AUTO(call_graph) struct call_graph graph = {.width = query.metric_count};
    add_arcs(&graph, tree);
    uint32_t count = groups_count(&tree->frames);
    AUTO(sums) struct sums totals = {.width = query.metric_count};
    for (uint32_t group = 1; group <= count; group++)
        sums_add(&totals, group, graph.arcs.items[group].total);
    AUTO(free) uint32_t *ranks = groups_places(&tree->frames, &totals);

    AUTO(vector) VECTOR(struct mention) mentions = {0};
    vector_each (arc, &graph.arcs) {
        uint32_t caller = ranks[arc->caller], callee = ranks[arc->callee];
        if (arc->caller) {
            vector_push(&mentions, (struct mention){callee, caller, AS_CALLER, arc});
            vector_push(&mentions, (struct mention){caller, callee, AS_CALLEE, arc});
        } else if (arc->callee) {
            vector_push(&mentions, (struct mention){callee, callee, AS_ITSELF, arc});
        }
    }
    vector_sort(&mentions, compare_mentions);

    AUTO(free) uint32_t *ranking = groups_rank(&tree->frames, &totals);
    size_t kept_count = table_apply_limit(table, count, query.limit);
    sums_keep_largest(&totals, sums_of(&tree->total, 0), &query, ranking, count, kept_count);
    AUTO(free) bool *is_kept = NEW_ARRAY(bool, count); /* by rank */
    for (size_t i = 0; i < kept_count; i++)
        is_kept[ranks[ranking[i]]] = true;

    add_gprof_columns(tree, &query, table);
    for (size_t i = 0; i < mentions.count; i++) {
        bool starts = i == 0 || mentions.items[i - 1].entry_rank != mentions.items[i].entry_rank;
        if (is_kept[mentions.items[i].entry_rank])
            add_gprof_row(tree, &query, &mentions.items[i], starts, table);
    }
    return NULL;
}
