/* A line for each row that has a place, as a compiler prints its errors:
 *
 *     /home/ann/app.c:10: 80.0% solve (CPU Time 4.000s, Wait Time 0.120s) */
#include "output/format.h"
#include "output/output.h"
#include "output/terminal.h"

#include <ctype.h>

/* Editors try their patterns anywhere in a line, and Vim prefers `FILE:1:2:`, `FILE(1):` and
 * `"FILE" 1:` to the place at its start. So no colon of the text follows a number, except as in
 * `v1::name`. */
static void write_defused(const char *text, FILE *file) {
    for (const char *next = text; *next; next++) {
        if (*next == ':' && next > text) {
            bool follows_digit = isdigit((uint8_t)next[-1]) && next[1] != ':';
            bool follows_bracket = next[-1] == ')' && next - text > 1 && isdigit((uint8_t)next[-2]);
            if (follows_digit || follows_bracket)
                fputc(' ', file);
        }
        fputc(*next, file);
    }
}

static bool repeats_place(const struct column *column, struct value cell,
                          struct source_place place) {
    if (strstr(column->title, "Source Line"))
        return cell.integer == place.line;
    return strstr(column->title, "Source File") && unit_is_text(cell.unit) &&
           (strcmp(cell.text, place.path) == 0 || strcmp(cell.text, basename(place.path)) == 0);
}

static bool is_nothing(struct value cell) {
    return cell.unit == UNIT_NONE || (!unit_is_text(cell.unit) && value_number(cell) == 0);
}

/* A line has little room, so it has what the user chose, or else what stands out. */
static bool is_worth_showing(const struct table *table, size_t index, struct value cell) {
    const struct column *column = &table->columns.items[index];
    if (column->is_chosen)
        return cell.unit != UNIT_NONE;
    if (index == table->share_column) /* with which, as a percentage, the line begins */
        return cell.unit != UNIT_NONE && cell.unit != UNIT_PERCENT;
    if (column->role == COLUMN_DETAIL)
        return column->is_essential && !is_nothing(cell);
    bool is_rest = column->metric.id == METRIC_EFFECTIVE_TIME;
    return !is_nothing(cell) && !column->is_dull && !is_rest &&
           (!column->is_minor || cell.is_flagged);
}

static void append_title(const struct column *column, struct buffer *out) {
    size_t start = out->size;
    terminal_escape(column->title, out);
    for (size_t i = start; i < out->size; i++)
        out->data[i] = out->data[i] == ':' ? ' ' : out->data[i];
    buffer_append_string(out, " ");
}

static void append_names(const struct table *table, size_t row, struct buffer *out) {
    const char *separator = " ";
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        struct value cell = table_cells(table, row)[i];
        if (column->role != COLUMN_KEY || cell.unit == UNIT_NONE ||
            strcmp(column->title, "Index") == 0 ||
            repeats_place(column, cell, table->rows.items[row].place))
            continue;
        buffer_append_string(out, separator);
        separator = ", ";
        if (column->is_listing)
            cell.text += strspn(cell.text, " ");
        if (!unit_is_text(cell.unit))
            append_title(column, out);
        format_for_people(cell, out);
    }
}

static void append_figures(const struct table *table, size_t row, struct buffer *out) {
    size_t start = out->size;
    for (size_t i = 0; i < table->columns.count; i++) {
        struct value cell = table_cells(table, row)[i];
        if (table->columns.items[i].role == COLUMN_KEY || !is_worth_showing(table, i, cell))
            continue;
        buffer_append_string(out, out->size == start ? " (" : ", ");
        append_title(&table->columns.items[i], out);
        format_for_people(cell, out);
    }
    buffer_append_string(out, out->size > start ? ")" : "");
}

void editor_write_table(const struct output *output, const struct table *table) {
    bool is_listing = table_is_listing(table);
    AUTO(buffer) struct buffer text = {0};
    for (size_t index = 0; index < table->rows.count; index++) {
        const struct row *row = &table->rows.items[index];
        if (!row->place.path || (is_listing && row->share <= 0))
            continue;
        text.size = 0;
        terminal_escape(row->place.path, &text);
        write_defused(buffer_string(&text), output->file);
        fprintf(output->file, ":%u:", row->place.line);

        text.size = 0;
        for (uint32_t level = table->shape == TABLE_TREE; level < row->depth; level++)
            buffer_append_string(&text, " .");
        if (row->share >= 0)
            buffer_printf(&text, " %.1f%%", 100.0 * row->share);
        append_names(table, index, &text);
        append_figures(table, index, &text);
        write_defused(buffer_string(&text), output->file);
        fputc('\n', output->file);
    }
}
