#include "base/clock.h"
#include "base/memory.h"
#include "query/counters.h"
#include "query/filter/spans.h"
#include "query/gc_pauses.h"
#include "query/group/groups.h"
#include "query/report/reports.h"

enum { DEFAULT_BIN_COUNT = 30, ROW_LIMIT = 2000000 };

struct bin {
    uint64_t amount, companion_amount;
    uint64_t top_amount;
    uint32_t top_function;
};

struct timeline {
    const struct profile *profile;
    struct metric metric;
    struct metric companion; /* zeroed if there is none */
    unsigned activities;
    struct time_range whole;
    size_t bin_count;
    struct paths paths;
    struct groups series, functions;
    struct time_range *spans;
    uint32_t *series_of;         /* by sample */
    struct bin *bins;            /* by the rank of a series, then by time */
    struct map amounts;          /* a bin and a function, to its amount there */
    const struct metric *inputs; /* of ratios */
    struct sums input_sums;      /* as `bins` */
    uint64_t total;
    struct counter_columns counters;
    uint64_t *gc_pauses_ns; /* by time; NULL if they have no column */
};

static void timeline_deinit(struct timeline *timeline) {
    paths_deinit(&timeline->paths);
    groups_deinit(&timeline->series);
    groups_deinit(&timeline->functions);
    free(timeline->spans);
    free(timeline->series_of);
    free(timeline->bins);
    free(timeline->gc_pauses_ns);
    sums_deinit(&timeline->input_sums);
    map_deinit(&timeline->amounts);
    counter_columns_deinit(&timeline->counters);
}
DEFINE_AUTO_DEINIT(timeline)

/* Unless the query says otherwise, the part of the run that its filter leaves. */
static struct error *find_whole(const struct profile *profile, const struct query *query,
                                struct time_range *whole) {
    struct time_range range = filter_bounds(&query->filter, profile);
    range.begin_ns = query->timeline.start_ns ?: range.begin_ns;
    range.end_ns = query->timeline.end_ns ?: range.end_ns;
    if (range.begin_ns >= range.end_ns)
        return error_hint(
            error_new(ERROR_USAGE, "the timeline cannot start at %.3fs and end at %.3fs",
                      (double)range.begin_ns / NS_PER_S, (double)range.end_ns / NS_PER_S),
            "start and end are seconds from the start of the run");
    *whole = range;
    return NULL;
}

static uint64_t edge_ns(const struct timeline *timeline, size_t bin) {
    uint64_t length_ns = timeline->whole.end_ns - timeline->whole.begin_ns;
    return timeline->whole.begin_ns + (__uint128_t)length_ns * bin / timeline->bin_count;
}

static struct time_range range_of(const struct timeline *timeline, size_t bin) {
    return (struct time_range){edge_ns(timeline, bin), edge_ns(timeline, bin + 1)};
}

/* Time is spread over the sample's span. A count falls where the sample was taken, unless it is
 * that of merged waits. */
static uint64_t amount_in(const struct timeline *timeline, const struct metric *metric,
                          size_t sample, struct time_range range) {
    uint64_t amount = metric_amount(timeline->profile, metric, sample);
    struct time_range span = timeline->spans[sample];
    if (amount == 0)
        return 0;
    const struct profile_samples *samples = &timeline->profile->samples;
    if (metric->unit != UNIT_NANOSECONDS &&
        !(sample_is_wait(samples, sample) && sample_span_ns(samples, sample)))
        return span_ends_in(span, range) ? amount : 0;
    return span_weight_in(span, amount, range);
}

static uint32_t group_of(struct timeline *timeline, struct groups *groups, size_t sample) {
    const uint32_t *ids = sample_ids(&timeline->profile->samples, sample);
    return groups_add(groups, &timeline->paths,
                      paths_innermost_frame(&timeline->paths, ids[DIMENSION_STACK]), ids);
}

/* With no grouping there is one series, even if there are no samples. A sample that adds to none
 * of the metrics is in series 0. */
static void find_series(struct timeline *timeline, struct metric order, struct sums *sums) {
    size_t count = timeline->profile->samples.count;
    timeline->series_of = NEW_ARRAY(uint32_t, count);
    bool is_by_access = timeline->series.dimensions & DIMENSION_BIT(DIMENSION_ACCESS);
    if (timeline->series.key_count == 0)
        sums_add(sums, groups_add(&timeline->series, &timeline->paths, 0, NULL),
                 (uint64_t[]){0, 0});
    for (size_t i = 0; i < count; i++) {
        const struct profile_samples *samples = &timeline->profile->samples;
        if (!sample_is_among(samples, i, timeline->activities) ||
            (is_by_access && !sample_has_dimension(samples, i, DIMENSION_ACCESS)))
            continue;
        uint64_t amounts[] = {amount_in(timeline, &order, i, timeline->whole),
                              amount_in(timeline, &timeline->companion, i, timeline->whole)};
        timeline->series_of[i] =
            timeline->series.key_count > 0 ? group_of(timeline, &timeline->series, i) : 1;
        sums_add(sums, timeline->series_of[i], amounts);
        timeline->total += amount_in(timeline, &timeline->metric, i, timeline->whole);
    }
}

