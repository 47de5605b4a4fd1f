/* The rows of Bottom-up, Top-down and Caller/Callee. web/src/grid/answer.ts describes the question
 * and its answer. */
#include "base/memory.h"
#include "base/name.h"
#include "output/json_value.h"
#include "query/breakdown/outline.h"
#include "query/compare/runs.h"
#include "query/ratios.h"
#include "view/grid/metrics.h"
#include "view/question.h"

#include <inttypes.h>
#include <math.h>

enum { WINDOW_LIMIT = 1000, WHOLE_LIMIT = 100000 };

static const double HOT_SHARE = 0.2;

static const char *const growth_names[] = {[GROW_GROUPS] = "groups",
                                           [GROW_FUNCTIONS] = "functions",
                                           [GROW_CALLEES] = "callees",
                                           [GROW_CALLERS] = "callers"};

struct grid {
    struct outline outline;
    struct search search;
    breakdown_columns columns;
    struct arena arena;
    struct grid_metrics metrics;
    const struct profile *baseline; /* or NULL */
    uint64_t selected_key;
};

static void grid_deinit(struct grid *grid) {
    outline_deinit(&grid->outline);
    search_deinit(&grid->search);
    vector_deinit(&grid->columns);
    arena_deinit(&grid->arena);
}
DEFINE_AUTO_DEINIT(grid)

static void release_breakdown(void *breakdown) { breakdown_free(breakdown); }

static bool suits_ratios(const struct query *query, const struct profile *profile,
                         bool is_grouped) {
    return query_takes_ratios(query, profile) && (is_grouped || ratios_have_stacks(profile));
}

static struct error *find_breakdown(struct viewer *viewer, struct viewer *baseline,
                                    const struct parameters *parameters, bool is_grouped,
                                    struct grid *grid) {
    struct outline *outline = &grid->outline;
    struct scope *scope, *other = NULL;
    TRY(viewer_scope(viewer, parameters, &scope));
    struct query query = scope->query;
    TRY(grid_choose_metrics(parameters, &scope->profile, baseline, &query, &grid->metrics));
    outline->interest = grid->metrics.interest;
    grid->baseline = baseline ? viewer_profile(baseline) : NULL;
    query.shows_ratios = suits_ratios(&query, &scope->profile, is_grouped) &&
                         (!baseline || suits_ratios(&query, grid->baseline, is_grouped));
    AUTO(buffer) struct buffer key = {0};
    buffer_printf(&key, "grid %d", is_grouped);
    for (size_t i = 0; i < query.grouping_count; i++)
        buffer_printf(&key, " %s", query.groupings[i]->name);
    for (size_t i = 0; i < query.metric_count; i++)
        buffer_printf(&key, " %u:%u", query.metrics[i].id, query.metrics[i].event);
    if (baseline)
        buffer_printf(&key, " %" PRIu64, viewer_serial(baseline));
    outline->breakdown = scope_recall(scope, buffer_string(&key));
    if (outline->breakdown)
        return NULL;
    if (baseline)
        TRY(viewer_scope(baseline, parameters, &other));
    TRY(breakdown_new(&scope->profile, other ? &other->profile : NULL, &query, is_grouped,
                      &outline->breakdown));
    scope_keep(scope, buffer_string(&key), outline->breakdown, release_breakdown);
    return NULL;
}

static void choose_order(struct grid *grid, const struct parameters *parameters) {
    const char *ascending = parameters_text(parameters, "sort-asc", NULL);
    const char *title = ascending ?: parameters_text(parameters, "sort-desc", "");
    vector_each (column, &grid->columns)
        if (strcmp(column->title, title) == 0)
            grid->outline.sort = column;
    grid->outline.is_ascending = ascending && grid->outline.sort;
}

static const struct node *node_of(const struct outline *outline, size_t line) {
    return &outline->breakdown->nodes.items[outline->lines.items[line].node];
}

