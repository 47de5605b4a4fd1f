/* The live heap blocks of one process, by address. A zeroed table is empty.
 *
 * Small blocks are listed by the page that they begin in, at 8 bytes for each run of equal ones at
 * equal distances. A copy shares those lists until either side changes them. A new block replaces
 * those of its class that it overlaps; a small one may lie within a large one. */
#pragma once

#include "base/map.h"

#include <stdbool.h>

enum { BLOCKS_PAGE_SIZE = 4096 }; /* smaller blocks are small */

struct block {
    uint64_t begin, size;
    uint32_t stack; /* that allocated it; or 0 */
};

struct blocks {
    /* Private. */
    struct map pages;             /* by number */
    struct block_page *open_page; /* the one last changed: not shared, and may be empty */
    void *large_tree;
    struct large_block *large_list;
};

void blocks_deinit(struct blocks *blocks);
struct blocks blocks_copy(struct blocks *blocks);

void blocks_add(struct blocks *blocks, struct block block, uint64_t clock_ns);

/* Does nothing unless a block begins there. */
void blocks_remove(struct blocks *blocks, uint64_t begin);

/* Removes the blocks that begin in the page of `address`, but for one of `kept_size` or more. */
void blocks_forget_page(struct blocks *blocks, uint64_t address, uint64_t kept_size);

/* Never gives a block that was added after `clock_ns`, and may miss its neighbours. */
bool blocks_find(const struct blocks *blocks, uint64_t address, uint64_t clock_ns,
                 struct block *out);

size_t blocks_run_count(const struct blocks *blocks);
