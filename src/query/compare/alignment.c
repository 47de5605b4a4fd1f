#include "query/compare/alignment.h"

#include "base/memory.h"
#include "metric/change.h"
#include "query/compare/listing.h"
#include "query/ratios.h"
#include "query/report/arrange.h"

#include <math.h>

void alignment_deinit(struct alignment *alignment) {
    vector_each (sheet, &alignment->sheets) {
        table_deinit(&sheet->table);
        free(sheet->identities);
        free(sheet->entries);
    }
    vector_deinit(&alignment->sheets);
    vector_deinit(&alignment->entries);
    vector_deinit(&alignment->amounts);
    vector_deinit(&alignment->cells);
}

static bool has_amounts(const struct column *column) {
    return column->role == COLUMN_METRIC && column->unit != UNIT_NONE &&
           column->unit == column->metric.unit;
}

/* Waits are compared where every run has them. */
static bool is_comparable(const struct runs *runs, struct metric metric) {
    vector_each (run, &runs->list)
        if (!metric_is_sampled(metric) && metric_in(run->profile, metric).unit == UNIT_NONE)
            return false;
    return metric.unit != UNIT_NONE;
}

/* Each metric takes three columns or more, so parts are compared only if they are named. */
static struct query without_parts(struct query query) {
    size_t kept = 1;
    for (size_t i = 1; i < query.metric_count; i++)
        if (!metric_is_part(query.metrics[i]))
            query.metrics[kept++] = query.metrics[i];
    query.metric_count = kept;
    return query;
}

/* Leaves out what was not measured, and adds the count of samples. */
static struct query widen_query(struct alignment *alignment, const struct query *query,
                                const struct runs *runs) {
    const struct profile *profile = runs->list.items->profile;
    struct query wholes = without_parts(*query);
    struct query whole = query_before_arranging(&wholes, profile);
    whole.hides_calls = true;
    whole.limit = 0;
    whole.show_as = SHOW_AS_VALUES;
    struct metric counts = metric_of_samples(profile, whole.metrics[0]);
    size_t kept = 0;
    for (size_t i = 0; i < whole.metric_count; i++) {
        alignment->are_counts_asked_for |= metric_equals(whole.metrics[i], counts);
        if (i == 0 || is_comparable(runs, whole.metrics[i]))
            whole.metrics[kept++] = whole.metrics[i];
    }
    if (!alignment->are_counts_asked_for)
        whole.metrics[kept++] = counts;
    whole.metric_count = kept;
    return whole;
}

static struct error *fill_sheet(struct sheet *sheet, report_function *report, struct query query,
                                const struct profile *first) {
    const struct profile *profile = sheet->run->profile;
    for (size_t i = 0; i < query.metric_count; i++) {
        query.metrics[i] = metric_in(profile, query.metrics[i]);
        if (query.metrics[i].unit == UNIT_NONE)
            return error_hint(error_new(ERROR_FAILED, "%s has no %s", profile->path,
                                        metric_title(query.metrics[i], &sheet->table.arena)),
                              "compare results that were recorded in the same way");
    }
    struct error *error = query_run_with_ratios(report, profile, first, &query, &sheet->table);
    return error ? error_wrap(error, "in %s", profile->path) : NULL;
}

static bool have_same_columns(const struct table *a, const struct table *b) {
    bool are_same = a->columns.count == b->columns.count;
    for (size_t i = 0; are_same && i < a->columns.count; i++)
        are_same = strcmp(a->columns.items[i].title, b->columns.items[i].title) == 0;
    return are_same;
}

/* The first column of the metric at or after `start`. */
static size_t column_of_metric(const struct table *table, struct metric metric, size_t start) {
    for (size_t i = start; i < table->columns.count; i++)
        if (has_amounts(&table->columns.items[i]) &&
            metric_equals(table->columns.items[i].metric, metric))
            return i;
    return SIZE_MAX;
}

