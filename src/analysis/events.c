#include "analysis/events.h"

#include "query/fold.h"
#include "trace/property.h"

void summary_add_events(const struct profile *profile, const struct query *query,
                        struct summary *summary) {
    struct query totals = *query;
    size_t count = metrics_with_id(profile, METRIC_EVENT_COUNT, totals.metrics);
    if (count < (profile_property(profile, PROPERTY_IMPORTER) ? 1 : 2))
        return;
    totals.metric_count =
        count + metrics_with_id(profile, METRIC_EVENT_SAMPLES, totals.metrics + count);
    AUTO(fold) struct fold fold;
    fold_init(&fold, profile, &totals, 0);

    struct table *table = ARENA_ARRAY(&summary->arena, struct table, 1);
    summary_add(summary, SUMMARY_TABLE, 0, "Hardware Events")->table = table;
    table->share_column = SIZE_MAX;
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Hardware Event Type");
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Hardware Event Count")->short_title =
        "Count";
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Hardware Event Sample Count")
        ->short_title = "Samples";
    for (size_t i = 0; i < count; i++) {
        struct value *cells = table_add_row(table, (struct row){.share = -1});
        cells[0] = value_text(totals.metrics[i].event_name);
        cells[1] = metric_value(totals.metrics[i], fold.totals[i]);
        cells[2] = metric_value(totals.metrics[count + i], fold.totals[count + i]);
    }
}