static void note_function(struct timeline *timeline, size_t index, size_t sample, uint64_t amount) {
    struct bin *bin = &timeline->bins[index];
    uint32_t function = group_of(timeline, &timeline->functions, sample);
    amount += map_get(&timeline->amounts, map_pair(index, function));
    map_put(&timeline->amounts, map_pair(index, function), amount);
    if (amount > bin->top_amount)
        *bin = (struct bin){bin->amount, bin->companion_amount, amount, function};
}

static void add_sample(struct timeline *timeline, size_t sample, size_t rank,
                       bool notes_functions) {
    struct time_range span = timeline->spans[sample], whole = timeline->whole;
    uint64_t offset_ns = span.begin_ns - MIN(span.begin_ns, whole.begin_ns);
    __uint128_t first =
        (__uint128_t)offset_ns * timeline->bin_count / (whole.end_ns - whole.begin_ns);
    for (size_t bin = MIN(first, timeline->bin_count);
         bin < timeline->bin_count && edge_ns(timeline, bin) < span.end_ns; bin++) {
        struct time_range range = range_of(timeline, bin);
        uint64_t amount = amount_in(timeline, &timeline->metric, sample, range);
        size_t index = rank * timeline->bin_count + bin;
        timeline->bins[index].amount += amount;
        timeline->bins[index].companion_amount +=
            amount_in(timeline, &timeline->companion, sample, range);
        for (size_t i = 0; i < timeline->input_sums.width; i++)
            sums_of(&timeline->input_sums, index)[i] +=
                amount_in(timeline, &timeline->inputs[i], sample, range);
        if (notes_functions && amount > 0)
            note_function(timeline, index, sample, amount);
    }
}

static void add_key_columns(const struct timeline *timeline, struct table *table) {
    for (size_t i = 0; i < timeline->series.key_count; i++)
        table_add_column(table, COLUMN_KEY, timeline->series.attributes[i]->unit,
                         timeline->series.attributes[i]->title);
    table_add_column(table, COLUMN_KEY, UNIT_NUMBER, "timeBin")->short_title = "Bin";
    table_add_column(table, COLUMN_KEY, UNIT_NANOSECONDS, "Bin Start Time")->short_title = "Start";
    table_add_column(table, COLUMN_KEY, UNIT_NANOSECONDS, "Bin End Time")->short_title = "End";
}

static void add_amount_column(struct metric metric, struct table *table) {
    struct column *column = table_add_metric(table, metric, "Self");
    column->short_title = metric_own_title(metric);
    column->is_minor = false;
}

static void add_timeline_columns(const struct timeline *timeline, bool has_details,
                                 struct table *table) {
    add_key_columns(timeline, table);
    table->share_column = table->columns.count;
    add_amount_column(timeline->metric, table);
    table->is_chart = true;
    if (timeline->companion.unit != UNIT_NONE)
        add_amount_column(timeline->companion, table);
    for (size_t i = 0; i < timeline->input_sums.width; i++)
        table_add_metric(table, timeline->inputs[i], NULL);
    if (timeline->gc_pauses_ns)
        table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "GC Pause Time")->short_title =
            "GC Pauses";
    counter_columns_add(&timeline->counters, table);
    if (!has_details)
        return;
    table_add_column(table, COLUMN_METRIC,
                     timeline->metric.id == METRIC_CPU_TIME ? UNIT_PERCENT : UNIT_NONE, "CPU Use");
    table_add_column(table, COLUMN_DETAIL, UNIT_SYMBOL, "Top Function");
}

static void add_series(const struct timeline *timeline, uint32_t group, size_t rank,
                       bool has_details, struct table *table) {
    for (size_t index = 0; index < timeline->bin_count; index++) {
        const struct bin *bin = &timeline->bins[rank * timeline->bin_count + index];
        struct time_range range = range_of(timeline, index);
        struct value *cell =
            table_add_row(table, (struct row){.starts_block = has_details && index == 0,
                                              .share = row_share(bin->amount, timeline->total)});
        for (size_t i = 0; i < timeline->series.key_count; i++)
            *cell++ = groups_value(&timeline->series, group, i);
        *cell++ = value_integer(UNIT_NUMBER, index);
        *cell++ = value_integer(UNIT_NANOSECONDS, range.begin_ns);
        *cell++ = value_integer(UNIT_NANOSECONDS, range.end_ns);
        *cell++ = metric_value(timeline->metric, bin->amount);
        if (timeline->companion.unit != UNIT_NONE)
            *cell++ = metric_value(timeline->companion, bin->companion_amount);
        for (size_t i = 0; i < timeline->input_sums.width; i++)
            *cell++ = metric_value(timeline->inputs[i],
                                   sums_of(&timeline->input_sums, bin - timeline->bins)[i]);
        if (timeline->gc_pauses_ns)
            *cell++ = value_integer(UNIT_NANOSECONDS, timeline->gc_pauses_ns[index]);
        counter_columns_fill(&timeline->counters, range, cell);
        cell += timeline->counters.counters.count;
        if (has_details)
            *cell++ = value_percent(bin->amount, range.end_ns - range.begin_ns);
        if (bin->top_function)
            *cell = groups_value(&timeline->functions, bin->top_function, 0);
    }
}

