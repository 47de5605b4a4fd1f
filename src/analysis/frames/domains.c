/* The summary's figures of each domain of frames, and its slow frames against its typical ones. */
#include "analysis/frames/contrast.h"
#include "analysis/summary/section.h"
#include "base/clock.h"

enum { DOMAIN_COUNT = 10, CAUSE_COUNT = 5 };
enum { LEAST_EXTRA_PERCENT = 2 }; /* of the slow frames' extra time, for a row */

/* The usual targets of 30, 60 and 120 lie inside a band, so that jitter does not split them. */
static const unsigned band_rates[] = {0,  1,  2,  5,   10,  15,  20,   25,    35,    45,
                                      55, 65, 80, 100, 150, 250, 1000, 10000, 100000};

static void add_histogram(const struct series *series, struct summary *summary) {
    uint64_t counts[COUNT_OF(band_rates)] = {0};
    size_t first = COUNT_OF(band_rates), last = 0;
    vector_each (duration_ns, &series->lengths_ns) {
        size_t band = 0;
        while (band + 1 < COUNT_OF(band_rates) && *duration_ns <= NS_PER_S / band_rates[band + 1])
            band++;
        counts[band]++;
        first = MIN(first, band);
        last = MAX(last, band);
    }
    struct histogram *histogram =
        summary_add_histogram(summary, 1, "Frame Rate Histogram", COUNT_OF(band_rates));
    histogram->axis = "Frames per Second";
    histogram->measure = "Frame Count";
    histogram->unit = UNIT_NUMBER;
    for (size_t band = first; band <= last; band++)
        histogram->bins[histogram->count++] = (struct histogram_bin){
            band_rates[band],
            band + 1 < COUNT_OF(band_rates) ? band_rates[band + 1] : (double)INFINITY,
            counts[band]};
}

static void add_gpu_times(const struct series *series, struct summary *summary) {
    size_t count = series->gpu_times_ns.count;
    if (count == 0) {
        summary_add_metric(summary, 1, "Median GPU Time", (struct value){0})->remark =
            arena_format(&summary->arena, "(%s)", series_untimed_reason(series));
        return;
    }
    summary_add_metric(summary, 1, "Median GPU Time",
                       value_integer(UNIT_LATENCY, PERCENTILE(series->gpu_times_ns, 50)))
        ->remark = arena_format(&summary->arena, "(%sof %zu timed frames)",
                                series->timing == FRAME_SPAN ? "at most, " : "", count);
    summary_add_metric(summary, 1, "99th Percentile GPU Time",
                       value_integer(UNIT_LATENCY, PERCENTILE(series->gpu_times_ns, 99)));
    summary_add_metric(summary, 1, "Longest GPU Time",
                       value_integer(UNIT_LATENCY, PERCENTILE(series->gpu_times_ns, 100)));
}

static void add_excesses(const struct findings *findings, const struct series *series,
                         const struct contrast *contrast, bool is_of_waits,
                         struct summary *summary) {
    const struct profile *profile = findings->profile;
    const excess_vector *rows = is_of_waits ? &contrast->waits : &contrast->hotspots;
    size_t count = 0;
    while (count < rows->count &&
           rows->items[count].extra_ns > contrast->extra_ns / 100 * LEAST_EXTRA_PERCENT)
        count++;
    if (count == 0)
        return;
    struct table *table = summary_add_table(
        summary, 1, is_of_waits ? "Waits of Slow Frames" : "Hotspots of Slow Frames");
    table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, is_of_waits ? "Waiter" : "Function");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, is_of_waits ? "Sync Object" : "Module");
    table_add_column(table, COLUMN_METRIC, UNIT_LATENCY, "Extra Time")->short_title = "Extra";
    table_add_column(table, COLUMN_METRIC, UNIT_LATENCY, "Per Slow Frame")->short_title = "Slow";
    table_add_column(table, COLUMN_METRIC, UNIT_LATENCY, "Per Typical Frame")->short_title =
        "Typical";
    if (is_of_waits)
        table_add_column(table, COLUMN_DETAIL, UNIT_SYMBOL, "Blocker");
    count = table_apply_limit(table, count, findings->query->limit ?: CAUSE_COUNT);
    for (const struct excess *row = rows->items; row < rows->items + count; row++) {
        uint32_t module = profile->functions.items[row->function].module;
        struct value cells[] = {
            row->function || !is_of_waits ? value_of_function(profile, row->function)
                                          : value_text("[Anywhere]"),
            value_text(profile_string(profile, row->object ?: profile->modules.items[module].name)),
            value_integer(UNIT_LATENCY, row->extra_ns),
            value_integer(UNIT_LATENCY, row->time_ns[PACE_SLOW] / series->sums[PACE_SLOW].count),
            value_integer(UNIT_LATENCY,
                          row->time_ns[PACE_TYPICAL] / series->sums[PACE_TYPICAL].count),
            value_of_function(profile, row->blocker),
        };
        memcpy(table_add_row(table, (struct row){.share = -1}), cells,
               table->columns.count * sizeof *cells);
    }
}