struct error *alignment_query(struct alignment *alignment, const struct runs *runs,
                              report_function *report, const struct query *query) {
    const struct profile *first = runs->list.items->profile;
    struct query whole = widen_query(alignment, query, runs);
    whole.may_lack_object = true;
    size_t row_count = 0;
    bool shows_hosts = false;
    vector_each (run, &runs->list)
        shows_hosts |= run->profile->job.shows_hosts;
    vector_each (run, &runs->list) {
        run->profile->job.shows_hosts = shows_hosts;
        if (run->is_left_out)
            continue;
        vector_push(&alignment->sheets, (struct sheet){run});
        TRY(fill_sheet(vector_last(&alignment->sheets), report, whole, first));
        if (!have_same_columns(alignment_model(alignment), &vector_last(&alignment->sheets)->table))
            return error_hint(error_new(ERROR_FAILED,
                                        "this report has other columns in %s than in %s",
                                        run->profile->path, first->path),
                              "make it for each result alone");
        row_count += vector_last(&alignment->sheets)->table.rows.count;
    }
    if (row_count == 0 && query_has_source_object(query)) {
        AUTO(table) struct table table = {0};
        TRY(report(first, query, &table)); /* for its account of what is there instead */
    }
    const struct table *model = alignment_model(alignment);
    const struct profile *profile = alignment->sheets.items->run->profile;
    struct metric metric = metric_in(profile, whole.metrics[0]);
    alignment->main_column = column_of_metric(model, metric, 0);
    alignment->companion_column =
        column_of_metric(model, whole.metrics[query_companion(&whole)], 0);
    alignment->count_column =
        column_of_metric(model, metric_of_samples(profile, metric), alignment->main_column);
    if (model->shape == TABLE_BLOCKS || model->is_chart || alignment->count_column == SIZE_MAX)
        return error_hint(error_new(ERROR_USAGE, "this report cannot compare results"),
                          "use summary, hotspots or top-down, or give one -r");
    return NULL;
}

/* In a tree, an entry is a thing under one parent. */
static void place_by_identity(struct alignment *alignment) {
    AUTO(map) struct map entries = {0};
    AUTO(vector) VECTOR(uint32_t) ancestors = {0};
    vector_each (sheet, &alignment->sheets) {
        for (size_t row = 0; row < sheet->table.rows.count; row++) {
            uint32_t depth =
                sheet->table.shape == TABLE_TREE ? sheet->table.rows.items[row].depth : 0;
            vector_resize(&ancestors, depth + 1);
            uint32_t parent = depth > 0 ? ancestors.items[depth - 1] : NO_PARENT;
            uint64_t key = map_pair(parent, sheet->identities[row]);
            if (!map_get(&entries, key)) {
                vector_push(&alignment->entries, (struct entry){parent, depth});
                map_put(&entries, key, alignment->entries.count);
            }
            sheet->entries[row] = ancestors.items[depth] = map_get(&entries, key) - 1;
        }
    }
}

static uint64_t *amounts_of(const struct alignment *alignment, size_t entry,
                            const struct sheet *sheet) {
    size_t index = entry * alignment->sheets.count + (sheet - alignment->sheets.items);
    return alignment->amounts.items + index * sheet->table.columns.count;
}

static void add_row(struct alignment *alignment, const struct sheet *sheet, size_t row) {
    const struct value *cells = table_cells(&sheet->table, row);
    struct entry *entry = &alignment->entries.items[sheet->entries[row]];
    if (!entry->first_cells) {
        entry->first_cells = cells;
        entry->first_side = sheet->run->side;
    }
    alignment->cells
        .items[sheet->entries[row] * alignment->sheets.count + (sheet - alignment->sheets.items)] =
        cells;
    entry->last_cells = cells;
    entry->last_side = sheet->run->side;
    entry->place = sheet->table.rows.items[row].place;
    uint64_t *amounts = amounts_of(alignment, sheet->entries[row], sheet);
    for (size_t i = 0; i < sheet->table.columns.count; i++)
        if (has_amounts(&sheet->table.columns.items[i]) && cells[i].unit != UNIT_NONE)
            amounts[i] += cells[i].integer;
}

