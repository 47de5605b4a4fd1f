#include "query/breakdown/columns.h"

#include "metric/hardware.h"
#include "query/ratios.h"

/* `column` has all but the side, and `units` are by side. */
static void add_sides(const struct breakdown *breakdown, struct breakdown_column column,
                      const enum unit *units, struct arena *arena, breakdown_columns *out) {
    const char *title = column.title;
    if (breakdown->aspect_count > 1)
        title =
            arena_format(arena, "%s:%s", title, column.aspect == ASPECT_SELF ? "Self" : "Total");
    bool is_measured = true;
    for (column.side = breakdown->side_count; column.side-- > 0;) {
        column.unit = units[column.side];
        column.title =
            column.side == SIDE_RESULT ? title : arena_format(arena, "Baseline:%s", title);
        vector_push(out, column);
        is_measured &= column.unit != UNIT_NONE;
    }
    column = *vector_last(out);
    column.kind = CELL_CHANGE;
    column.title = arena_format(arena, "Change:%s", title);
    column.unit = is_measured ? unit_of_difference(column.unit) : UNIT_NONE;
    if (breakdown->side_count > 1)
        vector_push(out, column);
}

static void add_amounts(const struct breakdown *breakdown, size_t index, enum aspect aspect,
                        struct arena *arena, breakdown_columns *out) {
    const char *title = metric_title(breakdown->metrics[SIDE_RESULT][index], arena);
    enum unit units[SIDE_LIMIT] = {breakdown->metrics[SIDE_RESULT][index].unit,
                                   breakdown->metrics[SIDE_BASELINE][index].unit};
    add_sides(breakdown,
              (struct breakdown_column){CELL_AMOUNT, title, .index = index, .aspect = aspect},
              units, arena, out);
}

static void add_ratios(const struct breakdown *breakdown, struct arena *arena,
                       breakdown_columns *out) {
    vector_each (item, &breakdown->ratios[SIDE_RESULT]->list) {
        const struct ratio *ratio = *item, *other = NULL;
        if (breakdown->side_count > 1)
            other = ratios_find(breakdown->ratios[SIDE_BASELINE], ratio->title);
        if (other && (!other->of_rows.formula || other->unit != ratio->unit))
            other = NULL;
        enum unit units[SIDE_LIMIT] = {ratio->unit, other ? other->unit : UNIT_NONE};
        for (enum aspect aspect = 0; ratio->of_rows.formula && aspect < breakdown->aspect_count;
             aspect++)
            add_sides(breakdown,
                      (struct breakdown_column){CELL_AMOUNT, ratio->title, .aspect = aspect,
                                                .ratios = {ratio, other}},
                      units, arena, out);
    }
}

/* Numbers, such as a thread's id or an address, hold for one of two results alone. */
static void add_details(const struct breakdown *breakdown, const struct groups *groups,
                        breakdown_columns *out) {
    for (size_t i = groups->key_count; i < groups->attribute_count; i++) {
        const struct attribute *detail = groups->attributes[i];
        bool is_wanted = breakdown->side_count == 1 || unit_is_text(detail->unit);
        vector_each (column, out)
            is_wanted &= strcmp(column->title, detail->title) != 0;
        if (is_wanted)
            vector_push(out, (struct breakdown_column){CELL_DETAIL, detail->title, detail->unit});
    }
}

void breakdown_list_columns(const struct breakdown *breakdown, size_t metric_count,
                            struct arena *arena, breakdown_columns *out) {
    vector_push(out, (struct breakdown_column){CELL_NAME, "Name", UNIT_TEXT});
    for (size_t i = 0; i < metric_count; i++)
        for (enum aspect aspect = 0; aspect < breakdown->aspect_count; aspect++)
            add_amounts(breakdown, i, aspect, arena, out);
    if (breakdown->ratios[SIDE_RESULT])
        add_ratios(breakdown, arena, out);
    if (breakdown->side_count == 1 &&
        average_latency_among(breakdown->metrics[SIDE_RESULT], metric_count).is_shown)
        vector_push(out, (struct breakdown_column){CELL_AVERAGE, AVERAGE_LATENCY_TITLE, UNIT_RATIO,
                                                   metric_count});
    for (size_t i = 0; i < breakdown->tally_count; i++)
        vector_push(out, (struct breakdown_column){CELL_TALLY, breakdown->tally_columns[i].title,
                                                   breakdown->tally_columns[i].unit, i});
    for (size_t level = 0; level <= breakdown->level_count; level++)
        add_details(breakdown, breakdown->catalogs[level].groups, out);
}

