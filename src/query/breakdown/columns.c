#include "query/breakdown/columns.h"

#include "metric/hardware.h"

static void add_amounts(const struct breakdown *breakdown, size_t index, enum aspect aspect,
                        struct arena *arena, breakdown_columns *out) {
    const char *title = metric_title(breakdown->metrics[SIDE_RESULT][index], arena);
    if (breakdown->aspect_count > 1)
        title = arena_format(arena, "%s:%s", title, aspect == ASPECT_SELF ? "Self" : "Total");
    bool is_measured = true;
    for (size_t side = breakdown->side_count; side-- > 0;) {
        enum unit unit = breakdown->metrics[side][index].unit;
        const char *own = side == SIDE_RESULT ? title : arena_format(arena, "Baseline:%s", title);
        vector_push(out, (struct breakdown_column){CELL_AMOUNT, own, unit, index, side, aspect});
        is_measured &= unit != UNIT_NONE;
    }
    if (breakdown->side_count > 1)
        vector_push(out, (struct breakdown_column){
                             CELL_CHANGE, arena_format(arena, "Change:%s", title),
                             is_measured ? unit_of_difference(vector_last(out)->unit) : UNIT_NONE,
                             index, .aspect = aspect});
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

struct value breakdown_cell(const struct breakdown *breakdown, uint32_t id,
                            const struct breakdown_column *column) {
    const struct node *node = &breakdown->nodes.items[id];
    const struct catalog *catalog = breakdown_catalog(breakdown, node->depth);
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
