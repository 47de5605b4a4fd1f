#include "analysis/summary/section.h"

#include "query/fold.h"
#include "trace/property.h"

/* Adds nothing to a result of Attune's own with one event, whose totals say it all. */
struct error *section_events(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    const struct query *query = findings->query;
    struct query totals = *query;
    size_t count = metrics_with_id(profile, METRIC_EVENT_COUNT, totals.metrics);
    if (count < (profile_property(profile, PROPERTY_IMPORTER) ? 1 : 2))
        return NULL;
    totals.metric_count =
        count + metrics_with_id(profile, METRIC_EVENT_SAMPLES, totals.metrics + count);
    AUTO(fold) struct fold fold;
    fold_init(&fold, profile, &totals, FOLD_WITHOUT_STACKS);

    struct table *table = summary_add_table(summary, 0, "Hardware Events");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Hardware Event Type");
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Hardware Event Count")->short_title =
        "Count";
    bool has_samples = !profile_property(profile, PROPERTY_ONLY_TOTALS);
    if (has_samples)
        table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Hardware Event Sample Count")
            ->short_title = "Samples";
    bool has_counters = false;
    vector_each (event, &profile->events)
        has_counters |= event->flags & EVENT_IS_COUNTER;
    if (has_counters)
        table_add_column(table, COLUMN_METRIC, UNIT_PERCENT, "Counter Coverage(%)")->short_title =
            "Coverage";
    for (size_t i = 0; i < count; i++) {
        const struct profile_event *event = &profile->events.items[totals.metrics[i].event];
        if (has_counters && !(event->flags & EVENT_IS_COUNTER)) /* the clock of CPU Time */
            continue;
        struct value *cells = table_add_row(table, (struct row){.share = -1});
        cells[0] = value_text(totals.metrics[i].event_name);
        cells[1] = metric_value(totals.metrics[i], fold.totals[i]);
        if (has_samples)
            cells[2] = metric_value(totals.metrics[count + i], fold.totals[count + i]);
        if (has_counters && !event->problem)
            cells[table->columns.count - 1] =
                value_real(UNIT_PERCENT, 100 * profile_event_coverage(event));
    }
    return NULL;
}
