/* The things that one grouping finds in a result, or in two that are compared: its functions, say.
 * Things count from 1, and are matched across results as reports match their rows. Once it is
 * finished, a catalog refers to nothing of the baseline's. */
#pragma once

#include "query/group/groups.h"

enum side { SIDE_RESULT, SIDE_BASELINE, SIDE_LIMIT };

struct catalog {
    const struct grouping *grouping;
    enum dimension dimension;
    size_t side_count;
    struct groups groups[SIDE_LIMIT];
    id_vector of_id[SIDE_LIMIT]; /* by frame, or by id in the grouping's dimension */
    VECTOR(struct value) cells;  /* by thing and attribute */
    VECTOR(uint64_t) hashes;     /* by thing: of its values, so the same under every filter */
    struct arena arena;
    bool is_borrowed;
};

void catalog_init(struct catalog *catalog, const struct grouping *grouping,
                  const struct profile *const *profiles, size_t side_count);
void catalog_deinit(struct catalog *catalog);

/* Tells of a frame and a sample's ids, which may be NULL for a grouping of frames. */
void catalog_note(struct catalog *catalog, enum side side, const struct paths *paths,
                  uint32_t frame, const uint32_t *ids);

/* The thing that a row of a report on the result names. Only for a catalog of one side. */
uint32_t catalog_add_row(struct catalog *catalog, const struct table *table, size_t row);

/* What follows needs this, and nothing may be added after it. */
void catalog_finish(struct catalog *catalog);

/* In place of noting and finishing, where a catalog of one side goes by functions alone: takes one
 * of all frames, used or not, which is kept with the paths. Returns whether it could. */
bool catalog_borrow(struct catalog *catalog, const struct paths *paths);

/* Of a frame, or of an id in the catalog's dimension, that was noted. */
static inline uint32_t catalog_thing(const struct catalog *catalog, enum side side, uint32_t id) {
    return catalog->of_id[side].items[id];
}

/* Its keys and then its details, as in `groups`. Thing 0 is called "Total". */
static inline const struct value *catalog_cells(const struct catalog *catalog, uint32_t thing) {
    return catalog->cells.items + thing * catalog->groups->attribute_count;
}

/* Its keys as one text, as a filter takes them. Valid until the buffer changes. */
const char *catalog_name(const struct catalog *catalog, uint32_t thing, struct buffer *text);
