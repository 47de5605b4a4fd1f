#include "query/table.h"

#include <assert.h>

void table_deinit(struct table *table) {
    vector_deinit(&table->columns);
    vector_deinit(&table->rows);
    vector_deinit(&table->cells);
    arena_deinit(&table->arena);
}

struct column *table_add_column(struct table *table, enum column_role role, enum unit unit,
                                const char *title) {
    assert(table->rows.count == 0);
    vector_push(&table->columns, (struct column){.role = role, .unit = unit, .title = title});
    return vector_last(&table->columns);
}

/* Where each metric has two columns, those of the first will do: beside a time, with the total of
 * the time that was waited. */
static bool is_minor(const struct table *table, struct metric metric, const char *aspect) {
    if (table->share_column >= table->columns.count)
        return false;
    struct metric first = table->columns.items[table->share_column].metric;
    bool is_of_waits = !metric_is_sampled(metric) || metric.stands_alone;
    return metric.id != first.id &&
           (metric_leads(first) ||
            (is_of_waits && (metric.unit != UNIT_NANOSECONDS || strcmp(aspect, "Self") == 0)));
}

struct column *table_add_metric(struct table *table, struct metric metric, const char *aspect) {
    const char *title = metric_title(metric, &table->arena);
    struct column *column =
        table_add_column(table, COLUMN_METRIC, metric.unit,
                         aspect ? arena_format(&table->arena, "%s:%s", title, aspect) : title);
    column->metric = metric;
    column->aspect = aspect;
    column->is_minor = metric.id == METRIC_DEALLOCATION_SIZE || /* the others imply it */
                       (aspect && is_minor(table, metric, aspect));
    if (metric.event_name)
        column->short_title = aspect
                                  ? arena_format(&table->arena, "%s:%s", metric.event_name, aspect)
                                  : metric.event_name;
    else if (metric.brief && aspect)
        column->short_title = arena_format(&table->arena, "%s:%s", metric.brief, aspect);
    else if (metric.brief && strlen(title) > strlen("Wait Time"))
        column->short_title = metric.brief;
    else if (!metric_is_part(metric))
        column->short_title = aspect;
    return column;
}

struct value *table_add_row(struct table *table, struct row row) {
    vector_push(&table->rows, row);
    vector_resize(&table->cells, table->rows.count * table->columns.count);
    return table_cells(table, table->rows.count - 1);
}

bool table_is_listing(const struct table *table) {
    vector_each (column, &table->columns)
        if (column->is_listing)
            return true;
    return false;
}

size_t table_apply_limit(struct table *table, size_t count, size_t limit) {
    size_t kept = limit > 0 ? MIN(count, limit) : count;
    table->omitted_count = count - kept;
    return kept;
}
