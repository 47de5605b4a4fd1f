#include "analysis/summary/section.h"
#include "base/memory.h"
#include "query/report/reports.h"

enum { TOP_COUNT = 5 };

static void add_top_row(const struct trust *trust, struct table *table, const struct value *names,
                        uint64_t amount) {
    struct value *cell =
        table_add_row(table, (struct row){.share = row_share(amount, trust->total)});
    for (size_t i = 0; i + 2 < table->columns.count; i++)
        *cell++ = names[i];
    *cell++ = metric_value(trust->metric, amount);
    *cell = value_percent(amount, trust->total);
}

/* The first rows of the flat table: their keys, their module if they have one, and their time. */
struct error *section_top_hotspots(struct findings *findings, struct summary *summary) {
    const struct trust *trust = &findings->trust;
    struct query query = *findings->query;
    query.metrics[0] = trust->metric;
    query.metric_count = 1;
    query.hides_calls = true;
    query.limit = query.limit ?: TOP_COUNT;
    AUTO(table) struct table flat = {0};
    TRY(query_hotspots(trust->profile, &query, &flat));
    if (flat.rows.count == 0)
        return NULL;

    struct table *table = summary_add_table(summary, 0, "Top Hotspots");
    AUTO(vector) VECTOR(size_t) sources = {0};
    vector_each (column, &flat.columns) {
        if (column->role != COLUMN_KEY && strcmp(column->title, "Module") != 0)
            continue;
        vector_push(&sources, column - flat.columns.items);
        table_add_column(table, column->role, column->unit, column->title);
    }
    table_add_metric(table, trust->metric, NULL);
    table->share_column = table->columns.count;
    table_add_column(table, COLUMN_METRIC, UNIT_PERCENT,
                     arena_format(&table->arena, "%% of %s(%%)", metric_own_title(trust->metric)))
        ->short_title = "Share";

    AUTO(free) struct value *names = NEW_ARRAY(struct value, sources.count);
    uint64_t others = trust->total;
    for (size_t row = 0; row < flat.rows.count; row++) {
        const struct value *cells = table_cells(&flat, row);
        for (size_t i = 0; i < sources.count; i++)
            names[i] = cells[sources.items[i]];
        add_top_row(trust, table, names, cells[flat.share_column].integer);
        others -= cells[flat.share_column].integer;
    }
    for (size_t i = 0; i < sources.count; i++)
        names[i] = value_text(i == 0 ? "[Others]" : "N/A");
    if (flat.omitted_count > 0)
        add_top_row(trust, table, names, others);
    trust_advise_on_symbols(trust, 1, summary);
    return NULL;
}
