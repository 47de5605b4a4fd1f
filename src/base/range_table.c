#include "base/range_table.h"

#include <stdbool.h>
#include <string.h>

void range_table_deinit(struct range_table *table) { vector_deinit(&table->ranges); }

struct range_table range_table_copy(const struct range_table *table) {
    struct range_table copy = {0};
    vector_each (range, &table->ranges)
        vector_push(&copy.ranges, *range);
    return copy;
}

static size_t first_ending_after(const struct range_table *table, uint64_t address) {
    size_t low = 0, high = table->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->ranges.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void replace(struct range_table *table, struct range range, bool is_kept) {
    if (range.begin >= range.end)
        return;
    const struct range *old = table->ranges.items;
    size_t old_count = table->ranges.count;
    size_t first = first_ending_after(table, range.begin), last = first;
    while (last < old_count && old[last].begin < range.end)
        last++;

    /* old[first..last) gives way to the new range and what sticks out on either side. */
    struct range pieces[3];
    size_t count = 0;
    if (first < last && old[first].begin < range.begin) {
        pieces[count] = old[first];
        pieces[count++].end = range.begin;
    }
    if (is_kept)
        pieces[count++] = range;
    if (first < last && old[last - 1].end > range.end) {
        pieces[count] = old[last - 1];
        pieces[count].offset += range.end - pieces[count].begin;
        pieces[count++].begin = range.end;
    }

    if (first == last && count == 0)
        return;
    table->ranges.count = old_count - (last - first) + count;
    vector_reserve(&table->ranges, table->ranges.count);
    struct range *ranges = table->ranges.items;
    memmove(ranges + first + count, ranges + last, (old_count - last) * sizeof *ranges);
    memcpy(ranges + first, pieces, count * sizeof *ranges);
}

void range_table_put(struct range_table *table, struct range range) { replace(table, range, true); }

void range_table_remove(struct range_table *table, uint64_t begin, uint64_t end) {
    replace(table, (struct range){begin, end}, false);
}

const struct range *range_table_find(const struct range_table *table, uint64_t address) {
    size_t index = first_ending_after(table, address);
    if (index == table->ranges.count || table->ranges.items[index].begin > address)
        return NULL;
    return &table->ranges.items[index];
}

const struct range *range_table_find_from(const struct range_table *table, uint64_t address) {
    size_t index = first_ending_after(table, address);
    return index < table->ranges.count ? &table->ranges.items[index] : NULL;
}