/* SIZE_MAX if it is not shown. */
static size_t find_line(const struct outline *outline, uint64_t key) {
    for (size_t line = 0; key && line < outline->lines.count; line++)
        if (node_of(outline, line)->key == key)
            return line;
    return SIZE_MAX;
}

static void open_rows(struct grid *grid, const struct parameters *parameters, uint32_t focus) {
    struct outline *outline = &grid->outline;
    enum growth growth = outline->breakdown->nodes.items[outline->root].growth;
    const char *list = parameters_text(parameters, "open", NULL);
    for (const char *key = list; key; key = strchr(key + 1, '.'))
        map_put(&outline->open_keys, strtoull(key + (*key == '.'), NULL, 16), true);
    if (focus) {
        map_put(&outline->open_keys, breakdown_key_of(outline->breakdown->catalogs, focus), true);
    } else if (!list && (outline->search || growth == GROW_CALLEES)) {
        uint32_t end = outline_open_hot_path(outline, outline->root, HOT_SHARE);
        if (outline->search && !grid->selected_key)
            grid->selected_key = outline->breakdown->nodes.items[end].key;
    }
    outline_lay_out(outline);

    size_t hot = find_line(outline, strtoull(parameters_text(parameters, "hot", ""), NULL, 16));
    if (hot != SIZE_MAX) {
        uint32_t end = outline_open_hot_path(outline, outline->lines.items[hot].node, 0);
        grid->selected_key = outline->breakdown->nodes.items[end].key;
        outline_lay_out(outline);
    }
}

static json_t *json_of_key(uint64_t key) { return json_sprintf("%" PRIx64, key); }

static uint64_t largest_of(const struct outline *outline, const struct breakdown_column *column) {
    const struct node *root = &outline->breakdown->nodes.items[outline->root];
    uint64_t largest = 0;
    for (uint32_t i = 0; i < root->child_count; i++) {
        struct value cell = breakdown_cell(outline->breakdown, root->first_child + i, column);
        largest = MAX(largest, (uint64_t)MIN(fabs(value_number(cell)), 0x1p63));
    }
    return largest;
}

static json_t *describe_column(struct grid *grid, const struct breakdown_column *column) {
    const struct breakdown *breakdown = grid->outline.breakdown;
    bool is_of_metric = column->kind == CELL_AMOUNT || column->kind == CELL_CHANGE;
    const char *kind = column->kind == CELL_CHANGE                                ? "change"
                       : column->side == SIDE_BASELINE                            ? "baseline"
                       : is_of_metric                                             ? "amount"
                       : column->kind != CELL_DETAIL && column->kind != CELL_NAME ? "tally"
                                                                                  : "detail";
    json_t *json = json_pack("{s:o, s:s, s:s}", "title", json_of_text(column->title), "kind", kind,
                             "unit", unit_full_name(column->unit));
    if (!is_of_metric)
        return json;
    const char *aspect = breakdown->aspect_count == 1    ? NULL
                         : column->aspect == ASPECT_SELF ? "Self"
                                                         : "Total";
    const struct ratio *ratio = column->ratios[SIDE_RESULT];
    if (ratio) {
        uint64_t largest = ratio->unit == UNIT_NUMBER ? largest_of(&grid->outline, column) : 100;
        json_object_update_new(json,
                               json_pack("{s:o, s:s*, s:I}", "metric", json_of_text(ratio->title),
                                         "aspect", aspect, "largest", (json_int_t)largest));
        return json;
    }
    struct metric metric = breakdown->metrics[SIDE_RESULT][column->index];
    bool stands_alone = metric.stands_alone;
    metric.stands_alone = false;
    uint64_t total = breakdown->grounds[column->side].fold.totals[column->index];
    json_object_update_new(
        json,
        json_pack("{s:o, s:b, s:s*, s:o, s:o}", "metric",
                  json_of_text(metric_title(metric, &grid->arena)), "standsAlone", stands_alone,
                  "aspect", aspect, "total", json_of_value(metric_value(metric, total)), "largest",
                  json_of_value(metric_value(metric, largest_of(&grid->outline, column)))));
    return json;
}

