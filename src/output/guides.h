/* What stands before each name in a table's indented column, to show the row's depth.
 *
 * Plain text has a space for each level. On a terminal a tree has lines, and it steps to the right
 * only where it forks, so that a chain of calls a thousand deep still leaves room for names. */
#pragma once

#include "base/buffer.h"
#include "output/output.h"

enum branch { BRANCH_ONLY, BRANCH_MIDDLE, BRANCH_LAST };

struct guide {
    uint32_t level; /* the steps to the right that come before the row's own */
    enum branch branch;
};

struct guides {
    const struct output *output;
    const struct table *table;
    struct guide *rows;      /* NULL unless lines are drawn */
    VECTOR(bool) open_lines; /* by level, as of the last row that was appended */
};

void guides_init(struct guides *guides, const struct output *output, const struct table *table);
void guides_deinit(struct guides *guides);

size_t guides_width(const struct guides *guides, size_t row);

/* Appends at most `width` cells. Every row is appended, in order. */
void guides_append(struct guides *guides, size_t row, size_t width, struct buffer *out);
