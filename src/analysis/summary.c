#include "analysis/summary.h"

#include "analysis/events.h"
#include "analysis/hindrance.h"
#include "analysis/hot_loop.h"
#include "analysis/timed.h"
#include "analysis/trust.h"
#include "analysis/utilization.h"
#include "base/clock.h"
#include "base/memory.h"
#include "query/report/reports.h"
#include "trace/property.h"

#include <inttypes.h>

enum { TOP_COUNT = 5 };

struct summary_item *summary_add(struct summary *summary, enum summary_kind kind, unsigned level,
                                 const char *name) {
    vector_push(&summary->items, (struct summary_item){kind, level, name});
    return vector_last(&summary->items);
}

struct summary_item *summary_add_metric(struct summary *summary, unsigned level, const char *name,
                                        struct value value) {
    struct summary_item *item = summary_add(summary, SUMMARY_METRIC, level, name);
    item->unit = value.unit;
    item->value = value;
    return item;
}

void summary_advise(struct summary *summary, unsigned level, const char *hint, const char *format,
                    ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO(free) char *message = string_vformat(format, arguments);
    va_end(arguments);
    summary_add(summary, SUMMARY_ADVICE, level, NULL)->advice =
        (struct record_notice){arena_string(&summary->arena, message), hint};
}

void summary_remove_advice(struct summary *summary) {
    size_t kept = 0;
    vector_each (item, &summary->items)
        if (item->kind != SUMMARY_ADVICE)
            summary->items.items[kept++] = *item;
    summary->items.count = kept;
}

void summary_deinit(struct summary *summary) {
    vector_each (item, &summary->items)
        if (item->table)
            table_deinit(item->table);
    vector_deinit(&summary->items);
    arena_deinit(&summary->arena);
}

static void add_sum(const struct trust *trust, struct summary *summary, unsigned level,
                    enum metric_id id, uint64_t sum) {
    struct metric metric = metric_of(trust->profile, id);
    summary_add_metric(summary, level, metric_own_title(metric), metric_value(metric, sum));
}

/* So that nobody takes a filtered summary for that of the whole run. */
static void add_filter(const struct filter *filter, struct summary *summary) {
    AUTO(buffer) struct buffer text = {0};
    for (size_t i = 0; i < filter->condition_count; i++)
        buffer_printf(&text, ", %s", filter->conditions[i].text);
    for (const struct time_range *range = filter->ranges;
         range < filter->ranges + filter->range_count; range++) {
        buffer_printf(&text, ", from %.9gs", (double)range->begin_ns / NS_PER_S);
        if (range->end_ns < UINT64_MAX)
            buffer_printf(&text, " to %.9gs", (double)range->end_ns / NS_PER_S);
    }
    if (text.size > 0)
        summary_add_metric(summary, 0, "Filter",
                           value_text(arena_string(&summary->arena, buffer_string(&text) + 2)));
}

/* Under a filter or a ring buffer, only the threads that have samples left. */
static uint64_t count_threads(const struct profile *profile, const struct filter *filter) {
    AUTO(map) struct map tids = {0};
    bool is_part = filter_is_set(filter) || profile->begin_ns > 0;
    for (size_t i = 0; is_part && i < profile->samples.count; i++)
        map_put(&tids, profile->threads.items[profile->samples.ids[DIMENSION_THREAD][i]].tid, true);
    uint64_t count = 0;
    vector_each (thread, &profile->threads)
        count += thread->is_new && (!is_part || map_get(&tids, thread->tid));
    return count;
}

