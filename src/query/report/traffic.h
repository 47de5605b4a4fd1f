/* What went from rank to rank. A filter's conditions on threads hold for the one that started a
 * transfer; those on code do not apply, as traffic has no stacks. */
#pragma once

#include "query/query.h"
#include "query/table.h"

struct flow {
    uint32_t from, to; /* ranks, or the names of hosts */
    uint64_t count, bytes;
};

struct traffic {
    const struct profile *profile;
    bool is_by_host;
    uint32_t rank_count;
    VECTOR(struct flow) flows; /* one for each pair that has any; the largest first */
    uint64_t bytes;
};

void traffic_init(struct traffic *traffic, const struct profile *profile,
                  const struct filter *filter, bool is_by_host);
void traffic_deinit(struct traffic *traffic);
DEFINE_AUTO_DEINIT(traffic)

/* A row for each of the largest flows. */
void traffic_list(const struct traffic *traffic, size_t limit, struct table *table);

/* Traffic between blocks of neighbouring ranks. Cells go by sender, and then by receiver. */
struct matrix {
    uint32_t rank_count, block_size, size;
    uint64_t *counts, *bytes;
};

/* With no more than `most_blocks` on a side. */
struct matrix *traffic_matrix(const struct traffic *traffic, uint32_t most_blocks,
                              struct arena *arena);
