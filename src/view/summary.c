/* The summary that the command line prints, with what a page needs to lay it out. */
#include "analysis/gate.h"
#include "base/memory.h"
#include "metric/ratio.h"
#include "output/json_value.h"
#include "output/output.h"
#include "query/report/traffic.h"
#include "view/question.h"

#include <math.h>

static json_t *json_of_optional(const char *text) {
    return text && *text ? json_of_text(text) : NULL;
}

/* Columns that say nothing of any row are left out. */
static bool is_shown(const struct table *table, size_t column) {
    if (table->columns.items[column].unit == UNIT_NONE || table->columns.items[column].is_dull)
        return false;
    for (size_t row = 0; row < table->rows.count; row++)
        if (table_cells(table, row)[column].unit != UNIT_NONE)
            return true;
    return false;
}

static json_t *json_of_table(const struct table *table) {
    json_t *columns = json_array(), *rows = json_array();
    vector_each (row, &table->rows)
        json_array_append_new(rows, json_pack("{s:[], s:[], s:o*}", "cells", "marks", "share",
                                              row->share >= 0 ? json_real(row->share) : NULL));
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        if (!is_shown(table, i))
            continue;
        json_array_append_new(
            columns, json_pack("{s:o, s:s, s:b}", "title", json_of_text(column->title), "unit",
                               unit_full_name(column->unit), "isKey", column->role == COLUMN_KEY));
        for (size_t row = 0; row < table->rows.count; row++) {
            struct value cell = table_cells(table, row)[i];
            json_t *own = json_array_get(rows, row);
            json_array_append_new(json_object_get(own, "cells"), json_of_value(cell));
            json_array_append_new(
                json_object_get(own, "marks"),
                json_sprintf("%s%s", cell.is_flagged ? "*" : "", cell.is_uncertain ? "~" : ""));
        }
    }
    return json_pack("{s:o, s:o, s:I}", "columns", columns, "rows", rows, "omitted",
                     (json_int_t)table->omitted_count);
}

/* Each cell that has traffic: its sender, its receiver, its bytes and its transfers. */
static json_t *json_of_matrix(const struct matrix *matrix) {
    json_t *cells = json_array();
    for (size_t i = 0; i < (size_t)matrix->size * matrix->size; i++)
        if (matrix->counts[i] || matrix->bytes[i])
            json_array_append_new(
                cells, json_pack("[i, i, f, f]", (int)(i / matrix->size), (int)(i % matrix->size),
                                 (double)matrix->bytes[i], (double)matrix->counts[i]));
    return json_pack("{s:i, s:i, s:i, s:o}", "rankCount", (int)matrix->rank_count, "blockSize",
                     (int)matrix->block_size, "size", (int)matrix->size, "cells", cells);
}

static json_t *json_of_words(const char *const *words) {
    json_t *list = json_array();
    for (; *words; words++)
        json_array_append_new(list, json_of_text(*words));
    return list;
}

static json_t *json_of_ratio(const struct summary_item *item) {
    const struct ratio *ratio = item->ratio;
    return json_pack("{s:o, s:o*, s:f, s:b}", "title", json_of_text(ratio->title), "measure",
                     json_of_optional(ratio->unit_name), "margin",
                     isfinite(item->value.margin) ? item->value.margin : 0.0, "isFlagged",
                     item->value.is_flagged);
}

static json_t *json_of_item(const struct summary_item *item) {
    static const char *const purposes[] = {
        [PURPOSE_DETAIL] = "detail",
        [PURPOSE_SCOPE] = "scope",
        [PURPOSE_VERDICT] = "verdict",
        [PURPOSE_TOTAL] = "total",
        [PURPOSE_CHANGE] = "change",
        [PURPOSE_TRUST] = "trust",
        [PURPOSE_PLATFORM] = "platform",
        [PURPOSE_NEXT_STEP] = "next-step",
        [PURPOSE_RECOMMENDATION] = "recommendation",
        [PURPOSE_PIPELINE] = "pipeline",
        [PURPOSE_ROOFLINE] = "roofline",
    };
    json_t *json =
        json_pack("{s:i, s:s, s:o, s:s, s:o*, s:o*}", "level", (int)item->level, "purpose",
                  purposes[item->purpose], "name", json_of_text(item->name ?: ""), "unit",
                  unit_full_name(item->histogram ? item->histogram->unit : item->unit), "value",
                  item->kind == SUMMARY_METRIC ? json_of_value(item->value) : NULL, "remark",
                  json_of_optional(item->remark));
    if (item->is_command)
        json_object_set_new(json, "isCommand", json_true());
    if (item->words)
        json_object_set_new(json, "words", json_of_words(item->words));
    if (item->ratio)
        json_object_set_new(json, "ratio", json_of_ratio(item));
    if (item->table)
        json_object_set_new(json, "table", json_of_table(item->table));
    if (item->matrix)
        json_object_set_new(json, "matrix", json_of_matrix(item->matrix));
    if (item->histogram)
        json_object_set_new(json, "histogram", json_of_histogram(item->histogram));
    if (item->kind == SUMMARY_ADVICE)
        json_object_set_new(json, "advice",
                            json_pack("{s:o, s:o*}", "message", json_of_text(item->advice.message),
                                      "hint", json_of_optional(item->advice.hint)));
    return json;
}

static struct error *json_of_summary(const struct summary *summary, json_t **out) {
    AUTO(free) char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        return error_from_errno("cannot write the summary");
    text_write_summary(&(struct output){file}, summary);
    fclose(file);
    json_t *items = json_array();
    vector_each (item, &summary->items)
        json_array_append_new(items, json_of_item(item));
    *out = json_pack("{s:o, s:o}", "items", items, "text", json_of_text(text));
    return NULL;
}

static struct run run_of(struct scope *scope, size_t side, struct metric metric) {
    double whole = (double)metric_total(scope->whole, metric_in(scope->whole, metric));
    struct run run = {scope_copy(scope), side};
    run.kept_share = whole > 0 ? (double)run_total(&run, metric) / whole : 1;
    return run;
}

static struct error *compare(struct scope *before, struct scope *after, struct summary *summary) {
    struct metric metric = before->query.metrics[0];
    struct run sides[] = {run_of(before, 0, metric), run_of(after, 1, metric)};
    struct runs runs = {{sides, COUNT_OF(sides)}, COUNT_OF(sides)};
    summary->purpose = PURPOSE_TRUST;
    gate_list_obstacles(&runs, summary);
    const char *objection;
    return gate_summarize(&runs, &before->query, NULL, 0, summary, &objection);
}

static void release_json(void *json) { json_decref(json); }

struct error *answer_summary(struct viewer *viewer, struct viewer *baseline,
                             const struct parameters *parameters, json_t **out) {
    struct scope *scope, *before;
    TRY(viewer_scope(viewer, parameters, &scope));
    AUTO(summary) struct summary summary = {0};
    if (baseline) {
        TRY(viewer_scope(baseline, parameters, &before));
        TRY(compare(before, scope, &summary));
        return json_of_summary(&summary, out);
    }
    json_t *json = scope_recall(scope, "summary");
    if (!json) {
        TRY(summary_build(scope_copy(scope), &scope->query, &summary));
        TRY(json_of_summary(&summary, &json));
        scope_keep(scope, "summary", json, release_json);
    }
    *out = json_incref(json);
    return NULL;
}
