#include "base/memory.h"
#include "query/compare/alignment.h"
#include "query/compare/compare.h"
#include "query/ratios.h"
#include "query/report/sort.h"

#include <math.h>

/* Where a listing's line was before, if listings have numbers. */
static size_t old_line_column(const struct alignment *alignment) {
    return alignment->is_listing ? table_find_column(alignment_model(alignment), "Source Line")
                                 : SIZE_MAX;
}

static bool shows_sides(const struct alignment *alignment, struct comparison comparison,
                        size_t column) {
    return column == alignment->main_column || !comparison.is_brief;
}

static void add_ratio_columns(const struct alignment *alignment, struct comparison comparison,
                              size_t index, struct table *table) {
    static const char *const prefixes[] = {"Result 1", "Result 2", "Difference"};
    const struct column *model = &alignment_model(alignment)->columns.items[index];
    for (size_t i = comparison.is_brief ? 2 : 0; i < COUNT_OF(prefixes); i++) {
        struct column *column = alignment_add_column(alignment, index, prefixes[i], table);
        column->ratio = model->ratio;
        column->is_dull = model->is_dull;
        column->is_minor = model->is_minor || i < 2;
        column->aspect = prefixes[i];
    }
    vector_last(&table->columns)->unit = unit_of_difference(model->unit);
    if (comparison.is_brief)
        vector_last(&table->columns)->short_title =
            arena_format(&table->arena, "%s Diff", model->short_title);
}

/* A difference that the margins explain is marked as uncertain. */
static struct value *fill_ratio(const struct alignment *alignment, struct comparison comparison,
                                size_t entry, size_t column, struct value *cell) {
    enum unit unit = alignment_model(alignment)->columns.items[column].unit;
    double means[2], margins[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        means[side] = alignment_mean_ratio(alignment, entry, side, column, &margins[side]);
        if (comparison.is_brief)
            continue;
        *cell = value_of_number(unit, means[side]);
        cell++->margin = (float)margins[side];
    }
    *cell = ratio_difference(unit, means[0] - means[1], hypot(margins[0], margins[1]));
    return cell + 1;
}

static void add_columns(const struct alignment *alignment, struct comparison comparison,
                        struct table *table) {
    alignment_add_name_columns(alignment, table);
    for (size_t i = 0; i < alignment_model(alignment)->columns.count; i++) {
        if (alignment_model(alignment)->columns.items[i].ratio)
            add_ratio_columns(alignment, comparison, i, table);
        if (!alignment_shows(alignment, i))
            continue;
        if (shows_sides(alignment, comparison, i)) {
            alignment_add_column(alignment, i, "Result 1", table);
            alignment_add_column(alignment, i, "Result 2", table);
        }
        struct column *column = alignment_add_column(alignment, i, "Difference", table);
        column->unit = unit_of_difference(column->unit);
        const char *brief = alignment_model(alignment)->columns.items[i].metric.brief;
        if (brief && !shows_sides(alignment, comparison, i)) {
            column->short_title = arena_format(&table->arena, "%s Diff", brief);
            column->is_minor = i != alignment->companion_column;
        }
        if (comparison.is_brief && alignment->is_listing) /* whose text needs the room */
            column->role = COLUMN_DETAIL;
        if (comparison.has_verdicts && i == alignment->main_column) {
            table_add_column(table, COLUMN_METRIC, UNIT_PERCENT_CHANGE, "Change");
            table_add_column(table, COLUMN_METRIC, UNIT_TEXT, "Verdict");
        }
    }
    if (old_line_column(alignment) != SIZE_MAX)
        table_add_column(table, COLUMN_DETAIL, UNIT_NUMBER, "Result 1:Source Line")->short_title =
            "Old Line";
}

static const char *verdict_of(const struct alignment *alignment, size_t entry, double before,
                              double after) {
    const struct column *column =
        &alignment_model(alignment)->columns.items[alignment->main_column];
    if (before == 0 && after == 0)
        return NULL;
    if (before == after && metric_is_of_operations(column->metric))
        return "same";
    if (alignment_is_noise(alignment, entry, 0, 1))
        return "noise";
    if (before == 0 || after == 0)
        return before == 0 ? "new" : "gone";
    if (column->unit == UNIT_NANOSECONDS)
        return after > before ? "slower" : "faster";
    return after > before ? "more" : column->unit == UNIT_BYTES ? "less" : "fewer";
}

