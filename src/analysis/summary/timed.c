#include "analysis/summary/section.h"

#include "query/counters.h"
#include "query/gc_pauses.h"
#include "query/group/grouping.h"
#include "query/report/reports.h"
#include "query/report/sort.h"

enum { TOP_TASK_COUNT = 5, MARK_COUNT = 20 };

static struct value *add_plain_row(struct table *table) {
    return table_add_row(table, (struct row){.share = -1});
}

static struct error *add_top_tasks(const struct profile *profile, struct query query,
                                   struct summary *summary) {
    enum { NAME, AMOUNT, TIME, COUNT, DOMAIN };
    size_t limit = query.limit ?: TOP_TASK_COUNT;
    query.groupings[0] = &groupings[GROUPING_TASK];
    query.grouping_count = query.metric_count = 1;
    query.limit = 0;
    AUTO(table) struct table flat = {0};
    TRY(query_hotspots(profile, &query, &flat));
    table_sort(&flat, (struct sort_key[]){{TIME, true}, {COUNT, true}}, 2, 0);
    size_t count = 0;
    while (count < flat.rows.count && table_cells(&flat, count)[COUNT].integer > 0)
        count++;
    if (count == 0)
        return NULL;

    struct table *table = summary_add_table(summary, 0, "Top Tasks");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Task Type");
    table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Task Time");
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Task Count");
    table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Average Task Time")->short_title =
        "Average";
    table_add_metric(table, query.metrics[0], NULL);
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Task Domain");
    count = table_apply_limit(table, count, limit);
    for (size_t row = 0; row < count; row++) {
        const struct value *from = table_cells(&flat, row);
        struct value cells[] = {from[NAME],   from[TIME],
                                from[COUNT],  value_of_ns(from[TIME].integer / from[COUNT].integer),
                                from[AMOUNT], from[DOMAIN]};
        memcpy(add_plain_row(table), cells, sizeof cells);
    }
    return NULL;
}

static void add_marks(const struct profile *profile, const struct sieve *sieve, size_t limit,
                      struct summary *summary) {
    struct table *table = NULL;
    for (uint32_t id = 1; id < profile->timed.intervals.count; id++) {
        const struct profile_interval *mark = &profile->timed.intervals.items[id];
        if (!sieve->intervals[id] || interval_kind(profile, id) != TOPIC_MARK)
            continue;
        if (!table) {
            table = summary_add_table(summary, 0, "Marks");
            table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Mark");
            table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Time");
            table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Thread");
        }
        if (table->rows.count == limit) {
            table->omitted_count++;
            continue;
        }
        struct value *cells = add_plain_row(table);
        cells[0] = value_text(profile_string(profile, mark->label));
        cells[1] = value_of_ns(mark->begin_ns);
        if (mark->thread)
            cells[2] =
                value_text(profile_string(profile, profile->threads.items[mark->thread].label));
    }
}

static void add_gc_kinds(const struct profile *profile, const struct sieve *sieve,
                         struct summary *summary) {
    struct table *table = summary_add_table(summary, 1, "GC Pauses by Kind");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "GC Pause");
    table_add_column(table, COLUMN_METRIC, UNIT_LATENCY, "GC Pause Time")->short_title = "Time";
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "GC Pause Count")->short_title = "Count";
    table_add_column(table, COLUMN_METRIC, UNIT_LATENCY, "Longest GC Pause")->short_title =
        "Longest";
    for (uint32_t id = 1; id < profile->timed.topics.count; id++) {
        const struct profile_topic *topic = &profile->timed.topics.items[id];
        if (topic->kind != TOPIC_GC_PAUSE)
            continue;
        struct gc_pauses pauses = gc_pauses_sum(profile, sieve, id);
        struct value cells[] = {value_text(profile_string(profile, topic->name)),
                                value_integer(UNIT_LATENCY, pauses.time_ns),
                                value_integer(UNIT_NUMBER, pauses.count),
                                value_integer(UNIT_LATENCY, pauses.longest_ns)};
        if (pauses.count > 0)
            memcpy(add_plain_row(table), cells, sizeof cells);
    }
    table_sort(table, &(struct sort_key){1, true}, 1, 0);
}

static void add_gc_pauses(const struct profile *profile, const struct sieve *sieve,
                          struct summary *summary) {
    struct gc_pauses pauses = gc_pauses_sum(profile, sieve, 0);
    if (pauses.count == 0)
        return;
    summary_add_metric(summary, 0, "GC Pause Time", value_integer(UNIT_LATENCY, pauses.time_ns));
    summary_add_metric(summary, 1, "GC Pause Count", value_integer(UNIT_NUMBER, pauses.count));
    summary_add_metric(summary, 1, "Longest GC Pause",
                       value_integer(UNIT_LATENCY, pauses.longest_ns));
    if (pauses.estimated_count > 0)
        summary_add_metric(summary, 1, "Estimated GC Pauses",
                           value_integer(UNIT_NUMBER, pauses.estimated_count));
    add_gc_kinds(profile, sieve, summary);
}

static struct table *add_counter_table(struct summary *summary) {
    static const char *const titles[] = {"Minimum", "Mean", "Maximum", "Increase", "Rate (1/s)"};
    struct table *table = summary_add_table(summary, 0, "Counters");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Counter");
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Count");
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_add_column(table, COLUMN_METRIC, UNIT_REAL, titles[i]);
    return table;
}

static void add_counters(const struct profile *profile, const struct sieve *sieve,
                         struct summary *summary) {
    enum { NAME, COUNT, MINIMUM, MEAN, MAXIMUM, INCREASE, RATE };
    struct table *table = NULL;
    vector_each (counter, &profile->timed.counters) {
        struct counter_digest digest =
            counter_digest(counter, sieve, (struct time_range){0, UINT64_MAX});
        if (counter_is_own(&profile->timed, counter) || !sieve->threads[counter->thread] ||
            digest.count == 0)
            continue;
        table = table ?: add_counter_table(summary);
        struct value *cells = add_plain_row(table);
        cells[NAME] = value_text(profile_string(profile, counter->label));
        cells[COUNT] = value_integer(UNIT_NUMBER, digest.count);
        cells[MINIMUM] = value_real(UNIT_REAL, digest.minimum);
        cells[MAXIMUM] = value_real(UNIT_REAL, digest.maximum);
        if (counter_is_total(profile, counter)) {
            cells[INCREASE] = value_real(UNIT_REAL, digest.increase);
            cells[RATE] = counter_rate(&digest);
        } else {
            cells[MEAN] = value_real(UNIT_REAL, digest.mean);
        }
    }
}

/* Tasks, pauses, frames, marks and counters, each only if the filter leaves any. */
struct error *section_timed(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    const struct query *query = findings->query;
    if (profile->timed.topics.count == 1)
        return NULL;
    TRY(add_top_tasks(profile, *query, summary));
    AUTO(sieve) struct sieve sieve;
    sieve_init(&sieve, profile, &query->filter);
    add_gc_pauses(profile, &sieve, summary);
    TRY(section_frames(findings, summary));
    add_marks(profile, &sieve, query->limit ?: MARK_COUNT, summary);
    add_counters(profile, &sieve, summary);
    return NULL;
}
