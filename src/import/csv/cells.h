/* The text of a CSV file as rows of cells, and the values in them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

/* Appends the file as UTF-8, without a byte-order mark. False if it stops at broken UTF-16. */
bool csv_decode(struct bytes file, struct buffer *text);

struct csv_row {
    VECTOR(const char *) cells; /* without quotes, outer spaces, or the empty cells at the end */
    size_t line_count;          /* that it takes in the file */
    bool has_open_quote;        /* then it ends with its first line */
    struct buffer text;
};

void csv_row_deinit(struct csv_row *row);
DEFINE_AUTO_DEINIT(csv_row)

/* Replaces `row` with the one that starts `text`, and returns where the next starts. */
const char *csv_read_row(const char *text, char separator, struct csv_row *row);

/* "" past the row's end. */
static inline const char *csv_cell(const struct csv_row *row, size_t column) {
    return column < row->cells.count ? row->cells.items[column] : "";
}

struct error *csv_parse_integer(const char *cell, uint64_t *out) MUST_USE;

/* A comma is a decimal point, unless it could just as well separate thousands. */
struct error *csv_parse_real(const char *cell, double *out) MUST_USE;

/* "2025-03-31 17:02:03.0004", to nanoseconds since 1970. It may have a T, and a Z or an offset. */
struct error *csv_parse_date(const char *cell, uint64_t *time_ns) MUST_USE;
