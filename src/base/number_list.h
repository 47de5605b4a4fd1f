/* Ascending numbers, such as ranks or CPUs, as text: "0,4-7". */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

typedef VECTOR(uint32_t) number_list;

/* Sorts it, and drops repeats. */
void number_list_tidy(number_list *list);

/* Adds the numbers below `limit`, as far as the text is well formed and ascends. */
void number_list_read(const char *text, uint32_t limit, number_list *list);

/* Of a tidy list. After `most_ranges`, it says how many numbers are left. */
void number_list_write(const number_list *list, size_t most_ranges, struct buffer *out);
