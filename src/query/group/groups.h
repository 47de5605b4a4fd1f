/* The distinct rows that some groupings make of a profile. Groups count from 1. */
#pragma once

#include "query/fold.h"
#include "query/group/grouping.h"
#include "query/table.h"

enum { GROUPS_MAX_ATTRIBUTES = QUERY_MAX_GROUPINGS * (GROUPING_MAX_KEYS + GROUPING_MAX_DETAILS) };

struct groups {
    const struct profile *profile;
    const struct attribute *attributes[GROUPS_MAX_ATTRIBUTES]; /* the keys, then the details */
    size_t key_count, attribute_count;
    unsigned dimensions; /* that the attributes read, as DIMENSION_BIT */
    struct interner readings;
    bool is_by_function;    /* which is all that they read */
    VECTOR(uint32_t) known; /* the groups by function, or by frame where that alone decides */
    enum place_kind place_kind;
    VECTOR(struct source_place) places; /* by group */
};

void groups_init(struct groups *groups, const struct profile *profile,
                 const struct grouping *const *chosen, size_t count);
void groups_deinit(struct groups *groups);
DEFINE_AUTO_DEINIT(groups)

/* The group of a frame and a sample's ids, which may be NULL if no attribute reads them. Every
 * call passes the same paths. */
uint32_t groups_add(struct groups *groups, const struct paths *paths, uint32_t frame,
                    const uint32_t *ids);

/* The group with these values, one for each attribute, as `groups_value` gives them. */
uint32_t groups_add_values(struct groups *groups, const struct value *values);

static inline uint32_t groups_count(const struct groups *groups) {
    return interner_count(&groups->readings);
}

struct value groups_value(const struct groups *groups, uint32_t group, size_t attribute);

/* That of its first sample. */
static inline struct source_place groups_source_place(const struct groups *groups, uint32_t group) {
    return group < groups->places.count ? groups->places.items[group] : (struct source_place){0};
}

/* Orders groups by their values, for rows whose amounts are equal. */
int groups_compare(const struct groups *groups, uint32_t a, uint32_t b);

/* Every group, in the order of `sums_compare`. The caller frees the array. */
uint32_t *groups_rank(const struct groups *groups, const struct sums *sums);

/* The same order the other way round: each group's place in it, from 0. */
uint32_t *groups_places(const struct groups *groups, const struct sums *sums);

/* Numbers ascend, also within names: node2 comes before node10. */
void groups_sort_by_key(const struct groups *groups, uint32_t *order, size_t count);

/* The details as the next columns of a table, and as the last cells of its last row. */
void groups_add_detail_columns(const struct groups *groups, struct table *table);
void groups_fill_details(const struct groups *groups, uint32_t group, struct table *table);