static void fill_row(const struct alignment *alignment, size_t index, struct comparison comparison,
                     struct table *table, struct value *cells) {
    const struct table *model = alignment_model(alignment);
    const struct entry *entry = &alignment->entries.items[index];
    struct value *cell = alignment_fill_names(alignment, index, table, cells);
    for (size_t i = 0; i < model->columns.count; i++) {
        if (model->columns.items[i].ratio)
            cell = fill_ratio(alignment, comparison, index, i, cell);
        if (!alignment_shows(alignment, i))
            continue;
        enum unit unit = model->columns.items[i].unit;
        double before = alignment_mean(alignment, index, 0, i);
        double after = alignment_mean(alignment, index, 1, i);
        if (shows_sides(alignment, comparison, i)) {
            *cell++ = value_integer(unit, llround(before));
            *cell++ = value_integer(unit, llround(after));
        }
        *cell++ = value_real(unit_of_difference(unit), round(before) - round(after));
        if (comparison.has_verdicts && i == alignment->main_column) {
            *cell++ = before > 0 ? value_real(UNIT_PERCENT_CHANGE, 100 * (after / before - 1))
                                 : (struct value){0};
            *cell++ = value_text(verdict_of(alignment, index, before, after));
        }
    }
    if (old_line_column(alignment) == SIZE_MAX)
        return;
    if (entry->first_side == 0)
        *cell = entry->first_cells[old_line_column(alignment)];
    if (entry->last_side == 0)
        cells[table_find_column(table, "Source Line")] = (struct value){0};
}

static double change_of(const struct alignment *alignment, size_t entry, size_t column) {
    return fabs(alignment_mean(alignment, entry, 0, column) -
                alignment_mean(alignment, entry, 1, column));
}

struct error *query_difference(const struct runs *runs, struct comparison comparison,
                               const struct query *query, struct table *table) {
    if (query->show_as == SHOW_AS_PERCENT)
        return error_hint(error_new(ERROR_USAGE, "shares of two different wholes do not compare"),
                          "leave out -show-as: the column Change is in percent");
    AUTO(alignment) struct alignment alignment = {0};
    TRY(alignment_query(&alignment, runs, comparison.report, query));
    alignment_join(&alignment);
    add_columns(&alignment, comparison, table);
    vector_each (sheet, &alignment.sheets)
        if (sheet->table.warning.message &&
            (!table->warning.message || sheet->table.rows.count == 0))
            table->warning = (struct record_notice){
                arena_format(&table->arena, "in %s: %s", sheet->run->profile->path,
                             sheet->table.warning.message),
                arena_string(&table->arena, sheet->table.warning.hint ?: "")};

    size_t count = alignment.entries.count;
    double whole = 0;
    AUTO(free) double *sizes = NEW_ARRAY(double, alignment.entries.count);
    for (size_t i = 0; i < alignment.entries.count; i++) {
        sizes[i] = MAX(change_of(&alignment, i, alignment.main_column),
                       change_of(&alignment, i, alignment.companion_column));
        whole += sizes[i];
    }
    size_t limit = query->order_count == 0 && query->threshold_percent == 0 ? query->limit : 0;
    if (!alignment.is_listing)
        count = table_apply_limit(table, count, limit);
    AUTO(free) uint32_t *order = alignment_rank(&alignment, sizes, count);
    for (size_t rank = 0; rank < count; rank++) {
        size_t entry = alignment.is_listing ? rank : order[rank];
        struct row row = {alignment.entries.items[entry].depth,
                          .share = row_share(sizes[entry], whole),
                          .place = alignment.entries.items[entry].place};
        fill_row(&alignment, entry, comparison, table, table_add_row(table, row));
    }
    if (alignment.is_listing)
        table_keep_largest(table, limit);
    return NULL;
}
