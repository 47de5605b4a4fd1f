#include "base/memory.h"
#include "query/compare/alignment.h"
#include "query/compare/compare.h"
#include "query/group/grouping.h"

#include <math.h>

enum {
    FEW_SAMPLES = 20,    /* in the largest case, below which no verdict is given */
    WORKING_PERCENT = 5, /* of the busiest thread's time, that makes another a worker too */
};

static const double NOTABLE_RATIO = 1.25;
static const double SERIAL_SHARE = 0.9;
static const double EXPONENT_TOLERANCE = 0.25;

size_t profile_working_threads(const struct profile *profile) {
    const struct profile_samples *samples = &profile->samples;
    AUTO(free) uint64_t *times = NEW_ARRAY(uint64_t, profile->threads.count);
    uint64_t whole_ns = 0, best_ns = 0;
    for (size_t i = 0; i < samples->count; i++) {
        times[sample_id(samples, i, DIMENSION_THREAD)] += sample_weight_ns(samples, i);
        whole_ns += sample_weight_ns(samples, i);
    }
    /* A main thread's span holds its serial phases too, so any other that has work comes first. */
    uint32_t busiest = 0;
    for (uint32_t i = 1; i < profile->threads.count; i++) {
        const struct profile_thread *thread = &profile->threads.items[i];
        bool is_main = thread->tid == profile->processes.items[thread->process].pid;
        uint64_t rank_ns = times[i] + (!is_main && times[i] > whole_ns / 100 ? whole_ns : 0);
        if (rank_ns > best_ns) {
            best_ns = rank_ns;
            busiest = i;
        }
    }
    uint64_t begin_ns = UINT64_MAX, end_ns = 0;
    for (size_t i = 0; i < samples->count; i++) {
        if (sample_id(samples, i, DIMENSION_THREAD) == busiest && sample_is_on_cpu(samples, i)) {
            begin_ns = MIN(begin_ns, sample_time_ns(samples, i));
            end_ns = MAX(end_ns, sample_time_ns(samples, i));
        }
    }
    memset(times, 0, profile->threads.count * sizeof *times);
    for (size_t i = 0; i < samples->count; i++)
        if (sample_time_ns(samples, i) >= begin_ns && sample_time_ns(samples, i) <= end_ns)
            times[sample_id(samples, i, DIMENSION_THREAD)] += sample_weight_ns(samples, i);
    size_t count = 0;
    for (size_t i = 1; i < profile->threads.count; i++)
        count += times[i] > 0 && times[i] >= times[busiest] / 100 * WORKING_PERCENT;
    return MAX(count, 1);
}

struct scaling {
    struct alignment alignment;
    struct scale scale;
    size_t side_count, least, most;   /* the sides at the two ends of the scale */
    double *least_peaks, *most_peaks; /* for each entry, the amount in its busiest thread */
};

static void scaling_deinit(struct scaling *scaling) {
    alignment_deinit(&scaling->alignment);
    free(scaling->least_peaks);
    free(scaling->most_peaks);
}
DEFINE_AUTO_DEINIT(scaling)

static double *find_peaks(const struct alignment *alignment, size_t side) {
    double *means = NEW_ARRAY(double, alignment->entries.count), run_count = 0;
    size_t tid = table_find_column(alignment_model(alignment), "TID");
    vector_each (sheet, &alignment->sheets) {
        if (sheet->run->side != side)
            continue;
        AUTO(map) struct map sums = {0};
        AUTO(free) uint64_t *peaks = NEW_ARRAY(uint64_t, alignment->entries.count);
        for (size_t row = 0; row < sheet->table.rows.count; row++) {
            const struct value *cells = table_cells(&sheet->table, row);
            uint64_t key = map_pair(sheet->entries[row], cells[tid].integer);
            uint64_t sum = map_get(&sums, key) + cells[alignment->main_column].integer;
            if (sum > 0)
                map_put(&sums, key, sum);
            peaks[sheet->entries[row]] = MAX(peaks[sheet->entries[row]], sum);
        }
        run_count++;
        for (size_t i = 0; i < alignment->entries.count; i++)
            means[i] += ((double)peaks[i] - means[i]) / run_count;
    }
    return means;
}