static struct value detail_of(const struct catalog *catalog, uint32_t thing, const char *title) {
    for (size_t i = catalog->groups->key_count; i < catalog->groups->attribute_count; i++)
        if (strcmp(catalog->groups->attributes[i]->title, title) == 0)
            return catalog_cells(catalog, thing)[i];
    return (struct value){0};
}

static double change_of(const struct breakdown *breakdown, uint32_t node, enum aspect aspect,
                        size_t metric) {
    return (double)breakdown_amounts(breakdown, node, SIDE_RESULT, aspect)[metric] -
           (double)breakdown_amounts(breakdown, node, SIDE_BASELINE, aspect)[metric];
}

static struct value average_of(const struct breakdown *breakdown, uint32_t node,
                               size_t metric_count) {
    struct average_latency average =
        average_latency_among(breakdown->metrics[SIDE_RESULT], metric_count);
    const uint64_t *amounts = breakdown_amounts(breakdown, node, SIDE_RESULT, ASPECT_TOTAL);
    return average_latency_of(amounts[average.latency], amounts[average.loads]);
}

static struct value ratio_at(const struct breakdown *breakdown, uint32_t node,
                             const struct breakdown_column *column, enum side side) {
    const uint64_t *sums = breakdown_amounts(breakdown, node, side, column->aspect);
    return ratio_cell(column->ratios[side], sums + breakdown->first_input);
}

static struct value ratio_change_at(const struct breakdown *breakdown, uint32_t node,
                                    const struct breakdown_column *column) {
    struct value own = ratio_at(breakdown, node, column, SIDE_RESULT);
    struct value other = ratio_at(breakdown, node, column, SIDE_BASELINE);
    return own.unit == UNIT_NONE || other.unit == UNIT_NONE
               ? (struct value){0}
               : ratio_difference(own.unit, value_number(own) - value_number(other),
                                  hypotf(own.margin, other.margin));
}

struct value breakdown_cell(const struct breakdown *breakdown, uint32_t id,
                            const struct breakdown_column *column) {
    const struct node *node = &breakdown->nodes.items[id];
    const struct catalog *catalog = breakdown_catalog(breakdown, node->depth);
    if (column->ratios[SIDE_RESULT])
        return column->kind == CELL_CHANGE ? ratio_change_at(breakdown, id, column)
                                           : ratio_at(breakdown, id, column, column->side);
    switch (column->kind) {
    case CELL_NAME:
        return *catalog_cells(catalog, node->thing);
    case CELL_AMOUNT:
        return value_integer(column->unit, breakdown_amounts(breakdown, id, column->side,
                                                             column->aspect)[column->index]);
    case CELL_CHANGE:
        return value_real(column->unit, change_of(breakdown, id, column->aspect, column->index));
    case CELL_AVERAGE:
        return average_of(breakdown, id, column->index);
    case CELL_TALLY:
        return node->tally ? breakdown->tallies.items[node->tally - 1].cells[column->index]
                           : (struct value){0};
    default:
        return detail_of(catalog, node->thing, column->title);
    }
}

uint64_t breakdown_weight(const struct breakdown *breakdown, uint32_t node, size_t metric) {
    uint64_t own = breakdown_amounts(breakdown, node, SIDE_RESULT, ASPECT_TOTAL)[metric];
    if (breakdown->side_count == 1 || breakdown->metrics[SIDE_BASELINE][metric].unit == UNIT_NONE)
        return own;
    uint64_t other = breakdown_amounts(breakdown, node, SIDE_BASELINE, ASPECT_TOTAL)[metric];
    return MAX(own, other) - MIN(own, other);
}
