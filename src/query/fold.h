/* The one pass over the samples. It adds up those that agree in the dimensions that matter to a
 * query, so that all later work depends on the number of distinct stacks, not of samples. */
#pragma once

#include "query/query.h"

#define DIMENSION_BIT(dimension) (1u << (dimension))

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
void sums_deinit(struct sums *sums);
DEFINE_AUTO_DEINIT(sums)

/* Samples that agree in their stack and in the chosen dimensions; the other ids mean nothing. */
struct slice {
    uint32_t ids[DIMENSION_COUNT];
};

struct fold {
    VECTOR(struct slice) slices;
    struct sums sums; /* by slice */
    uint64_t totals[METRIC_LIMIT];
};

/* `dimensions` is a set of DIMENSION_BIT. */
void fold_init(struct fold *fold, const struct profile *profile, const struct query *query,
               unsigned dimensions);
void fold_deinit(struct fold *fold);
DEFINE_AUTO_DEINIT(fold)
