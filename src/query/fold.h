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

/* Puts the larger first amount first, and where those are equal, the larger next one. */
int sums_compare(const struct sums *sums, size_t a, size_t b);

/* Leaves at the front of `order`, in their order, the indexes that a query's limit keeps: those
 * with the largest shares of `totals`, and of equal ones the earlier. */
void sums_keep_largest(const struct sums *sums, const uint64_t *totals, const struct query *query,
                       uint32_t *order, size_t count, size_t kept_count);

void sums_deinit(struct sums *sums);
DEFINE_AUTO_DEINIT(sums)

/* Samples that agree in their stack and in the chosen dimensions; the other ids are 0. */
struct slice {
    uint32_t ids[DIMENSION_COUNT];
};

struct fold {
    /* In the order of their stacks, which tables are read fastest in. */
    VECTOR(struct slice) slices;
    struct sums sums; /* by slice */
    uint64_t totals[METRIC_LIMIT];
};

/* In a set of dimensions: slices do not tell stacks apart, and theirs is 0. */
#define FOLD_WITHOUT_STACKS DIMENSION_BIT(DIMENSION_COUNT)

/* For one who reads no other dimensions than these, which may lack the stack. */
static inline unsigned fold_just(unsigned dimensions) {
    return dimensions | (dimensions & DIMENSION_BIT(DIMENSION_STACK) ? 0 : FOLD_WITHOUT_STACKS);
}

/* `dimensions` is a set of DIMENSION_BIT. */
void fold_init(struct fold *fold, const struct profile *profile, const struct query *query,
               unsigned dimensions);

/* Of the samples that have one of a set of activities, in place of those that make rows. */
void fold_init_among(struct fold *fold, const struct profile *profile, const struct query *query,
                     unsigned dimensions, unsigned activities);
void fold_deinit(struct fold *fold);
DEFINE_AUTO_DEINIT(fold)
