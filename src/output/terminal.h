/* Text from a target, made safe to show on a terminal, and measured in the terminal's cells. */
#pragma once

#include "base/buffer.h"

/* Appends `text` with everything that a terminal would act on spelled out: control characters as
 * \n, \t or \x1b, bytes that are not UTF-8 as \xff, and characters that reorder a line as \u202e.
 * What is appended is valid UTF-8 on one line, and escaping it again changes nothing. */
void terminal_escape(const char *text, struct buffer *out);

/* The cells that escaped text takes: 2 for a wide character, 0 for a combining one. */
size_t terminal_width(const char *text);

/* The size in bytes of the longest start, or end, of escaped text that fits in `width` cells. */
size_t terminal_head_size(const char *text, size_t width);
size_t terminal_tail_size(const char *text, size_t width);