static void list_counters_alone(const struct timeline *timeline, struct table *table) {
    add_key_columns(timeline, table);
    table->share_column = SIZE_MAX;
    counter_columns_add(&timeline->counters, table);
    for (size_t index = 0; index < timeline->bin_count; index++) {
        struct time_range range = range_of(timeline, index);
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        *cell++ = value_integer(UNIT_NUMBER, index);
        *cell++ = value_integer(UNIT_NANOSECONDS, range.begin_ns);
        *cell++ = value_integer(UNIT_NANOSECONDS, range.end_ns);
        counter_columns_fill(&timeline->counters, range, cell);
    }
}

static void find_gc_pauses(struct timeline *timeline, const struct filter *filter) {
    AUTO(free) uint64_t *edges_ns = NEW_ARRAY(uint64_t, timeline->bin_count + 1);
    for (size_t bin = 0; bin <= timeline->bin_count; bin++)
        edges_ns[bin] = edge_ns(timeline, bin);
    timeline->gc_pauses_ns =
        gc_pauses_by_bin(timeline->profile, filter, edges_ns, timeline->bin_count);
}

static struct error *choose_metrics(struct timeline *timeline, const struct query *query,
                                    struct metric *order) {
    struct query shown = query_of_leading_metrics(query);
    if (query->timeline.metric)
        shown.metric_count = 1;
    TRY(query_find_metric(timeline->profile, query->timeline.metric, &shown.metrics[0]));
    *order = timeline->metric = shown.metrics[0];
    if (shown.metric_count > 1 && !shown.metrics[1].is_input)
        timeline->companion = shown.metrics[1];
    for (size_t i = 0; i < shown.metric_count; i++)
        timeline->input_sums.width += shown.metrics[i].is_input;
    timeline->inputs = query->metrics + query->metric_count - timeline->input_sums.width;
    TRY(query_find_metric(timeline->profile, query->timeline.order, order));
    shown.metrics[shown.metric_count++] = *order;
    timeline->activities = query_activities(&shown);
    return NULL;
}

struct error *query_timeline(const struct profile *profile, const struct query *query,
                             struct table *table) {
    if (query_groups_stacks(query))
        return error_hint(error_new(ERROR_USAGE, "a timeline cannot group by whole stacks"),
                          "group by function, or use -filter function-stack=NAME");
    AUTO(timeline) struct timeline timeline = {profile};
    TRY(find_whole(profile, query, &timeline.whole));
    timeline.bin_count = query->timeline.bin_count ?: DEFAULT_BIN_COUNT;
    if (!query->is_grouped)
        counter_columns_init(&timeline.counters, profile, query, query->timeline.metric);
    if (!query->is_grouped && !query->timeline.metric &&
        counter_columns_hide_parts(&timeline.counters) > 0)
        table->warning = (struct record_notice){"the gauges of single CPUs are too many to show",
                                                "choose one with -report-knob column-by='CPU 0'"};
    if (query->timeline.metric && timeline.counters.counters.count > 0) {
        list_counters_alone(&timeline, table);
        return NULL;
    }
    struct metric order;
    TRY(choose_metrics(&timeline, query, &order));
    timeline.spans = spans_place(profile, filter_bounds(&query->filter, profile));
    paths_init(&timeline.paths, profile, query);
    groups_init(&timeline.series, profile, query->groupings,
                query->is_grouped ? query->grouping_count : 0);
    groups_init(&timeline.functions, profile, &(const struct grouping *){&grouping_by_name}, 1);
    AUTO(sums) struct sums sums = {.width = 2};
    find_series(&timeline, order, &sums);

    size_t count = table_apply_limit(table, groups_count(&timeline.series), query->limit);
    if (count * timeline.bin_count > ROW_LIMIT)
        return error_hint(error_new(ERROR_USAGE, "a timeline has at most %d rows", ROW_LIMIT),
                          "lower bin-count, or keep the largest groups with -limit");
    timeline.bins = NEW_ARRAY(struct bin, count * timeline.bin_count);
    vector_resize(&timeline.input_sums.amounts,
                  count * timeline.bin_count * timeline.input_sums.width);
    bool has_details = query->timeline.has_details;
    AUTO(free) uint32_t *ranks = groups_places(&timeline.series, &sums);
    for (size_t i = 0; i < profile->samples.count; i++)
        if (timeline.series_of[i] && ranks[timeline.series_of[i]] < count)
            add_sample(&timeline, i, ranks[timeline.series_of[i]], has_details);

    if (!query->is_grouped)
        find_gc_pauses(&timeline, &query->filter);
    add_timeline_columns(&timeline, has_details, table);
    AUTO(free) uint32_t *ranking = groups_rank(&timeline.series, &sums);
    for (size_t rank = 0; rank < count; rank++)
        add_series(&timeline, ranking[rank], rank, has_details, table);
    return NULL;
}
