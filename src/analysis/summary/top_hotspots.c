#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/memory.h"
#include "query/group/grouping.h"
#include "query/report/reports.h"
#include "trace/property.h"

enum { TOP_COUNT = 5 };
/* The shares from which a function or a module stands out, and a program mostly waits. */
enum { HOT_PERCENT = 15, MODULE_PERCENT = 30, ASLEEP_PERCENT = 50 };
/* Below this, the start and the end of a program are most of it. */
#define LEAST_JUDGED_NS (200 * NS_PER_MS)

static void add_top_row(const struct trust *trust, struct table *table, const struct value *names,
                        uint64_t amount) {
    struct value *cell =
        table_add_row(table, (struct row){.share = row_share(amount, trust->total)});
    for (size_t i = 0; i + 2 < table->columns.count; i++)
        *cell++ = names[i];
    *cell++ = metric_value(trust->metric, amount);
    *cell = value_percent(amount, trust->total);
}

struct query top_hotspots_query(const struct findings *findings) {
    struct query query = *findings->query;
    query.metrics[0] = findings->trust.metric;
    query.metric_count = 1;
    query.hides_calls = true;
    query.limit = query.limit ?: TOP_COUNT;
    return query;
}

/* The first rows of the flat table: their keys, their module if they have one, and their time. */
struct error *section_top_hotspots(struct findings *findings, struct summary *summary) {
    const struct trust *trust = &findings->trust;
    if (profile_property(trust->profile, PROPERTY_ONLY_TOTALS))
        return NULL;
    struct query query = top_hotspots_query(findings);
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
    bool is_of_functions =
        query.grouping_count == 1 && query.groupings[0] == &groupings[GROUPING_FUNCTION];
    uint64_t others = trust->total;
    for (size_t row = 0; row < flat.rows.count; row++) {
        const struct value *cells = table_cells(&flat, row);
        for (size_t i = 0; i < sources.count; i++)
            names[i] = cells[sources.items[i]];
        add_top_row(trust, table, names, cells[flat.share_column].integer);
        others -= cells[flat.share_column].integer;
        if (row < COUNT_OF(findings->leaders) && is_of_functions)
            findings->leaders[row] = (struct leader){cells->text, cells[flat.share_column].integer};
    }
    for (size_t i = 0; i < sources.count; i++)
        names[i] = value_text(i == 0 ? "[Others]" : "N/A");
    if (flat.omitted_count > 0)
        add_top_row(trust, table, names, others);
    summary->purpose = PURPOSE_TRUST;
    trust_advise_on_symbols(trust, 1, summary);
    return NULL;
}

/* At least this share of the time had no thread on a CPU. 0 where that cannot be told. */
static double asleep_percent(const struct findings *findings) {
    const struct filter *filter = &findings->query->filter;
    const struct profile *profile = findings->profile;
    uint64_t time_ns = filter_elapsed_ns(filter, profile) - filter_paused_ns(filter, profile);
    if (filter->condition_count > 0 || time_ns < LEAST_JUDGED_NS ||
        findings->trust.metric.id != METRIC_CPU_TIME ||
        profile_property(profile, PROPERTY_IMPORTER))
        return 0;
    return floor(100 - value_percent(findings->trust.cpu_time_ns, time_ns).real);
}

static void say_leaders(const struct findings *findings, struct buffer *text) {
    const struct trust *trust = &findings->trust;
    const struct leader *first = &findings->leaders[0], *second = &findings->leaders[1];
    const char *measure = trust->metric.event_name ?: "CPU time";
    double percent = value_percent(first->amount, trust->total).real;
    double next_percent = value_percent(second->amount, trust->total).real;
    if (percent >= HOT_PERCENT) {
        buffer_printf(text, "%.1f%% of the %s is in %s", percent, measure, first->name);
        if (next_percent >= HOT_PERCENT)
            buffer_printf(text, ", and %.1f%% in %s", next_percent, second->name);
        buffer_append_string(text, ".");
        return;
    }
    buffer_printf(text, "No function stands out: the largest, %s, has %.1f%% of the %s.",
                  first->name, percent, measure);
    const struct module_time *top = trust->modules.items;
    const struct profile_module *module = &trust->profile->modules.items[top->module];
    percent = value_percent(top->time_ns, trust->total).real;
    /* Of a parallel runtime, that would be only the effective part. */
    if (percent >= MODULE_PERCENT && top->time_ns < trust->total && !module->runtime)
        buffer_printf(text, " %.1f%% is in %s.", percent,
                      profile_string(trust->profile, module->name));
}

/* Where the time goes, in a sentence or two. It follows the top table, whose rows it tells of. */
struct error *section_hot_verdict(struct findings *findings, struct summary *summary) {
    if (findings->leaders->amount == 0 || findings->trust.sample_count == 0)
        return NULL;
    AUTO(buffer) struct buffer text = {0};
    double asleep = asleep_percent(findings);
    if (asleep >= ASLEEP_PERCENT)
        buffer_printf(&text, "For at least %.0f%% of the elapsed time no thread was seen to run. ",
                      asleep);
    say_leaders(findings, &text);
    summary_add_metric(summary, 0, "Verdict",
                       value_text(arena_string(&summary->arena, buffer_string(&text))));
    if (asleep >= ASLEEP_PERCENT)
        summary_advise(summary, 1,
                       "`attune collect threading` shows whether it waited for a lock, a device or "
                       "a free core",
                       "faster code will not shorten the waiting");
    return NULL;
}
