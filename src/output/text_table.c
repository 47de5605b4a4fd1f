#include "output/format.h"
#include "output/shorten.h"
#include "output/style.h"
#include "output/terminal.h"
#include "output/text_layout.h"

struct printer {
    const struct output *output;
    const struct table *table;
    struct text_layout layout;
    struct buffer line, text, fitted;
    float full_share; /* that fills a bar */
};

static void printer_deinit(struct printer *printer) {
    text_layout_deinit(&printer->layout);
    buffer_deinit(&printer->line);
    buffer_deinit(&printer->text);
    buffer_deinit(&printer->fitted);
}
DEFINE_AUTO_DEINIT(printer)

/* Appends `printer->text` in `width` cells and a gap, and empties it. */
static void put_text(struct printer *printer, enum unit unit, const char *style, size_t width) {
    const char *text = buffer_string(&printer->text);
    if (printer->output->width > 0) {
        printer->fitted.size = 0;
        shorten(text, unit, width, style_ellipsis(printer->output), &printer->fitted);
        text = buffer_string(&printer->fitted);
    }
    size_t used = terminal_width(text), padding = width - MIN(used, width);
    size_t before = unit_is_text(unit) ? 0 : padding;
    style_pad(before, ' ', &printer->line);
    style_append(printer->output, style, text, &printer->line);
    style_pad(padding - before + LAYOUT_GAP, ' ', &printer->line);
    printer->text.size = 0;
}

static void put_header(struct printer *printer) {
    const struct output *output = printer->output;
    vector_each (slot, &printer->layout.slots) {
        terminal_escape(slot->title, &printer->text);
        put_text(printer, printer->table->columns.items[slot->column].unit, STYLE_BOLD,
                 slot->width);
    }
    style_end_line(output, &printer->line);
    vector_each (slot, &printer->layout.slots) {
        for (size_t i = 0; i < slot->width; i++)
            buffer_append_string(&printer->text,
                                 output->is_terminal && output->has_unicode ? "─" : "-");
        put_text(printer, UNIT_TEXT, STYLE_DIM, slot->width);
    }
    style_end_line(output, &printer->line);
}

static void put_bar(struct printer *printer, float share, size_t width) {
    static const char *const ends[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    bool unicode = printer->output->has_unicode;
    size_t steps = unicode ? COUNT_OF(ends) : 1;
    size_t length = (size_t)(MAX(share, 0) * (double)(width * steps) + 0.5);
    for (size_t i = 0; i < length / steps; i++)
        buffer_append_string(&printer->text, unicode ? "█" : "#");
    buffer_append_string(&printer->text, ends[length % steps]);
    put_text(printer, UNIT_TEXT, STYLE_BAR, width);
}

static const char *style_of(const struct table *table, size_t row, size_t column) {
    struct value cell = table_cells(table, row)[column];
    if (cell.is_flagged)
        return STYLE_ADVICE;
    if (table->columns.items[column].role == COLUMN_DETAIL || cell.is_uncertain ||
        ((cell.unit == UNIT_NANOSECONDS || cell.unit == UNIT_BYTES) && cell.integer == 0))
        return STYLE_DIM;
    bool is_subject = table->shape == TABLE_BLOCKS && table->rows.items[row].depth == 0;
    return is_subject ? STYLE_BOLD : STYLE_PLAIN;
}

static void put_cell(struct printer *printer, size_t row, const struct slot *slot) {
    const struct table *table = printer->table;
    size_t width = slot->width;
    if (slot->column == table->indented_column) {
        bool is_tight = printer->output->width > 0 && slot->natural_width > width;
        guides_append(&printer->layout.guides, row, is_tight ? width / 2 : SIZE_MAX,
                      &printer->text);
        const char *guide = buffer_string(&printer->text);
        style_append(printer->output, STYLE_DIM, guide, &printer->line);
        width -= MIN(terminal_width(guide), width);
        printer->text.size = 0;
    }
    format_for_people(table_cells(table, row)[slot->column], &printer->text);
    put_text(printer, table->columns.items[slot->column].unit, style_of(table, row, slot->column),
             width);
}

static void put_row(struct printer *printer, size_t index) {
    const struct row *row = &printer->table->rows.items[index];
    if (row->starts_block && index > 0)
        style_end_line(printer->output, &printer->line);
    vector_each (slot, &printer->layout.slots) {
        if (slot->kind == SLOT_CELL) {
            put_cell(printer, index, slot);
        } else if (slot->kind == SLOT_BAR) {
            put_bar(printer, row->share / printer->full_share, slot->width);
        } else {
            format_for_people(value_percent(row->share, row->share >= 0), &printer->text);
            put_text(printer, UNIT_PERCENT, STYLE_PLAIN, slot->width);
        }
    }
    style_end_line(printer->output, &printer->line);
}

static void put_block(struct printer *printer) {
    put_header(printer);
    for (size_t row = 0; row < printer->table->rows.count; row++)
        put_row(printer, row);
}

static float largest_share(const struct table *table) {
    float largest = 0;
    vector_each (row, &table->rows)
        largest = MAX(largest, row->share);
    return largest > 0 ? largest : 1;
}

void text_write_table(const struct output *output, const struct table *table) {
    AUTO(printer) struct printer printer = {output, table};
    text_layout_init(&printer.layout, output, table);
    printer.full_share = table->is_chart ? largest_share(table) : 1;
    put_block(&printer);
    while (text_layout_next_block(&printer.layout, table, output->width)) {
        style_end_line(output, &printer.line);
        put_block(&printer);
    }
    if (output->is_terminal && table->omitted_count > 0) {
        buffer_printf(&printer.text, "%zu more; -limit 0 shows all", table->omitted_count);
        put_text(&printer, UNIT_TEXT, STYLE_DIM, output->width);
        style_end_line(output, &printer.line);
    }
}
