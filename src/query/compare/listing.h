/* Source and assembly listings, whose lines are the same if diff would say so. */
#pragma once

#include "query/compare/identity.h"

/* Sets each row's entry to its place in one listing of all the lines, and returns their number. */
size_t listings_place(struct sheet *sheets, size_t count);

#define LINE_IS_GONE (UINT64_C(1) << 63)

/* In a table by source line, gives each line the number that its text has in the reference's
 * source, or else adds LINE_IS_GONE. The lines of a file whose text is not known stay. */
void sheet_renumber_lines(struct sheet *sheet, const struct sheet *reference);
