/* Values are typed and unrounded. Rows are written one by one, and a tree is rows with a depth,
 * so neither the size nor the depth of a report strains the writer or a reader. */
#include "output/json_value.h"
#include "output/output.h"

/* ASCII alone, so that nothing in a name acts on a terminal. */
enum { DUMP_FLAGS = JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15) };

/* NULL for what is no quantity. */
static const char *unit_name(enum unit unit) {
    static const char *const names[] = {[UNIT_NANOSECONDS] = "seconds",
                                        [UNIT_NANOSECONDS_CHANGE] = "seconds",
                                        [UNIT_LATENCY] = "seconds",
                                        [UNIT_PERCENT_CHANGE] = "percent",
                                        [UNIT_BYTES] = "bytes",
                                        [UNIT_BYTES_CHANGE] = "bytes",
                                        [UNIT_BYTES_PER_S] = "bytes-per-second",
                                        [UNIT_HERTZ] = "hertz",
                                        [UNIT_PER_S] = "per-second",
                                        [UNIT_WATTS] = "watts",
                                        [UNIT_JOULES] = "joules",
                                        [UNIT_PERCENT] = "percent"};
    return unit < COUNT_OF(names) ? names[unit] : NULL;
}

static json_t *json_of_columns(const struct table *table) {
    json_t *columns = json_array();
    vector_each (column, &table->columns) {
        const struct ratio_form *form = column->ratio ? &column->ratio->of_rows : NULL;
        json_array_append_new(columns,
                              json_pack("{s:o, s:s*, s:o*, s:o*}", "name",
                                        json_of_text(column->json_name ?: column->title), "unit",
                                        unit_name(column->unit), "coverage",
                                        form ? json_real(form->coverage) : NULL, "spans_groups",
                                        form ? json_boolean(form->spans_groups) : NULL));
    }
    return columns;
}

static void add_trust(json_t *row, const char *name, struct value cell) {
    if (!json_object_get(row, "ratios"))
        json_object_set_new(row, "ratios", json_object());
    json_object_set_new(json_object_get(row, "ratios"), name, json_of_trust(cell));
}

static json_t *json_of_row(const struct table *table, size_t index) {
    json_t *row = json_object();
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        json_auto_t *name = json_of_text(column->json_name ?: column->title);
        json_object_set_new(row, json_string_value(name),
                            json_of_value(table_cells(table, index)[i]));
        if (column->ratio && table_cells(table, index)[i].unit >= UNIT_PERCENT)
            add_trust(row, json_string_value(name), table_cells(table, index)[i]);
    }
    if (table->shape != TABLE_FLAT)
        json_object_set_new(row, "depth", json_integer(table->rows.items[index].depth));
    if (table->shape == TABLE_BLOCKS)
        json_object_set_new(row, "starts_block",
                            json_boolean(table->rows.items[index].starts_block));
    return row;
}

static void dump_and_release(json_t *json, size_t flags, FILE *file) {
    json_dumpf(json, file, DUMP_FLAGS | flags);
    json_decref(json);
}

void json_write_table(const struct output *output, const struct table *table) {
    fputs("{\n  \"columns\": ", output->file);
    dump_and_release(json_of_columns(table), 0, output->file);
    fprintf(output->file, ",\n  \"omitted\": %zu,\n  \"rows\": [", table->omitted_count);
    for (size_t row = 0; row < table->rows.count; row++) {
        fputs(row > 0 ? ",\n    " : "\n    ", output->file);
        dump_and_release(json_of_row(table, row), 0, output->file);
    }
    fputs("\n  ]\n}\n", output->file);
}

json_t *json_of_histogram(const struct histogram *histogram) {
    bool has_bands = histogram->target > 0;
    json_t *bins = json_array();
    for (const struct histogram_bin *bin = histogram->bins;
         bin < histogram->bins + histogram->count; bin++)
        json_array_append_new(
            bins,
            json_pack("{s:f, s:o?, s:s*, s:s*, s:o}", "low", bin->low, "high", json_real(bin->high),
                      "label", bin->label, "band", has_bands ? band_name(bin->band) : NULL,
                      "amount", json_of_value(value_integer(histogram->unit, bin->amount))));
    return json_pack("{s:s, s:s, s:s*, s:o*, s:o*, s:o}", "axis", histogram->axis, "measure",
                     histogram->measure, "unit", unit_name(histogram->unit), "target",
                     has_bands ? json_real(histogram->target) : NULL, "mean",
                     has_bands ? json_real(histogram->mean) : NULL, "bins", bins);
}

static json_t *json_of_item(const struct summary_item *item) {
    if (item->kind == SUMMARY_ADVICE)
        return json_pack("{s:o, s:o*}", "issue", json_of_text(item->advice.message), "hint",
                         *item->advice.hint ? json_of_text(item->advice.hint) : NULL);
    if (item->kind == SUMMARY_METRIC)
        return json_pack("{s:s, s:o, s:s*, s:s*}", "name", item->name, "value",
                         json_of_value(item->value), "unit", unit_name(item->unit), "remark",
                         item->remark);
    if (item->kind == SUMMARY_HEADING)
        return json_pack("{s:s}", "name", item->name);
    if (item->kind == SUMMARY_HISTOGRAM)
        return json_pack("{s:s, s:s*, s:o}", "name", item->name, "remark", item->remark,
                         "histogram", json_of_histogram(item->histogram));
    json_t *rows = json_array();
    for (size_t row = 0; row < item->table->rows.count; row++)
        json_array_append_new(rows, json_of_row(item->table, row));
    return json_pack("{s:s, s:o, s:o}", "name", item->name, "columns", json_of_columns(item->table),
                     "rows", rows);
}

void json_write_summary(const struct output *output, const struct summary *summary) {
    json_t *root = json_object();
    AUTO(vector) VECTOR(json_t *) ancestors = {0};
    vector_push(&ancestors, root);
    vector_each (item, &summary->items) {
        ancestors.count = MIN(ancestors.count, item->level + 1);
        json_t *parent = *vector_last(&ancestors);
        if (!json_object_get(parent, "items"))
            json_object_set_new(parent, "items", json_array());
        vector_push(&ancestors, json_of_item(item));
        json_array_append_new(json_object_get(parent, "items"), *vector_last(&ancestors));
    }
    dump_and_release(root, JSON_INDENT(2), output->file);
    fputc('\n', output->file);
}