static void add_totals(const struct trust *trust, const struct filter *filter,
                       struct summary *summary) {
    const struct profile *profile = trust->profile;
    summary_add_metric(summary, 0, "Elapsed Time",
                       value_integer(UNIT_NANOSECONDS, filter_elapsed_ns(filter, profile)));
    trust_advise_on_run(trust, 1, summary);
    add_sum(trust, summary, 1, METRIC_CPU_TIME, trust->cpu_time_ns);
    trust_advise_on_time(trust, 2, summary);
    for (enum metric_id part = METRIC_EFFECTIVE_TIME; part <= METRIC_OVERHEAD_TIME; part++)
        add_sum(trust, summary, 2, part, 0);

    uint64_t thread_count = count_threads(profile, filter);
    summary_add_metric(summary, 1, "Total Thread Count", value_integer(UNIT_NUMBER, thread_count));
    summary_add_idle_times(profile, filter, trust->cpu_time_ns, summary);
    add_sum(trust, summary, 1, METRIC_SAMPLE_COUNT, trust->sample_count);
    if (trust->sample_count > 0 || (!filter_is_set(filter) && profile->events.count > 1))
        trust_advise_on_samples(trust, 2, summary);
    add_sum(trust, summary, 1, METRIC_LOST_SAMPLES, trust->lost_count);
    trust_advise_on_losses(trust, 2, summary);
    summary_add_metric(summary, 1, "Complete Stacks",
                       value_percent(trust->complete_count, trust->stack_count))
        ->unit = UNIT_PERCENT;
    trust_advise_on_stacks(trust, 2, summary);
}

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
static struct error *add_top_hotspots(const struct trust *trust, struct query query,
                                      struct summary *summary) {
    query.metrics[0] = trust->metric;
    query.metric_count = 1;
    query.limit = query.limit ?: TOP_COUNT;
    AUTO(table) struct table flat = {0};
    TRY(query_hotspots(trust->profile, &query, &flat));
    if (flat.rows.count == 0)
        return NULL;

    struct table *table = ARENA_ARRAY(&summary->arena, struct table, 1);
    summary_add(summary, SUMMARY_TABLE, 0, "Top Hotspots")->table = table;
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

static void add_busy_cores(struct summary *summary, unsigned level, const char *name, double busy,
                           uint64_t count) {
    summary_add_metric(summary, level, name, value_percent(busy, count))->remark =
        arena_format(&summary->arena, "(%.3f out of %" PRIu64 ")", busy, count);
}

static void add_utilization(const struct trust *trust, uint64_t elapsed_ns,
                            struct summary *summary) {
    const struct profile *profile = trust->profile;
    uint64_t cpus = profile_property_number(profile, PROPERTY_LOGICAL_CPUS);
    uint64_t cores = profile_property_number(profile, PROPERTY_PHYSICAL_CORES);
    if (elapsed_ns == 0 || cpus == 0 || cores == 0 || trust->metric.id != METRIC_CPU_TIME)
        return;
    double busy_cpus = MIN((double)trust->cpu_time_ns / elapsed_ns, cpus);
    double busy_cores = busy_cpus * (cores < cpus ? utilization_core_ratio(profile) : 1);
    add_busy_cores(summary, 0, "Effective Physical Core Utilization", MIN(busy_cores, cores),
                   cores);
    add_busy_cores(summary, 1, "Effective Logical Core Utilization", busy_cpus, cpus);
}

/* Two properties with a space between, or the one that there is. */
static struct value joined(const struct profile *profile, const char *first_key,
                           const char *second_key, struct arena *arena) {
    const char *first = profile_property(profile, first_key);
    const char *second = profile_property(profile, second_key);
    return value_text(first && second ? arena_format(arena, "%s %s", first, second)
                                      : first ?: second);
}

static struct value number_property(const struct profile *profile, const char *key,
                                    enum unit unit) {
    uint64_t number = profile_property_number(profile, key);
    return value_integer(number > 0 ? unit : UNIT_NONE, number);
}

static struct value time_of_day(const struct profile *profile, uint64_t offset_ns,
                                struct arena *arena) {
    uint64_t start_ns = profile_property_number(profile, PROPERTY_START_TIME);
    time_t seconds = (time_t)((start_ns + offset_ns) / NS_PER_S);
    struct tm parts;
    char text[64];
    if (start_ns == 0 || !gmtime_r(&seconds, &parts))
        return (struct value){0};
    strftime(text, sizeof text, "%H:%M:%S %d/%m/%Y UTC", &parts);
    return value_text(arena_string(arena, text));
}

static struct value collector_type(const struct trust *trust, struct arena *arena) {
    const struct profile_event *event = &trust->profile->events.items[trust->main_event];
    if (!trust->main_event)
        return (struct value){0};
    return value_text(arena_format(arena, "%s sampling (%s), %s, %s stacks",
                                   event->flags & EVENT_IS_HARDWARE  ? "Hardware"
                                   : event->flags & EVENT_LACKS_TIME ? "Event"
                                                                     : "Timer",
                                   profile_string(trust->profile, event->name),
                                   event->flags & EVENT_IS_CPU_TIMER  ? "inside the program"
                                   : event->flags & EVENT_SEES_KERNEL ? "user and kernel"
                                                                      : "user mode only",
                                   event->flags & EVENT_HAS_STACKS ? "with" : "no"));
}

static void add_platform(const struct trust *trust, struct summary *summary) {
    const struct profile *profile = trust->profile;
    struct arena *arena = &summary->arena;
    summary_add(summary, SUMMARY_HEADING, 0, "Collection and Platform Info");
    summary_add_metric(summary, 1, "Application Command Line",
                       joined(profile, PROPERTY_PROGRAM, PROPERTY_ARGUMENTS, arena));
    summary_add_metric(summary, 1, "Operating System",
                       joined(profile, PROPERTY_KERNEL, PROPERTY_SYSTEM, arena));
    summary_add_metric(summary, 1, "Computer Name",
                       value_text(profile_property(profile, PROPERTY_HOST)));
    summary_add_metric(summary, 1, "Result Size", value_integer(UNIT_BYTES, profile->size_bytes));
    summary_add_metric(summary, 1, "Collection start time", time_of_day(profile, 0, arena));
    summary_add_metric(summary, 1, "Collection stop time",
                       time_of_day(profile, profile->elapsed_ns, arena));
    summary_add_metric(summary, 1, "Collector Type", collector_type(trust, arena));
    if (profile_property(profile, PROPERTY_IMPORTER))
        summary_add_metric(summary, 1, "Imported From",
                           value_text(profile_property(profile, PROPERTY_IMPORTER)));
    summary_add_metric(summary, 1, "Sampling Rate", trust_sampling_rate(trust));
    summary_add(summary, SUMMARY_HEADING, 1, "CPU");
    summary_add_metric(summary, 2, "Name",
                       value_text(profile_property(profile, PROPERTY_CPU_NAME)));
    summary_add_metric(summary, 2, "Frequency",
                       number_property(profile, PROPERTY_CPU_FREQUENCY, UNIT_HERTZ));
    summary_add_metric(summary, 2, "Logical CPU Count",
                       number_property(profile, PROPERTY_LOGICAL_CPUS, UNIT_NUMBER));
}

static const char *quote_for_shell(const char *word, struct arena *arena) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+.,:/@";
    if (word[strspn(word, plain)] == '\0')
        return word;
    AUTO(buffer) struct buffer quoted = {0};
    for (; *word; word++)
        buffer_printf(&quoted, *word == '\'' ? "'\\'%c" : "%c", *word);
    return arena_format(arena, "'%s'", buffer_string(&quoted));
}