void alignment_join(struct alignment *alignment) {
    vector_each (sheet, &alignment->sheets)
        sheet->entries = NEW_ARRAY(uint32_t, sheet->table.rows.count);
    alignment->is_listing = table_is_listing(alignment_model(alignment));
    if (alignment->is_listing) {
        size_t count = listings_place(alignment->sheets.items, alignment->sheets.count);
        for (size_t i = 0; i < count; i++)
            vector_push(&alignment->entries, (struct entry){NO_PARENT});
    } else {
        sheets_identify(alignment->sheets.items, alignment->sheets.count);
        place_by_identity(alignment);
    }
    vector_resize(&alignment->amounts, alignment->entries.count * alignment->sheets.count *
                                           alignment_model(alignment)->columns.count);
    vector_resize(&alignment->cells, alignment->entries.count * alignment->sheets.count);
    vector_each (sheet, &alignment->sheets)
        for (size_t row = 0; row < sheet->table.rows.count; row++)
            add_row(alignment, sheet, row);
}

bool alignment_shows(const struct alignment *alignment, size_t column) {
    const struct column *columns = alignment_model(alignment)->columns.items;
    return has_amounts(&columns[column]) &&
           (alignment->are_counts_asked_for ||
            !metric_equals(columns[column].metric, columns[alignment->count_column].metric));
}

double alignment_mean(const struct alignment *alignment, size_t entry, size_t side, size_t column) {
    double sum = 0, count = 0;
    vector_each (sheet, &alignment->sheets) {
        if (sheet->run->side == side) {
            sum += amounts_of(alignment, entry, sheet)[column];
            count++;
        }
    }
    return sum / count;
}

double alignment_mean_ratio(const struct alignment *alignment, size_t entry, size_t side,
                            size_t column, double *margin) {
    double sum = 0, squares = 0, margins = 0;
    size_t count = 0;
    for (size_t i = 0; i < alignment->sheets.count; i++) {
        const struct value *cells = alignment->cells.items[entry * alignment->sheets.count + i];
        if (!cells || cells[column].unit == UNIT_NONE ||
            alignment->sheets.items[i].run->side != side)
            continue;
        sum += value_number(cells[column]);
        squares += pow(value_number(cells[column]), 2);
        margins += pow(cells[column].margin, 2);
        count++;
    }
    if (count == 0)
        return NAN;
    double runs = (double)count, scatter = MAX(squares - sum * sum / runs, 0);
    *margin = MAX(sqrt(margins) / runs,
                  count > 1 ? student_t_975(count - 1) * sqrt(scatter / (runs - 1) / runs) : 0);
    return sum / runs;
}

struct spread {
    size_t run_count;
    double mean, samples; /* in one run */
    double squares;       /* about the mean */
};

static struct spread spread_of(const struct alignment *alignment, size_t entry, size_t side) {
    struct spread spread = {.mean = alignment_mean(alignment, entry, side, alignment->main_column),
                            .samples =
                                alignment_mean(alignment, entry, side, alignment->count_column)};
    vector_each (sheet, &alignment->sheets) {
        if (sheet->run->side != side)
            continue;
        spread.run_count++;
        spread.squares += pow(
            (double)amounts_of(alignment, entry, sheet)[alignment->main_column] - spread.mean, 2);
    }
    return spread;
}

bool alignment_is_noise(const struct alignment *alignment, size_t entry, size_t side,
                        size_t other_side) {
    struct spread a = spread_of(alignment, entry, side),
                  b = spread_of(alignment, entry, other_side);
    double margin =
        sampling_margin(alignment->sheets.items->run->profile,
                        alignment_model(alignment)->columns.items[alignment->main_column].metric,
                        (struct estimate){a.mean, a.samples, a.run_count},
                        (struct estimate){b.mean, b.samples, b.run_count});
    size_t degrees = a.run_count + b.run_count - 2;
    if (degrees > 0)
        margin =
            MAX(margin, student_t_975(degrees) * sqrt((a.squares + b.squares) / degrees *
                                                      (1.0 / a.run_count + 1.0 / b.run_count)));
    return fabs(a.mean - b.mean) <= margin;
}

