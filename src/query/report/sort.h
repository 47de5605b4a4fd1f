/* Sorts a table of any shape by its cells. What moves is an entry: a row of a flat table, a row of
 * a tree among its siblings and with all below it, or a row of depth 0 with the blocks that tell of
 * it. Equal entries keep their order, and empty cells come last. */
#pragma once

#include "query/table.h"

struct sort_key {
    size_t column;
    bool is_descending;
};

/* Then keeps the first `limit` entries, or all for 0. */
void table_sort(struct table *table, const struct sort_key *keys, size_t key_count, size_t limit);

/* The indexes of the rows, by falling share. The caller frees the array. */
size_t *table_rank_by_share(const struct table *table);

/* Leaves the table with these of its rows, in the order that they had. It sorts `rows`. */
void table_keep_rows(struct table *table, size_t *rows, size_t count);

/* The limit of a listing: the rows with the largest shares stay, in their order. 0 keeps all. */
void table_keep_largest(struct table *table, size_t limit);