static void add_next_step(const struct trust *trust, struct summary *summary) {
    if (trust->sample_count == 0)
        return;
    const char *command = arena_format(&summary->arena, "attune report %s -r %s",
                                       trust->stack_count > 0 ? "top-down" : "hotspots",
                                       quote_for_shell(trust->profile->path, &summary->arena));
    summary_add_metric(summary, 0, "Next Step", value_text(command));
    vector_last(&summary->items)->is_command = true;
}

static void add_source_step(const struct profile *profile, uint32_t id, struct summary *summary) {
    struct arena *arena = &summary->arena;
    const struct profile_function *function = &profile->functions.items[id];
    bool shares_name = false, shares_full_name = false;
    vector_each (other, &profile->functions) {
        shares_name |= other != function && other->name == function->name;
        shares_full_name |= other != function && other->full_name == function->full_name;
    }
    const char *objects[][2] = {
        {"function", profile_string(profile, shares_name ? function->full_name : function->name)},
        {"module", profile_string(profile, profile->modules.items[function->module].path)},
        {"source-file", profile_string(profile, profile->files.items[function->file].path)},
    };
    AUTO(buffer) struct buffer command = {0};
    buffer_printf(&command, "attune report hotspots -r %s", quote_for_shell(profile->path, arena));
    for (size_t i = 0; i < (shares_full_name ? COUNT_OF(objects) : 1); i++)
        buffer_printf(&command, " -source-object %s=%s", objects[i][0],
                      quote_for_shell(objects[i][1], arena));
    summary_add_metric(summary, 1, "Source",
                       value_text(arena_string(arena, buffer_string(&command))));
    vector_last(&summary->items)->is_command = true;
}

struct error *summary_build(const struct profile *profile, const struct query *query,
                            struct summary *summary) {
    AUTO(trust) struct trust trust;
    trust_init(&trust, profile, query);
    add_filter(&query->filter, summary);
    add_totals(&trust, &query->filter, summary);
    TRY(add_top_hotspots(&trust, *query, summary));
    summary_add_events(profile, query, summary);
    TRY(summary_add_timed(profile, query, summary));
    add_utilization(&trust,
                    filter_elapsed_ns(&query->filter, profile) -
                        filter_paused_ns(&query->filter, profile),
                    summary);
    uint32_t hot_function = hot_loop_add(&trust, summary);
    add_platform(&trust, summary);
    add_next_step(&trust, summary);
    if (hot_function)
        add_source_step(profile, hot_function, summary);
    return NULL;
}
