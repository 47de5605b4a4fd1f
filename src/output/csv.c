/* Names are escaped as for a terminal, so a row is always one line of valid UTF-8. */
#include "base/text.h"
#include "output/format.h"
#include "output/output.h"

struct csv {
    const struct output *output;
    struct buffer cell;
    bool is_row_open;
};

static void csv_deinit(struct csv *csv) { buffer_deinit(&csv->cell); }
DEFINE_AUTO_DEINIT(csv)

static bool starts_formula(const char *text) {
    char first = text[strspn(text, " \"")];
    return first && strchr("=+-@", first);
}

/* An apostrophe keeps a spreadsheet from running text as a formula. The spaces of a tree go
 * before the opening quote, where scripts expect them. A spreadsheet then ignores that quote and
 * starts a cell at each delimiter, so those need guarding too. */
static void write_indented(struct csv *csv, struct value value, size_t indent) {
    FILE *file = csv->output->file;
    const char *delimiter = csv->output->delimiter;
    csv->cell.size = 0;
    format_for_scripts(value, &csv->cell);
    const char *text = buffer_string(&csv->cell);
    bool is_quoted = strstr(text, delimiter) || strchr(text, '"');
    fprintf(file, "%s%*s%s", csv->is_row_open ? delimiter : "", (int)indent, "",
            is_quoted ? "\"" : "");
    csv->is_row_open = true;
    const char *next_start = text;
    for (const char *rest = text; *rest; rest++) {
        if (rest == next_start && unit_is_text(value.unit) && starts_formula(rest))
            putc_unlocked('\'', file);
        if (is_quoted && indent > 0 && text_starts_with(rest, delimiter))
            next_start = rest + strlen(delimiter);
        if (*rest == '"')
            putc_unlocked('"', file);
        putc_unlocked(*rest, file);
    }
    if (is_quoted)
        putc_unlocked('"', file);
}

static void write_cell(struct csv *csv, struct value value) { write_indented(csv, value, 0); }

static void end_row(struct csv *csv) {
    fputc('\n', csv->output->file);
    csv->is_row_open = false;
}

/* `prefix` is a cell to start each row with, or NULL. */
static void write_table(struct csv *csv, const struct table *table, const struct value *prefix) {
    if (prefix)
        write_cell(csv, *prefix);
    AUTO(arena) struct arena arena = {0};
    vector_each (column, &table->columns) {
        bool is_share = column->ratio && column->unit == UNIT_PERCENT; /* as VTune titles them */
        write_cell(csv,
                   value_text(arena_format(&arena, "%s%s", column->title, is_share ? "(%)" : "")));
    }
    end_row(csv);
    for (size_t row = 0; row < table->rows.count; row++) {
        if (prefix)
            write_cell(csv, *prefix);
        for (size_t i = 0; i < table->columns.count; i++) {
            bool is_indented = table->shape == TABLE_TREE && i == table->indented_column;
            write_indented(csv, table_cells(table, row)[i],
                           is_indented ? table->rows.items[row].depth : 0);
        }
        end_row(csv);
    }
}

void csv_write_table(const struct output *output, const struct table *table) {
    AUTO(csv) struct csv csv = {output};
    write_table(&csv, table, NULL);
}

static void write_summary_row(struct csv *csv, unsigned level, const char *name,
                              struct value value) {
    write_cell(csv, value_integer(UNIT_NUMBER, level));
    write_cell(csv, value_text(name));
    write_cell(csv, value);
    end_row(csv);
}

/* A remark such as "(12.5%)", which a script can work out for itself. */
static bool is_with_share(const struct summary_item *item) {
    const char *remark = item->remark;
    return item->value.unit != UNIT_NONE && remark && *remark == '(' &&
           strcmp(remark + 1 + strspn(remark + 1, "0123456789."), "%)") == 0;
}

static void write_item(struct csv *csv, const struct summary_item *item) {
    AUTO(buffer) struct buffer text = {0};
    if (item->kind == SUMMARY_ADVICE) {
        buffer_printf(&text, "%s%s%s", item->advice.message, *item->advice.hint ? "; " : "",
                      item->advice.hint);
        write_summary_row(csv, item->level, "Issue", value_text(buffer_string(&text)));
    } else if ((item->ratio && item->value.unit != UNIT_NONE) || is_with_share(item)) {
        write_summary_row(csv, item->level, item->name, item->value);
    } else if (item->remark) {
        format_summary_value(item, &text);
        write_summary_row(csv, item->level, item->name, value_text(buffer_string(&text)));
    } else {
        buffer_printf(&text, "%s%s", item->name,
                      item->unit == UNIT_PERCENT || item->unit == UNIT_PERCENT_CHANGE ? "(%)" : "");
        write_summary_row(csv, item->level, buffer_string(&text), item->value);
    }
    struct value inner_level = value_integer(UNIT_NUMBER, item->level + 1);
    if (item->table)
        write_table(csv, item->table, &inner_level);
    if (item->histogram) {
        AUTO(table) struct table bins = {0};
        histogram_tabulate(item->histogram, SIZE_MAX, &bins);
        write_table(csv, &bins, &inner_level);
    }
}

void csv_write_summary(const struct output *output, const struct summary *summary) {
    AUTO(csv) struct csv csv = {output};
    write_cell(&csv, value_text("Hierarchy Level"));
    write_cell(&csv, value_text("Metric Name"));
    write_cell(&csv, value_text("Metric Value"));
    end_row(&csv);
    vector_each (item, &summary->items)
        write_item(&csv, item);
}
