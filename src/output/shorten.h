/* Fits a name into a column, giving up what tells least about it first. */
#pragma once

#include "base/buffer.h"
#include "metric/value.h"

/* Appends escaped text in at most `width` cells, with `ellipsis` for whatever is left out.
 *
 * A symbol loses its template arguments from the inside out, then its parameters, then its
 * leading scopes, then its end. A path loses its start, and other text its end. */
void shorten(const char *text, enum unit unit, size_t width, const char *ellipsis,
             struct buffer *out);
