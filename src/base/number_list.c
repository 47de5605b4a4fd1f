#include "base/number_list.h"

#include <ctype.h>

static int compare_numbers(const void *a, const void *b) {
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void number_list_tidy(number_list *list) {
    vector_sort(list, compare_numbers);
    size_t kept = 0;
    vector_each (number, list)
        if (kept == 0 || *number != list->items[kept - 1])
            list->items[kept++] = *number;
    list->count = kept;
}

void number_list_read(const char *text, uint32_t limit, number_list *list) {
    for (uint64_t next = 0; isdigit((unsigned char)*text);) {
        char *end;
        uint64_t first = strtoull(text, &end, 10);
        uint64_t last = *end == '-' ? strtoull(end + 1, &end, 10) : first;
        for (next = MAX(next, first); next <= last && next < limit; next++)
            vector_push(list, next);
        text = end + (*end == ',');
    }
}

void number_list_write(const number_list *list, size_t most_ranges, struct buffer *out) {
    for (size_t first = 0, end = 1; first < list->count; first = end++) {
        if (most_ranges-- == 0) {
            buffer_printf(out, " and %zu more", list->count - first);
            return;
        }
        while (end < list->count && list->items[end] == list->items[end - 1] + 1)
            end++;
        buffer_printf(out, "%s%u", first > 0 ? "," : "", list->items[first]);
        if (end > first + 1)
            buffer_printf(out, "-%u", list->items[end - 1]);
    }
}
