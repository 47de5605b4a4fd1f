/* The distinct stacks of some samples, heaviest first. Calls from different lines stay apart, but
 * the lines on which the innermost function ran do not: the heaviest stands for them all. */
#pragma once

#include "query/stack/paths.h"

enum chain_role {
    CHAIN_OWN,     /* that ran or waited */
    CHAIN_BLOCKER, /* that held or signalled what was waited for */
    CHAIN_MAKER,   /* that made it, or allocated the memory that was touched */
    CHAIN_ROLE_COUNT,
};

struct chain {
    uint32_t path; /* 0 for the samples that have no stack in the role */
    uint64_t amount;
};

typedef VECTOR(struct chain) chain_vector;

/* A row of a tree of calls: its functions' full names, as ids in the profile's strings. */
struct route {
    id_vector names;
    bool is_from_root;    /* or else from the innermost frame outwards */
    size_t skipped_count; /* of innermost frames */
};

/* Ranks the samples that pass the query's conditions and take the route, by its first metric. The
 * amounts of each role add up to the same, unless no stack is known in it: then it stays empty. */
void chains_rank(const struct profile *profile, const struct paths *paths,
                 const struct query *query, const struct route *route,
                 chain_vector out[CHAIN_ROLE_COUNT]);
