/* The distinct stacks of some samples, heaviest first. Calls from different lines stay apart, but
 * the lines on which the innermost function ran do not: the heaviest stands for them all. */
#pragma once

#include "query/fold.h"
#include "query/stack/paths.h"

enum chain_role {
    CHAIN_OWN,     /* that ran or waited */
    CHAIN_BLOCKER, /* that held or signalled what was waited for */
    CHAIN_MAKER,   /* that made it */
    CHAIN_ROLE_COUNT,
};

struct chain {
    uint32_t path; /* 0 for the samples that have no stack in the role */
    uint64_t amount;
};

typedef VECTOR(struct chain) chain_vector;

/* What the fold of `chains_rank` must tell apart. */
#define CHAIN_DIMENSIONS (DIMENSION_BIT(DIMENSION_BLOCKER) | DIMENSION_BIT(DIMENSION_SYNC_OBJECT))

/* Fills an empty vector. Their amounts, of the fold's first metric, add up to its total. */
void chains_rank(const struct profile *profile, const struct paths *paths, const struct fold *fold,
                 enum chain_role role, chain_vector *out);