static double amount_at(const struct scaling *scaling, size_t entry, size_t side) {
    return alignment_mean(&scaling->alignment, entry, side, scaling->alignment.main_column);
}

static double scale_growth(const struct scaling *scaling) {
    return scaling->scale.values[scaling->most] / scaling->scale.values[scaling->least];
}

/* The slope of the logarithms by least squares, where a side counts by its samples, as its
 * logarithm's variance is their inverse. NAN without two points. */
static double exponent_of(const struct scaling *scaling, size_t entry) {
    const struct alignment *alignment = &scaling->alignment;
    double sum = 0, mean_x = 0, mean_y = 0, xx = 0, xy = 0;
    for (size_t side = 0; side < scaling->side_count; side++) {
        double weight = alignment_mean(alignment, entry, side, alignment->count_column);
        if (weight == 0 || amount_at(scaling, entry, side) == 0)
            continue;
        double x = log(scaling->scale.values[side]), y = log(amount_at(scaling, entry, side));
        double step = x - mean_x;
        sum += weight;
        mean_x += step * (weight / sum);
        mean_y += (y - mean_y) * (weight / sum);
        xx += weight * step * (x - mean_x);
        xy += weight * step * (y - mean_y);
    }
    return xx > 1e-9 ? xy / xx : NAN;
}

/* What the largest case takes beyond the ideal: the busiest thread beyond an even share of the
 * work as it was, or the time beyond growing in step with the size. */
static double excess_of(const struct scaling *scaling, size_t entry) {
    double first = amount_at(scaling, entry, scaling->least);
    double last = amount_at(scaling, entry, scaling->most);
    if (scaling->scale.kind == SCALE_THREADS)
        return scaling->most_peaks[entry] - first / scaling->scale.values[scaling->most];
    return last - first * (scaling->scale.kind == SCALE_SIZES ? scale_growth(scaling) : 1);
}

static const char *verdict_on_threads(const struct scaling *scaling, size_t entry) {
    const struct alignment *alignment = &scaling->alignment;
    double last = amount_at(scaling, entry, scaling->most), peak = scaling->most_peaks[entry];
    double threads = scaling->scale.values[scaling->most];
    double samples = alignment_mean(alignment, entry, scaling->most, alignment->count_column);
    if (peak >= SERIAL_SHARE * last)
        return "serial";
    if (last > NOTABLE_RATIO * amount_at(scaling, entry, scaling->least) &&
        !alignment_is_noise(alignment, entry, scaling->least, scaling->most))
        return "more work";
    return peak > (NOTABLE_RATIO + 2 * sqrt(threads / samples)) * last / threads ? "imbalance"
                                                                                 : "scales";
}

static const char *verdict_of(const struct scaling *scaling, size_t entry) {
    const struct alignment *alignment = &scaling->alignment;
    if (alignment_mean(alignment, entry, scaling->most, alignment->count_column) < FEW_SAMPLES)
        return "few samples";
    if (scaling->scale.kind == SCALE_THREADS)
        return verdict_on_threads(scaling, entry);
    if (alignment_is_noise(alignment, entry, scaling->least, scaling->most))
        return "constant";
    if (amount_at(scaling, entry, scaling->most) < amount_at(scaling, entry, scaling->least))
        return "shrinks";
    double exponent = exponent_of(scaling, entry);
    if (isnan(exponent))
        return "grows";
    return exponent > 1 + EXPONENT_TOLERANCE   ? "superlinear"
           : exponent < 1 - EXPONENT_TOLERANCE ? "sublinear"
                                               : "linear";
}

static void add_columns(const struct scaling *scaling, struct table *table) {
    const struct alignment *alignment = &scaling->alignment;
    alignment_add_name_columns(alignment, table);
    for (size_t side = 0; side < scaling->side_count; side++)
        alignment_add_column(alignment, alignment->main_column,
                             arena_format(&table->arena, "Result %zu", side + 1), table);
    enum unit unit = unit_of_difference(vector_last(&table->columns)->unit);
    table_add_column(table, COLUMN_METRIC, UNIT_RATIO, "Growth");
    if (scaling->scale.kind != SCALE_UNKNOWN)
        table_add_column(table, COLUMN_METRIC, UNIT_RATIO,
                         scaling->scale.kind == SCALE_THREADS ? "Speedup" : "Exponent");
    table_add_column(table, COLUMN_METRIC, unit, "Excess");
    table_add_column(table, COLUMN_METRIC, UNIT_TEXT, "Verdict");
}

