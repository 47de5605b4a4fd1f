/* Colour and symbols for text, where the output has them. */
#pragma once

#include "base/buffer.h"
#include "output/output.h"

/* Only the terminal's own palette is used, which reads on light and dark backgrounds. */
#define STYLE_PLAIN NULL
#define STYLE_BOLD "1"
#define STYLE_DIM "2"
#define STYLE_BAR "36"
#define STYLE_ADVICE "33"

static inline void style_append(const struct output *output, const char *style, const char *text,
                                struct buffer *out) {
    if (output->has_colour && style && *text)
        buffer_printf(out, "\033[%sm%s\033[0m", style, text);
    else
        buffer_append_string(out, text);
}

static inline const char *style_ellipsis(const struct output *output) {
    return output->has_unicode ? "…" : "..";
}

static inline void style_pad(size_t count, char filler, struct buffer *out) {
    memset(buffer_reserve(out, count), filler, count);
    out->size += count;
}

/* Writes the line without its trailing spaces, and empties it. */
static inline void style_end_line(const struct output *output, struct buffer *line) {
    while (line->size > 0 && line->data[line->size - 1] == ' ')
        line->size--;
    fprintf(output->file, "%s\n", buffer_string(line));
    line->size = 0;
}
