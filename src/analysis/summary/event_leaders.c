#include "analysis/summary/section.h"
#include "query/group/grouping.h"
#include "query/report/reports.h"

enum { LEADER_COUNT = 3, MOST_EVENTS = 8 };

static struct table *add_table(struct summary *summary) {
    struct table *table = summary_add_table(summary, 0, "Top Functions by Event");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Hardware Event Type")->short_title = "Event";
    table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, "Function");
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Hardware Event Count")->short_title =
        "Count";
    table->share_column = table->columns.count;
    table_add_column(table, COLUMN_METRIC, UNIT_PERCENT, "% of Hardware Event Count(%)")
        ->short_title = "Share";
    return table;
}

/* The functions with most of each event that has samples. */
struct error *section_event_leaders(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    struct metric metrics[METRIC_LIMIT];
    size_t count = metrics_of_sampled_events(profile, metrics), shown = 0;
    struct table *table = NULL;
    for (const struct metric *metric = metrics; metric < metrics + count; metric++) {
        uint32_t flags = profile->events.items[metric->event].flags;
        uint64_t total = metric->unit == UNIT_NONE ? 0 : metric_total(profile, *metric);
        if (!(flags & EVENT_IS_COUNTER) || total == 0 || shown++ >= MOST_EVENTS)
            continue;
        struct query query = *findings->query;
        query.groupings[0] = &groupings[GROUPING_FUNCTION];
        query.metrics[0] = *metric;
        query.grouping_count = query.metric_count = 1;
        query.hides_calls = true;
        query.limit = query.limit ?: LEADER_COUNT;
        AUTO(table) struct table flat = {0};
        TRY(query_hotspots(profile, &query, &flat));
        table = table ?: add_table(summary);
        for (size_t row = 0; row < flat.rows.count; row++) {
            const struct value *from = table_cells(&flat, row);
            uint64_t amount = from[flat.share_column].integer;
            if (amount == 0)
                break;
            struct value *cells =
                table_add_row(table, (struct row){.share = row_share(amount, total)});
            cells[0] = value_text(metric->event_name);
            cells[1] = from[0];
            cells[2] = metric_value(*metric, amount);
            cells[3] = value_percent(amount, total);
        }
    }
    return NULL;
}