/* Whether chance explains the change in the total of the Data of Interest. */
static bool is_noise(const struct grid *grid, uint32_t node) {
    const struct breakdown *breakdown = grid->outline.breakdown;
    size_t interest = grid->metrics.interest;
    struct estimate sides[SIDE_LIMIT];
    for (enum side side = 0; side < SIDE_LIMIT; side++) {
        const uint64_t *amounts = breakdown_amounts(breakdown, node, side, ASPECT_TOTAL);
        sides[side] = (struct estimate){amounts[interest], amounts[grid->metrics.samples], 1};
    }
    return fabs(sides[SIDE_RESULT].mean - sides[SIDE_BASELINE].mean) <=
           sampling_margin(grid->baseline, breakdown->metrics[SIDE_RESULT][interest],
                           sides[SIDE_BASELINE], sides[SIDE_RESULT]);
}

/* How many of the node's children were pruned; NULL for none. */
static json_t *count_omitted(const struct outline *outline, const struct node *node) {
    json_int_t count = 0;
    for (uint32_t i = 0; outline->kept.count > 0 && i < node->child_count; i++)
        count += !map_get(&outline->kept, node->first_child + i);
    return count > 0 ? json_integer(count) : NULL;
}

/* The first of two names that make up a row's, as an object's and its field's do; or NULL. */
static json_t *name_owner(const struct catalog *catalog, uint32_t thing) {
    const struct value *cells = catalog_cells(catalog, thing);
    bool has_two = catalog->groups->key_count == 2 && unit_is_text(cells[0].unit) &&
                   unit_is_text(cells[1].unit);
    return has_two ? json_of_text(cells[0].text) : NULL;
}

static json_t *describe_row(const struct grid *grid, size_t line) {
    const struct outline *outline = &grid->outline;
    const struct node *node = node_of(outline, line);
    const struct catalog *catalog = breakdown_catalog(outline->breakdown, node->depth);
    json_t *cells = json_array(),
           *trust = outline->breakdown->ratios[SIDE_RESULT] ? json_array() : NULL;
    for (size_t i = 1; i < grid->columns.count; i++) {
        const struct breakdown_column *column = &grid->columns.items[i];
        struct value cell =
            breakdown_cell(outline->breakdown, outline->lines.items[line].node, column);
        json_array_append_new(cells, json_of_value(cell));
        if (trust)
            json_array_append_new(trust, column->ratios[SIDE_RESULT] && cell.unit != UNIT_NONE
                                             ? json_of_trust(cell)
                                             : json_null());
    }
    AUTO(buffer) struct buffer name = {0};
    return json_pack(
        "{s:o*, s:I, s:I, s:i, s:o, s:o, s:o, s:b, s:b, s:o*, s:o, s:o*, s:o*}", "owner",
        name_owner(catalog, node->thing), "index", (json_int_t)line, "parent",
        (json_int_t)outline->lines.items[line].parent - 1, "depth", node->depth - 1, "key",
        json_of_key(node->key), "thing", json_of_key(breakdown_key_of(catalog, node->thing)),
        "name", json_of_text(catalog_name(catalog, node->thing, &name)), "canOpen",
        node_can_open(node), "isOpen",
        node_can_open(node) && map_get(&outline->open_keys, node->key), "isNoise",
        grid->baseline ? json_boolean(is_noise(grid, outline->lines.items[line].node)) : NULL,
        "cells", cells, "trust", trust, "omitted", count_omitted(outline, node));
}

/* The window's rows and the selected one, each with all above it in the tree. */
static json_t *list_rows(const struct grid *grid, size_t first, size_t count, size_t selected) {
    const struct outline *outline = &grid->outline;
    AUTO(free) bool *is_sent = NEW_ARRAY(bool, outline->lines.count + 1);
    for (size_t line = outline->lines.count; line-- > 0;) {
        is_sent[line + 1] |= line == selected || (line >= first && line - first < count);
        is_sent[outline->lines.items[line].parent] |= is_sent[line + 1];
    }
    json_t *rows = json_array();
    for (size_t line = 0; line < outline->lines.count; line++)
        if (is_sent[line + 1])
            json_array_append_new(rows, describe_row(grid, line));
    return rows;
}

