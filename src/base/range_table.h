/* Disjoint address ranges in order, where a new range covers what was there, as mmap does. A
 * zeroed table is empty. */
#pragma once

#include "base/cleanup.h"
#include "base/vector.h"

#include <stdint.h>

struct range {
    uint64_t begin, end;
    uint64_t offset; /* of `begin` within whatever `value` names; follows when `begin` is cut */
    uint64_t value;
};

struct range_table {
    VECTOR(struct range) ranges;
};

void range_table_deinit(struct range_table *table);
DEFINE_AUTO_DEINIT(range_table)

struct range_table range_table_copy(const struct range_table *table);

/* Ignores an empty range. Adding in ascending order costs no moves. */
void range_table_put(struct range_table *table, struct range range);
void range_table_remove(struct range_table *table, uint64_t begin, uint64_t end);

/* NULL if no range holds the address. Valid until the next put. */
const struct range *range_table_find(const struct range_table *table, uint64_t address);

/* The range that holds the address, or else the first after it, or NULL. */
const struct range *range_table_find_from(const struct range_table *table, uint64_t address);
