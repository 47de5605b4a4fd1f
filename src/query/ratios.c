#include "query/ratios.h"

#include "base/memory.h"
#include "pmu/cores/cores.h"

#include <math.h>

size_t query_add_ratio_inputs(struct query *query, const struct profile *profile) {
    size_t first = query->metric_count;
    vector_each (input, &ratios_of(profile)->inputs) {
        query->metrics[query->metric_count] = *input;
        query->metrics[query->metric_count++].is_input = true;
    }
    return first;
}

bool query_takes_ratios(const struct query *query, const struct profile *profile) {
    enum metric_id first = query->metrics[0].id;
    if ((first != METRIC_CPU_TIME && first != METRIC_EVENT_COUNT) ||
        query->show_as == SHOW_AS_SAMPLES)
        return false;
    vector_each (ratio, &ratios_of(profile)->list)
        if ((*ratio)->of_rows.formula && ((*ratio)->unit != UNIT_NUMBER || (*ratio)->is_users))
            return true;
    return false;
}

bool ratios_have_stacks(const struct profile *profile) {
    bool some_have = false, inputs_have = true;
    vector_each (event, &profile->events)
        some_have |= event->flags & EVENT_HAS_STACKS;
    vector_each (input, &ratios_of(profile)->inputs)
        inputs_have &=
            !input->event || profile->events.items[input->event].flags & EVENT_HAS_STACKS;
    return inputs_have || !some_have;
}

static bool has_top_down(const struct ratios *ratios) {
    vector_each (ratio, &ratios->list)
        if ((*ratio)->is_top_down && (*ratio)->of_rows.formula)
            return true;
    return false;
}

static bool is_cpi(const struct ratio *ratio) { return strcmp(ratio->name, TITLE_CPI_RATE) == 0; }

/* As Clockticks does where the count of cycles is shown. */
static bool repeats_metric(const struct ratio *ratio, const struct profile *profile) {
    if (ratio->of_rows.term_count != 1)
        return false;
    struct metric usual[METRIC_LIMIT],
        own = ratio->owner->terms.items[*ratio->of_rows.terms].metric;
    for (size_t i = 0, count = metrics_default(profile, usual); i < count; i++)
        if (metric_equals(usual[i], own))
            return true;
    return false;
}

bool ratio_is_usual(const struct ratio *ratio, const struct profile *profile) {
    if (ratio->is_users || is_cpi(ratio) || strcmp(ratio->name, TITLE_VECTORIZATION) == 0)
        return !ratio->parent || !ratio->parent->is_top_down;
    if (ratio->unit == UNIT_NUMBER)
        return !ratio->parent && !repeats_metric(ratio, profile);
    return !ratio->parent && (ratio->is_top_down || !has_top_down(ratio->owner));
}

struct value ratio_cell(const struct ratio *ratio, const uint64_t *sums) {
    bool is_blank = true;
    for (size_t i = 0; ratio && is_blank && i < ratio->owner->inputs.count; i++)
        is_blank = sums[i] == 0;
    if (is_blank)
        return (struct value){0};
    struct ratio_value value = ratio_of_row(ratio, sums);
    struct value cell = value.value;
    cell.margin = (float)value.margin;
    cell.is_flagged = value.is_flagged;
    cell.is_uncertain = value.is_uncertain;
    return cell;
}

struct value ratio_difference(enum unit unit, double difference, double margin) {
    struct value cell = value_of_number(unit_of_difference(unit), difference);
    cell.margin = (float)margin;
    cell.is_uncertain = unit != UNIT_NUMBER && difference != 0 && fabs(difference) <= margin;
    return cell;
}

const char *ratio_brief(const struct ratio *ratio, struct arena *arena) {
    static const char *const endings[] = {" Bound", " Rate", " Retired", "ulation", " Contention"};
    size_t length = strlen(ratio->name), kept = length;
    for (size_t i = 0; i < COUNT_OF(endings) && !ratio->is_users; i++)
        if (length > strlen(endings[i]) &&
            strcmp(ratio->name + length - strlen(endings[i]), endings[i]) == 0)
            kept -= strlen(endings[i]);
    const char *core = ratio->core ?: "", *dash = strstr(core, "-core");
    return arena_format(arena, "%.*s%s%.*s", (int)(dash ? dash - core : (ptrdiff_t)strlen(core)),
                        core, *core ? ":" : "", (int)kept, ratio->name);
}

/* What the columns of ratios are made from. */
struct source {
    size_t column;             /* of the old table: itself, or the first of the inputs */
    const struct ratio *ratio; /* NULL for an old column, or a ratio that this profile lacks */
    bool is_old;
};

struct reshaping {
    const struct profile *profile, *model;
    struct table *table; /* without rows so far */
    VECTOR(struct source) sources;
    size_t run_count; /* of inputs so far */
};