/* Beside the keys, the details that tell apart rows of one name. */
static bool names_entry(const struct alignment *alignment, const struct column *column) {
    return column->role == COLUMN_KEY ||
           (column->role == COLUMN_DETAIL &&
            (alignment->is_listing
                 ? strcmp(column->title, "Source File") == 0
                 : strcmp(column->title, "Module") == 0 || strcmp(column->title, "Function") == 0));
}

void alignment_add_name_columns(const struct alignment *alignment, struct table *table) {
    table->shape = alignment->is_listing ? TABLE_FLAT : alignment_model(alignment)->shape;
    table->share_column = SIZE_MAX;
    table->indented_column = alignment_model(alignment)->indented_column;
    vector_each (column, &alignment_model(alignment)->columns) {
        if (!names_entry(alignment, column))
            continue;
        struct column *added = table_add_column(table, column->role, column->unit,
                                                arena_string(&table->arena, column->title));
        added->short_title =
            column->short_title ? arena_string(&table->arena, column->short_title) : NULL;
        added->is_listing = column->is_listing;
    }
}

struct value *alignment_fill_names(const struct alignment *alignment, size_t entry,
                                   struct table *table, struct value *cell) {
    const struct value *name = alignment->entries.items[entry].last_cells;
    vector_each (column, &alignment_model(alignment)->columns) {
        struct value value = *name++;
        if (!names_entry(alignment, column))
            continue;
        if (unit_is_text(value.unit))
            value.text = arena_string(&table->arena, value.text);
        *cell++ = value;
    }
    return cell;
}

struct column *alignment_add_column(const struct alignment *alignment, size_t column,
                                    const char *prefix, struct table *table) {
    const struct column *model = &alignment_model(alignment)->columns.items[column];
    struct column *added =
        table_add_column(table, COLUMN_METRIC, model->unit,
                         arena_format(&table->arena, "%s:%s", prefix, model->title));
    added->short_title =
        column == alignment->main_column
            ? arena_string(&table->arena, prefix)
            : arena_format(&table->arena, "%s:%s", prefix, model->short_title ?: model->title);
    return added;
}

static int compare_weights(const void *left, const void *right, void *context) {
    const double *weights = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(weights[b], weights[a]) ?: COMPARE(a, b);
}

uint32_t *alignment_rank(const struct alignment *alignment, const double *weights, size_t count) {
    const struct entry *entries = alignment->entries.items;
    size_t all = alignment->entries.count;
    AUTO(free) double *peaks = NEW_ARRAY(double, all);
    AUTO(free) uint32_t *ranking = NEW_ARRAY(uint32_t, all);
    for (size_t i = 0; i < all; i++) {
        peaks[i] = weights[i];
        ranking[i] = i;
    }
    for (size_t i = all; i-- > 0;)
        if (entries[i].parent != NO_PARENT)
            peaks[entries[i].parent] = MAX(peaks[entries[i].parent], peaks[i]);
    qsort_r(ranking, all, sizeof *ranking, compare_weights, peaks);

    /* A parent ranks before its children, so it has its place when they need theirs. */
    AUTO(free) uint32_t *sizes = NEW_ARRAY(uint32_t, all + 1);
    for (size_t rank = count; rank-- > 0;) {
        uint32_t entry = ranking[rank];
        sizes[MIN(entries[entry].parent, all)] += ++sizes[entry];
    }
    AUTO(free) uint32_t *next_places = NEW_ARRAY(uint32_t, all + 1);
    uint32_t *order = NEW_ARRAY(uint32_t, count);
    for (size_t rank = 0; rank < count; rank++) {
        uint32_t entry = ranking[rank], *place = &next_places[MIN(entries[entry].parent, all)];
        order[*place] = entry;
        next_places[entry] = *place + 1;
        *place += sizes[entry];
    }
    return order;
}
