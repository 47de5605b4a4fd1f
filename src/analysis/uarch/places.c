/* Ratios by function and loop. */
#include "analysis/uarch/uarch.h"

#include "base/memory.h"
#include "pmu/cores/cores.h"
#include "query/ratios.h"
#include "query/report/reports.h"
#include "query/stack/paths.h"

struct worst {
    uint32_t row;
    double amount, all;
};

/* The row that has the most of the ratio times its base: of the slots lost, say, or the misses. In
 * the sum of all, row 0 and those with too few samples are taken to be like the whole. No row is
 * blamed that its margin could halve. */
static struct worst worst_row(const struct sums *sums, const struct figure *figure,
                              const struct figure *base) {
    struct worst worst = {0};
    for (uint32_t row = 0; row < sums->amounts.count / sums->width; row++) {
        const uint64_t *own = sums_of(sums, row);
        double weight = value_number(ratio_of_row(base->ratio, own).value);
        struct ratio_value found =
            row && weight > 0 ? ratio_of_row(figure->ratio, own) : (struct ratio_value){0};
        struct value value = found.value;
        double amount =
            weight * value_number(value.unit != UNIT_NONE ? value : figure->whole.value);
        worst.all += amount;
        if (found.margin < value.real / 2 && amount > worst.amount)
            worst = (struct worst){row, amount, worst.all};
    }
    return worst;
}

struct culprit culprit_of(const struct findings *findings, const struct figure *figure,
                          const struct figure *base) {
    const struct profile *profile = findings->profile;
    if (!figure->ratio->of_rows.formula || !figure_is_known(figure) || !figure_is_known(base) ||
        !base->ratio->of_rows.formula)
        return (struct culprit){0};
    struct query query = {.call_stack_mode = findings->query->call_stack_mode,
                          .shows_inlines = findings->query->shows_inlines};
    query_add_ratio_inputs(&query, profile);
    AUTO(fold) struct fold fold;
    fold_init_among(&fold, profile, &query, 0, ACTIVITIES_OF_EVENTS);
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile, &query);

    /* First by function, and then by the loops of the worst one. */
    struct worst worst[2] = {0};
    for (size_t pass = 0; pass < 2 && (pass == 0 || worst[0].row); pass++) {
        AUTO(sums) struct sums sums = {.width = query.metric_count};
        for (size_t i = 0; i < fold.slices.count; i++) {
            uint32_t stack = fold.slices.items[i].stack;
            const struct frame *frame = &paths.frames.items[paths_innermost_frame(&paths, stack)];
            bool is_sampled = !profile_is_marker(profile, frame->location, MARKER_UNSAMPLED);
            if (pass == 0)
                sums_add(&sums, is_sampled ? frame->function : 0, sums_of(&fold.sums, i));
            else if (frame->function == worst[0].row)
                sums_add(&sums, profile->locations.items[frame->location].loop,
                         sums_of(&fold.sums, i));
        }
        worst[pass] = worst_row(&sums, figure, base);
    }
    return (struct culprit){worst[0].row, worst[1].row,
                            value_percent(worst[0].amount, worst[0].all).real,
                            value_percent(worst[1].amount, worst[0].all).real};
}

static bool is_shown(const struct ratio *ratio) {
    return ratio && !ratio->parent &&
           (ratio->is_top_down || ratio->is_users || strcmp(ratio->name, TITLE_CPI_RATE) == 0);
}

/* The type of core on which the row has the most cycles; NULL if there is only one type. */
static const char *core_of_row(const struct table *flat, size_t row) {
    const char *core = NULL;
    double most = 0;
    vector_each (column, &flat->columns) {
        double cycles = value_number(table_cells(flat, row)[column - flat->columns.items]);
        if (column->ratio && strcmp(column->ratio->name, TITLE_CLOCKTICKS) == 0 && cycles > most) {
            core = column->ratio->core;
            most = cycles;
        }
    }
    return core;
}

static size_t column_of(const struct table *top, const struct ratio *ratio) {
    size_t i = 0;
    while (i < top->columns.count &&
           !(top->columns.items[i].ratio && strcmp(top->columns.items[i].title, ratio->name) == 0))
        i++;
    return i;
}

/* The types of core share the columns, as more would not fit a line, and each row shows one. */
static void add_columns(struct table *top, const struct table *flat, bool is_hybrid) {
    struct table old = *top;
    top->rows = (__typeof__(top->rows)){0};
    top->cells = (__typeof__(top->cells)){0};
    if (is_hybrid)
        table_add_column(top, COLUMN_DETAIL, UNIT_TEXT, "Core Type")->is_essential = true;
    vector_each (column, &flat->columns) {
        const struct ratio *ratio = column->ratio;
        if (!is_shown(ratio) || column_of(top, ratio) < top->columns.count)
            continue;
        struct column *copy = table_add_column(top, COLUMN_METRIC, column->unit, ratio->name);
        copy->ratio = ratio;
        const char *title = column->short_title, *colon = strchr(title, ':');
        copy->short_title = arena_string(&top->arena, ratio->core && colon ? colon + 1 : title);
    }
    for (size_t row = 0; row < old.rows.count; row++) {
        struct value *cells = table_add_row(top, old.rows.items[row]);
        memcpy(cells, table_cells(&old, row), old.columns.count * sizeof *cells);
        if (row >= flat->rows.count)
            continue;
        const char *core = core_of_row(flat, row);
        if (is_hybrid)
            cells[old.columns.count] = value_text(core);
        vector_each (column, &flat->columns)
            if (is_shown(column->ratio) && (column->ratio->core ?: core) == core)
                cells[column_of(top, column->ratio)] =
                    table_cells(flat, row)[column - flat->columns.items];
    }
    vector_deinit(&old.rows);
    vector_deinit(&old.cells);
}

struct error *section_top_ratios(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    size_t first = summary->items.count;
    TRY(section_top_hotspots(findings, summary));
    struct query query = top_hotspots_query(findings);
    if (summary->items.count == first || !query_takes_ratios(&query, profile))
        return NULL;
    query.shows_ratios = true;
    AUTO(table) struct table flat = {0};
    TRY(query_run_with_ratios(query_hotspots, profile, profile, &query, &flat));
    struct table *top = summary->items.items[first].table;
    add_columns(top, &flat, busiest_core(findings_figures(findings, &summary->arena)));
    bool has_marks = false;
    vector_each (cell, &top->cells)
        has_marks |= cell->is_flagged || cell->is_uncertain;
    summary->purpose = PURPOSE_DETAIL;
    if (has_marks)
        summary_advise(summary, 1, "",
                       "* is past its threshold, ~ is uncertain, and a gap has too few samples");
    return NULL;
}
