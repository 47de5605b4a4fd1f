#include "query/group/calls.h"
#include "analysis/summary/section.h"
#include "query/report/reports.h"
#include "trace/property.h"

enum { MOST_ROWS = 20 };
#define NOTABLE_COST 0.02 /* of the CPU time */

static bool is_count(const struct column *column) {
    for (enum call_column kind = 0; kind < CALLS_COLUMN_COUNT; kind++)
        if (column->title == call_column_titles[kind])
            return true;
    return false;
}

/* The rows of the flat table that have a count. */
static void add_table(const struct table *flat, struct summary *summary) {
    AUTO(vector) VECTOR(size_t) sources = {0};
    vector_each (column, &flat->columns)
        if (column->role == COLUMN_KEY || is_count(column) || strcmp(column->title, "Module") == 0)
            vector_push(&sources, column - flat->columns.items);
    struct table *table = NULL;
    for (size_t row = 0; row < flat->rows.count; row++) {
        const struct value *cells = table_cells(flat, row);
        bool has_count = false;
        vector_each (source, &sources)
            has_count |= is_count(&flat->columns.items[*source]) && cells[*source].unit;
        if (has_count && !table) {
            table = summary_add_table(summary, 0, "Call Counts");
            vector_each (source, &sources)
                vector_push(&table->columns, flat->columns.items[*source]);
        }
        if (has_count && table->rows.count == MOST_ROWS) {
            table->omitted_count++;
        } else if (has_count) {
            struct value *cell = table_add_row(table, (struct row){.share = -1});
            vector_each (source, &sources)
                *cell++ = cells[*source];
        }
    }
}

static void add_cost(const struct trust *trust, struct summary *summary) {
    const struct profile *profile = trust->profile;
    uint64_t cost_ns = profile_property_number(profile, PROPERTY_CALL_COST);
    if (!profile_property(profile, PROPERTY_CALL_COST))
        return;
    summary_add_metric(summary, 0, "Time Added by Counting Calls", value_of_ns(cost_ns));
    summary_advise(summary, 1, "", "that is an estimate: a breakpoint hit took %.1f us in a trial",
                   profile_property_number(profile, PROPERTY_CALL_HIT) / 1e3);
    if (cost_ns > NOTABLE_COST * trust->total)
        summary_advise(summary, 1, "take times from a run without call counts",
                       "that time is part of the CPU time of the counted functions");
}

struct error *section_calls(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    const char *records = profile_property(profile, PROPERTY_BRANCH_RECORDS);
    if (!profile_property(profile, PROPERTY_CALL_HIT) && !records)
        return NULL;
    struct query query = *findings->query;
    query.limit = 0;
    AUTO(table) struct table flat = {0};
    TRY(query_hotspots(profile, &query, &flat));
    add_table(&flat, summary);
    add_cost(&findings->trust, summary);
    bool has_dense = false;
    vector_each (counted, &profile->counted)
        has_dense |= counted->flags == (COUNTED_IS_ESTIMATE | COUNTED_IS_MINIMUM);
    if (records)
        summary_advise(summary, 1, "for an exact count, name it in -knob count-calls=FUNCTION",
                       "calls are estimated from %s branch records, and a function that is in few "
                       "of them has no estimate",
                       records);
    else if (has_dense)
        summary_advise(summary, 1, "for the true count, name it in -knob count-calls=FUNCTION",
                       "a function with a minimum is called too often to estimate: its true count "
                       "may be a thousand times that");
    else if (profile->counted.count < 2)
        summary_advise(summary, 1, "name functions in -knob count-calls=FUNCTION,...",
                       "no function was counted; an estimate needs one that has a symbol, stays "
                       "hot for half a second and is called meanwhile");
    return NULL;
}
