/* What the source and assembly reports share: the samples that fall on the entries of a listing.
 * Entries count from 1, and a report decides what they are. */
#pragma once

#include "profile/code.h"
#include "query/annotate/source_object.h"
#include "query/fold.h"
#include "query/table.h"

struct annotation {
    const struct profile *profile;
    const struct query *query;
    const struct source_object *object;
    struct code *code;
    const struct fold *fold; /* of the query, by stack alone */
    struct sums self, total; /* by entry; all that it owns */
};

void annotation_deinit(struct annotation *annotation);
DEFINE_AUTO_DEINIT(annotation)

/* Appends the entries that a location counts for. Returns the one that has its Self, or 0. */
typedef uint32_t entry_finder(void *context, const struct profile_location *location,
                              id_vector *entries);

/* A sample counts once in an entry's Total, however many of its frames fall on it. */
void annotation_add_samples(struct annotation *annotation, entry_finder *find, void *context);

/* From `self` or `total`. Entry 0 has no samples. */
uint64_t annotation_amount(const struct sums *sums, uint32_t entry, size_t metric);

/* Of the first metric. */
uint64_t annotation_total(const struct annotation *annotation, uint32_t entry);

void annotation_add_columns(const struct annotation *annotation, struct table *table);

/* Adds a row with the entry's amounts. Returns its first cell, and in `details` the one after the
 * amounts. Entry 0 has no samples. */
struct value *annotation_add_row(const struct annotation *annotation, uint32_t entry,
                                 struct table *table, struct value **details);

static inline struct value annotation_line(uint32_t line) {
    return value_integer(line ? UNIT_NUMBER : UNIT_UNKNOWN, line);
}
