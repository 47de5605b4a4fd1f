/* The wall time and the number of the intervals behind the rows of a flat table.
 *
 * These are not amounts of samples, and are exact. A moment counts once in a row for each thread,
 * however its intervals nest. A grouping that cannot divide an interval, as `function` cannot,
 * makes several rows share one tally, which then stands in the first of them alone. */
#pragma once

#include "query/group/groups.h"
#include "query/group/regions.h"

struct tally {
    uint64_t time_ns, count;
    uint64_t imbalance_ns, gain_ns; /* of regions */
    uint64_t gpu_ns, timed_count;   /* of the frames that have a GPU time */
    bool has_row, is_shown;
};

/* Those of one kind of interval. */
struct tally_set {
    enum dimension dimension;
    struct groups keys;           /* the table's attributes that can divide such intervals */
    VECTOR(struct tally) tallies; /* by the group in `keys` */
    id_vector of_group;           /* by the table's group, the group in `keys` */
};

struct tallies {
    struct groups *groups;
    const struct paths *paths;
    struct tally_set sets[DIMENSION_COUNT];
    size_t set_count; /* 0 unless the table groups by intervals */
};

void tallies_init(struct tallies *tallies, struct groups *groups, const struct paths *paths);
void tallies_deinit(struct tallies *tallies);
DEFINE_AUTO_DEINIT(tallies)

/* Tells of a group of the table, and the ids that it was made from. */
void tallies_note_group(struct tallies *tallies, uint32_t group, const uint32_t *ids);

/* Adds up the intervals that the filter leaves, and adds groups for those without samples. */
void tallies_count(struct tallies *tallies, const struct filter *filter);

/* As `groups_rank`, but of rows with equal amounts, the one with more wall time comes first. */
uint32_t *tallies_rank(const struct tallies *tallies, const struct sums *sums);

void tallies_add_columns(const struct tallies *tallies, struct table *table);

/* Fills those columns' cells. Rows are filled in their order. */
void tallies_fill(struct tallies *tallies, uint32_t group, struct value *cells);