static void add_ratio_columns(struct reshaping *reshaping, const char *aspect, size_t first_input) {
    struct table *table = reshaping->table;
    const struct ratios *ratios = ratios_of(reshaping->model);
    vector_each (item, &ratios->list) {
        const struct ratio *ratio = *item;
        if (!ratio->of_rows.formula)
            continue;
        struct column *column = table_add_column(
            table, COLUMN_METRIC, ratio->unit,
            aspect ? arena_format(&table->arena, "%s:%s", ratio->title, aspect) : ratio->title);
        column->ratio = ratio;
        column->aspect = aspect;
        column->short_title = ratio_brief(ratio, &table->arena);
        if (reshaping->run_count > 0)
            column->short_title = arena_format(&table->arena, "%s:%s", column->short_title, aspect);
        column->is_dull = reshaping->run_count > 0 || !ratio_is_usual(ratio, reshaping->model);
        column->is_minor = !ratio->is_users && !ratio->is_top_down && !is_cpi(ratio);
        const struct ratio *own = ratios_find(ratios_of(reshaping->profile), ratio->title);
        vector_push(&reshaping->sources,
                    (struct source){first_input, own && own->unit == ratio->unit ? own : NULL});
    }
    reshaping->run_count++;
}

/* The inputs of one aspect stand together. */
static void reshape_columns(struct reshaping *reshaping, const struct table *old) {
    struct table *table = reshaping->table;
    size_t width = ratios_of(reshaping->profile)->inputs.count;
    bool has_totals =
        ratios_have_stacks(reshaping->profile) && ratios_have_stacks(reshaping->model);
    for (size_t i = 0; i < old->columns.count; i++) {
        const struct column *column = &old->columns.items[i];
        if (column->metric.is_input) {
            if (has_totals || !column->aspect || strcmp(column->aspect, "Self") == 0)
                add_ratio_columns(reshaping, column->aspect, i);
            i += width - 1;
            continue;
        }
        if (i == old->share_column)
            table->share_column = table->columns.count;
        if (i == old->indented_column)
            table->indented_column = table->columns.count;
        vector_push(&table->columns, *column);
        vector_push(&reshaping->sources, (struct source){i, .is_old = true});
    }
}

static void explain(struct table *table) {
    bool has_marks = false, spans_groups = false;
    double coverage = 1;
    vector_each (cell, &table->cells)
        has_marks |= cell->is_flagged || cell->is_uncertain;
    vector_each (column, &table->columns) {
        if (column->ratio && !column->is_dull) {
            coverage = MIN(coverage, column->ratio->of_rows.coverage);
            spans_groups |= column->ratio->of_rows.spans_groups;
        }
    }
    if (table->note || (!has_marks && !spans_groups && coverage == 1))
        return;
    table->note = arena_format(
        &table->arena,
        "* is past its threshold, ~ is uncertain, and a gap has too few samples.%s%s",
        coverage < 1
            ? arena_format(&table->arena, " Events counted for as little as %.0f%% of the time.",
                           floor(100 * coverage))
            : "",
        spans_groups ? " Some ratios are of events that counted at different times." : "");
}

static void work_out_ratios(struct table *table, const struct profile *profile,
                            const struct profile *model) {
    struct table old = *table;
    table->columns = (__typeof__(table->columns)){0};
    table->rows = (__typeof__(table->rows)){0};
    table->cells = (__typeof__(table->cells)){0};
    struct reshaping reshaping = {profile, model, table};
    reshape_columns(&reshaping, &old);
    size_t width = ratios_of(profile)->inputs.count;
    AUTO(free) uint64_t *sums = NEW_ARRAY(uint64_t, old.columns.count + width);
    for (size_t row = 0; row < old.rows.count; row++) {
        const struct value *cells = table_cells(&old, row);
        for (size_t i = 0; i < old.columns.count; i++)
            sums[i] = cells[i].unit != UNIT_NONE ? cells[i].integer : 0;
        struct value *cell = table_add_row(table, old.rows.items[row]);
        vector_each (source, &reshaping.sources)
            *cell++ = source->is_old ? cells[source->column]
                                     : ratio_cell(source->ratio, sums + source->column);
    }
    explain(table);
    vector_deinit(&reshaping.sources);
    vector_deinit(&old.columns);
    vector_deinit(&old.rows);
    vector_deinit(&old.cells);
}

struct error *query_run_with_ratios(report_function *report, const struct profile *profile,
                                    const struct profile *model, const struct query *query,
                                    struct table *table) {
    if (!query->shows_ratios)
        return report(profile, query, table);
    struct query wider = *query;
    query_add_ratio_inputs(&wider, profile);
    TRY(report(profile, &wider, table));
    work_out_ratios(table, profile, model);
    return NULL;
}