static void add_slow_frames(struct findings *findings, const struct series *series,
                            struct summary *summary) {
    const struct profile *profile = findings->profile;
    if (series->sums[PACE_SLOW].count == 0 || series->sums[PACE_TYPICAL].count == 0)
        return;
    summary_add_metric(summary, 1, "Slow Frame Count",
                       value_integer(UNIT_NUMBER, series->sums[PACE_SLOW].count))
        ->remark =
        arena_format(&summary->arena, "(longer than %.1f ms)",
                     (double)profile->timed.topics.items[series->topic].slow_ns / NS_PER_MS);
    AUTO(contrast) struct contrast contrast;
    contrast_init(&contrast, profile, findings->query, findings_frames(findings), series);
    AUTO(buffer) struct buffer text = {0};
    if (series != findings->judged_series && contrast_describe(&contrast, profile, series, &text))
        summary_advise(summary, 2, "`-filter frame-duration=slow` shows them in any report", "%s",
                       buffer_string(&text));
    add_excesses(findings, series, &contrast, false, summary);
    add_excesses(findings, series, &contrast, true, summary);
}

static void add_domain(struct findings *findings, const struct series *series,
                       struct summary *summary) {
    const struct profile *profile = findings->profile;
    const struct profile_timed *timed = &profile->timed;
    summary_add_metric(
        summary, 0, "Frame Domain",
        value_text(profile_string(profile, timed->topics.items[series->topic].domain)));
    summary_add_metric(summary, 1, "Frame Count", value_integer(UNIT_NUMBER, series->count));
    if (series->lengths_ns.count == 0)
        return;
    if (series->time_ns > 0)
        summary_add_metric(summary, 1, "Average Frame Rate",
                           value_real(UNIT_RATIO, (double)series->lengths_ns.count * NS_PER_S /
                                                      (double)series->time_ns));
    summary_add_metric(summary, 1, "Median Frame Time",
                       value_integer(UNIT_LATENCY, PERCENTILE(series->lengths_ns, 50)));
    summary_add_metric(summary, 1, "99th Percentile Frame Time",
                       value_integer(UNIT_LATENCY, PERCENTILE(series->lengths_ns, 99)));
    summary_add_metric(summary, 1, "Longest Frame Time",
                       value_integer(UNIT_LATENCY, PERCENTILE(series->lengths_ns, 100)));
    summary_add_metric(
        summary, 1, "Longest Frame",
        value_text(profile_string(profile, timed->intervals.items[series->longest].label)));
    if (series->is_presented)
        add_gpu_times(series, summary);
    add_histogram(series, summary);
    add_slow_frames(findings, series, summary);
}

/* It adds them once, so an analysis may list it ahead of the other timed things. */
struct error *section_frames(struct findings *findings, struct summary *summary) {
    if (findings->has_shown_frames)
        return NULL;
    findings->has_shown_frames = true;
    const struct series_list *list = findings_frames(findings);
    size_t limit = findings->query->limit ?: DOMAIN_COUNT;
    for (size_t i = 0; i < MIN(list->all.count, limit); i++)
        add_domain(findings, &list->all.items[i], summary);
    if (list->all.count > limit)
        summary_advise(summary, 1, "`attune report hotspots -group-by frame-domain` has them all",
                       "these are the %zu longest of %zu frame domains", limit, list->all.count);
    return NULL;
}