static json_t *describe_grid(struct grid *grid, size_t first, size_t count) {
    const struct outline *outline = &grid->outline;
    const struct breakdown *breakdown = outline->breakdown;
    json_t *columns = json_array(), *levels = json_array(), *open = json_array();
    for (size_t i = 1; i < grid->columns.count; i++)
        json_array_append_new(columns, describe_column(grid, &grid->columns.items[i]));
    for (size_t level = 0; level <= breakdown->level_count; level++)
        json_array_append_new(levels, json_string(breakdown->catalogs[level].grouping->name));
    for (size_t line = 0; outline->kept.count == 0 && line < outline->lines.count; line++)
        if (map_get(&outline->open_keys, node_of(outline, line)->key))
            json_array_append_new(open, json_of_key(node_of(outline, line)->key));
    struct metric interest = breakdown->metrics[SIDE_RESULT][outline->interest];
    interest.stands_alone = false;
    size_t selected = find_line(outline, grid->selected_key);
    selected = selected == SIZE_MAX ? 0 : selected;
    return json_pack("{s:o, s:o, s:o, s:I, s:o, s:o, s:I, s:b, s:o*}", "columns", columns, "levels",
                     levels, "interest", json_of_text(metric_title(interest, &grid->arena)),
                     "rowCount", (json_int_t)outline->lines.count, "rows",
                     list_rows(grid, first, count, selected), "open", open, "selected",
                     (json_int_t)selected, "isWhole", outline->kept.count > 0, "omitted",
                     count_omitted(outline, &breakdown->nodes.items[outline->root]));
}

struct error *answer_grid(struct viewer *viewer, struct viewer *baseline,
                          const struct parameters *parameters, json_t **out) {
    size_t growth, first = 0, count = 100, whole = 0;
    TRY(name_choose("grid", parameters_text(parameters, "rows", "groups"), growth_names,
                    COUNT_OF(growth_names), &growth));
    TRY(parameters_count(parameters, "first", UINT32_MAX, &first));
    TRY(parameters_count(parameters, "count", WINDOW_LIMIT, &count));
    TRY(parameters_count(parameters, "whole", WHOLE_LIMIT, &whole));
    AUTO(grid) struct grid grid = {0};
    TRY(find_breakdown(viewer, baseline, parameters, growth == GROW_GROUPS, &grid));
    struct breakdown *breakdown = grid.outline.breakdown;

    const char *name = growth >= GROW_CALLEES ? parameters_text(parameters, "focus", NULL) : NULL;
    uint32_t focus = name ? breakdown_find_function(breakdown, name) : 0;
    if (name && !focus)
        return error_new(ERROR_FAILED, "that function is on none of these stacks");
    grid.outline.root = breakdown_root(breakdown, growth, focus);
    breakdown_list_columns(breakdown, grid.metrics.shown_count, &grid.arena, &grid.columns);
    choose_order(&grid, parameters);
    if (whole > 0) {
        outline_keep_largest(&grid.outline, whole);
        outline_lay_out(&grid.outline);
        *out = describe_grid(&grid, 0, whole);
        return NULL;
    }
    const char *text = parameters_text(parameters, "search", "");
    if (*text)
        search_init(grid.outline.search = &grid.search, breakdown, text);
    const char *selected = parameters_text(parameters, "select", "");
    grid.selected_key =
        growth == GROW_FUNCTIONS && *selected
            ? breakdown_key_of(breakdown->catalogs, breakdown_find_function(breakdown, selected))
            : strtoull(selected, NULL, 16);
    open_rows(&grid, parameters, focus);
    *out = describe_grid(&grid, first, count);
    return NULL;
}
