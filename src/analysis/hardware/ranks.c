#include "analysis/hardware/ranks.h"

#include "query/report/reports.h"

struct error *ranks_query(const struct findings *findings, const struct ranks *ranks,
                          struct table *flat) {
    struct query query = *findings->query;
    query.grouping_count = query.metric_count = query.limit = 0;
    query.hides_calls = true;
    for (const struct grouping *const *grouping = ranks->groupings; *grouping; grouping++)
        query.groupings[query.grouping_count++] = *grouping;
    for (const enum metric_id *id = ranks->metrics; *id; id++)
        query.metric_count +=
            metrics_with_id(findings->profile, *id, query.metrics + query.metric_count);
    return query.metric_count > 0 ? query_hotspots(findings->profile, &query, flat) : NULL;
}

static bool has_amount(const struct table *flat, size_t row) {
    vector_each (column, &flat->columns)
        if (column->metric.id && table_cells(flat, row)[column - flat->columns.items].integer > 0)
            return true;
    return false;
}

struct error *ranks_add(const struct findings *findings, const struct ranks *ranks, size_t limit,
                        struct summary *summary) {
    AUTO(table) struct table flat = {0};
    TRY(ranks_query(findings, ranks, &flat));
    size_t count = 0;
    while (count < flat.rows.count && has_amount(&flat, count))
        count++;
    if (count == 0)
        return NULL;
    struct table *table = summary_add_table(summary, 1, ranks->title);
    for (const struct column *column = flat.columns.items;
         column < flat.columns.items + flat.columns.count && column->role != COLUMN_DETAIL;
         column++) {
        if (column->metric.id)
            table_add_metric(table, column->metric, NULL);
        else
            vector_push(&table->columns, *column);
    }
    table->share_column = flat.share_column;
    count = table_apply_limit(table, count, findings->query->limit ?: limit);
    for (size_t row = 0; row < count; row++)
        memcpy(table_add_row(table, flat.rows.items[row]), table_cells(&flat, row),
               table->columns.count * sizeof(struct value));
    return NULL;
}

void summary_add_absence(struct summary *summary, unsigned level, const char *name,
                         const char *reason) {
    summary_add_metric(summary, level, name, (struct value){0})->remark =
        reason ? arena_format(&summary->arena, "(%s)", reason) : NULL;
}
