/* The one pass over the samples. It adds up those that agree in the dimensions that matter to a
 * query, so that all later work depends on the number of distinct stacks, not of samples. */
#pragma once

#include "query/sums.h"

#define DIMENSION_BIT(dimension) (1u << (dimension))

/* Samples that agree in their stack and in their kind, which is their ids in the chosen dimensions.
 */
struct slice {
    uint32_t stack, kind;
};

struct fold {
    /* In the order of their stacks, which tables are read fastest in. */
    VECTOR(struct slice) slices;
    struct sums sums; /* by slice */
    uint64_t totals[METRIC_LIMIT];
    VECTOR(struct slice_kind { uint32_t ids[DIMENSION_COUNT]; }) kinds; /* the other ids are 0 */
};

/* A slice's id in each dimension, in an array that lasts as long as the caller's block. */
#define fold_ids(fold, slice) fold_read_ids(fold, slice, &(struct slice_kind){0})

static inline const uint32_t *fold_read_ids(const struct fold *fold, size_t slice,
                                            struct slice_kind *out) {
    *out = fold->kinds.items[fold->slices.items[slice].kind];
    out->ids[DIMENSION_STACK] = fold->slices.items[slice].stack;
    return out->ids;
}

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
