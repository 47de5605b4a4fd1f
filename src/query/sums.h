/* Amounts of a query's metrics. */
#pragma once

#include "query/query.h"

/* The query's metrics, in its order, added up for each of a number of things. */
struct sums {
    size_t width;
    VECTOR(uint64_t) amounts;
};

static inline uint64_t *sums_of(const struct sums *sums, size_t index) {
    return sums->amounts.items + index * sums->width;
}

/* Adds to those of `index`, which start at 0. `amounts` may be those of a later index. */
void sums_add(struct sums *sums, size_t index, const uint64_t *amounts);

/* Puts the larger first amount first, and where those are equal, the larger next one. */
int sums_compare(const struct sums *sums, size_t a, size_t b);

/* Leaves at the front of `order`, in their order, the indexes that a query's limit keeps: those
 * with the largest shares of `totals`, and of equal ones the earlier. */
void sums_keep_largest(const struct sums *sums, const uint64_t *totals, const struct query *query,
                       uint32_t *order, size_t count, size_t kept_count);

void sums_deinit(struct sums *sums);
DEFINE_AUTO_DEINIT(sums)
