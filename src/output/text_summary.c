/* Scripts match the summary's lines with their indentation, so a terminal changes only their
 * colour, and where long ones wrap. */
#include "output/format.h"
#include "output/style.h"
#include "output/terminal.h"

#include <ctype.h>

enum { LEVEL_WIDTH = 4, NARROWEST_LINE = 10, HISTOGRAM_ROWS = 10 };

/* The size of the start of `text` that goes on a line with `room` cells. A command in backquotes
 * stays in one piece if it can. */
static size_t line_size(const char *text, size_t room) {
    size_t size = terminal_head_size(text, room), at_space = 0, outside_quotes = 0;
    if (text[size] == '\0')
        return size;
    bool is_quoted = false;
    for (size_t i = 0; i <= size; i++) {
        is_quoted ^= text[i] == '`';
        if (text[i] == ' ') {
            at_space = i;
            outside_quotes = is_quoted ? outside_quotes : i;
        }
    }
    return outside_quotes ?: at_space ?: size;
}

/* Ends `line`, of which `used` cells are taken, with `text`. Each further line begins with
 * `margin`, which is `margin_width` cells wide. */
struct paragraph {
    struct buffer *line;
    size_t used;
    const char *margin;
    size_t margin_width;
    const char *style;
};

static void write_wrapped(const struct output *output, struct paragraph paragraph,
                          const char *text) {
    AUTO(buffer) struct buffer piece = {0};
    for (;;) {
        size_t room = MAX(output->width - MIN(paragraph.used, output->width), NARROWEST_LINE);
        piece.size = 0;
        buffer_append(&piece, text, output->width ? line_size(text, room) : strlen(text));
        style_append(output, paragraph.style, buffer_string(&piece), paragraph.line);
        style_end_line(output, paragraph.line);
        text += piece.size + strspn(text + piece.size, " ");
        if (!*text)
            return;
        buffer_append_string(paragraph.line, paragraph.margin);
        paragraph.used = paragraph.margin_width;
    }
}

/* Only a plain word gets a capital: a file or a function keeps its spelling. */
static void append_sentence(const char *text, struct buffer *out) {
    size_t start = out->size;
    terminal_escape(text, out);
    if (islower((unsigned char)*text) &&
        strchr(" ,'", text[strspn(text, "abcdefghijklmnopqrstuvwxyz")]))
        out->data[start] = toupper(out->data[start]);
    buffer_append_string(out, ". ");
}

static void write_advice(const struct output *output, const struct summary_item *item) {
    AUTO(buffer) struct buffer text = {0};
    append_sentence(item->advice.message, &text);
    if (*item->advice.hint)
        append_sentence(item->advice.hint, &text);
    text.size--;
    AUTO(buffer) struct buffer margin = {0};
    size_t indent = LEVEL_WIDTH * (item->level - 1) + 1, width = indent + strlen("| ");
    style_pad(indent, ' ', &margin);
    style_append(output, STYLE_ADVICE, "| ", &margin);
    AUTO(buffer) struct buffer line = {0};
    buffer_append(&line, margin.data, margin.size);
    write_wrapped(output,
                  (struct paragraph){&line, width, buffer_string(&margin), width, STYLE_ADVICE},
                  buffer_string(&text));
}

static void write_named(const struct output *output, const struct summary_item *item) {
    size_t indent = LEVEL_WIDTH * item->level;
    AUTO(buffer) struct buffer line = {0};
    style_pad(indent, ' ', &line);
    AUTO(buffer) struct buffer text = {0};
    buffer_append_string(&text, item->name);
    if (item->kind == SUMMARY_METRIC || item->remark) {
        buffer_append_string(&text, ": ");
        format_summary_value(item, &text);
    }
    AUTO(buffer) struct buffer margin = {0};
    style_pad(indent + LEVEL_WIDTH, ' ', &margin);
    struct output wrapping = *output;
    wrapping.width = item->is_command ? 0 : output->width;
    write_wrapped(&wrapping,
                  (struct paragraph){&line, indent, buffer_string(&margin), indent + LEVEL_WIDTH,
                                     item->level == 0 ? STYLE_BOLD : STYLE_PLAIN},
                  buffer_string(&text));
    if (item->table)
        text_write_table(output, item->table);
    if (item->histogram) {
        AUTO(table) struct table bins = {0};
        histogram_tabulate(item->histogram, HISTOGRAM_ROWS, &bins);
        text_write_table(output, &bins);
    }
}

void text_write_summary(const struct output *output, const struct summary *summary) {
    vector_each (item, &summary->items) {
        if (item->kind == SUMMARY_METRIC && item->value.unit == UNIT_NONE && !item->remark)
            continue;
        if (item->level == 0 && item != summary->items.items)
            fputc('\n', output->file);
        if (item->kind == SUMMARY_ADVICE)
            write_advice(output, item);
        else
            write_named(output, item);
    }
}