/* None if either term was 0. */
static struct value ratio(double value) {
    return isnormal(value) ? value_real(UNIT_RATIO, value) : (struct value){0};
}

static void add_row(const struct scaling *scaling, size_t entry, float share, struct table *table) {
    const struct alignment *alignment = &scaling->alignment;
    enum unit unit = alignment_model(alignment)->columns.items[alignment->main_column].unit;
    struct row row = {.share = share, .place = alignment->entries.items[entry].place};
    struct value *cell = table_add_row(table, row);
    cell = alignment_fill_names(alignment, entry, table, cell);
    for (size_t side = 0; side < scaling->side_count; side++)
        *cell++ = value_integer(unit, llround(amount_at(scaling, entry, side)));
    *cell++ =
        ratio(amount_at(scaling, entry, scaling->most) / amount_at(scaling, entry, scaling->least));
    if (scaling->scale.kind == SCALE_THREADS)
        *cell++ = ratio(scaling->least_peaks[entry] / scaling->most_peaks[entry]);
    double exponent = exponent_of(scaling, entry);
    if (scaling->scale.kind == SCALE_SIZES)
        *cell++ = isnan(exponent) ? (struct value){0} : value_real(UNIT_RATIO, exponent);
    *cell++ = value_real(unit_of_difference(unit), round(excess_of(scaling, entry)));
    *cell = value_text(verdict_of(scaling, entry));
}

/* Each row is split by thread, in a column that tells no entries apart. */
static struct error *align(struct scaling *scaling, const struct runs *runs, struct query query) {
    if (query.grouping_count == QUERY_MAX_GROUPINGS)
        return error_new(ERROR_USAGE, "scaling takes at most %d groupings",
                         QUERY_MAX_GROUPINGS - 1);
    query.groupings[query.grouping_count++] = &groupings[GROUPING_THREAD_ID];
    if (metric_is_sampled(query.metrics[0]))
        query_keep_sampled_metrics(&query);
    TRY(alignment_query(&scaling->alignment, runs, query_hotspots, &query));
    vector_each (sheet, &scaling->alignment.sheets)
        sheet->table.columns.items[table_find_column(&sheet->table, "TID")].role = COLUMN_DETAIL;
    alignment_join(&scaling->alignment);
    scaling->least_peaks = find_peaks(&scaling->alignment, scaling->least);
    scaling->most_peaks = find_peaks(&scaling->alignment, scaling->most);
    return NULL;
}

struct error *query_scaling(const struct runs *runs, struct scale scale, const struct query *query,
                            struct table *table) {
    AUTO(scaling) struct scaling scaling = {.scale = scale, .side_count = runs->side_count};
    for (size_t side = 0; side < runs->side_count; side++) {
        scaling.least = scale.values[side] < scale.values[scaling.least] ? side : scaling.least;
        scaling.most = scale.values[side] >= scale.values[scaling.most] ? side : scaling.most;
    }
    TRY(align(&scaling, runs, *query));
    add_columns(&scaling, table);
    size_t count = scaling.alignment.entries.count;
    AUTO(free) double *excesses = NEW_ARRAY(double, count);
    double whole = 0;
    for (size_t i = 0; i < count; i++) {
        excesses[i] = excess_of(&scaling, i);
        whole += amount_at(&scaling, i, scaling.most);
    }
    if (query->order_count == 0 && query->threshold_percent == 0)
        count = table_apply_limit(table, count, query->limit);
    AUTO(free) uint32_t *order = alignment_rank(&scaling.alignment, excesses, count);
    for (size_t rank = 0; rank < count; rank++)
        add_row(&scaling, order[rank],
                row_share(amount_at(&scaling, order[rank], scaling.most), whole), table);
    return NULL;
}
