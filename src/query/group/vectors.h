/* How far floating-point code is vectorized, estimated from its instructions. A loop's own time is
 * divided as its arithmetic instructions are. Code outside loops is not judged. */
#pragma once

#include "query/group/groups.h"

struct vector_time {
    double packed_ns, scalar_ns, all_ns;
    /* A loop with the vectors that most of the packed time has, if any have most; or 0. */
    uint32_t usual_loop;
    double lead_ns; /* of those vectors over all others */
};

void vector_time_add(struct vector_time *time, const struct profile *profile, uint32_t loop,
                     double time_ns);

/* As in "AVX2(256)"; NULL for a scalar loop. */
const char *vector_set_name(const struct profile *profile, uint32_t loop, struct arena *arena);

/* The columns of a flat table whose rows are of code. */
struct vector_columns {
    const struct profile *profile;
    bool is_shown;
    bool is_counted; /* so the share is left to the ratio of that name */
    VECTOR(struct vector_time) of_group;
};

void vector_columns_init(struct vector_columns *columns, const struct groups *groups,
                         const struct query *query);
void vector_columns_deinit(struct vector_columns *columns);
DEFINE_AUTO_DEINIT(vector_columns)

void vector_columns_note(struct vector_columns *columns, uint32_t group, uint32_t stack,
                         uint64_t time_ns);
void vector_columns_add(const struct vector_columns *columns, struct table *table);

/* Returns the cell after its own. */
struct value *vector_columns_fill(const struct vector_columns *columns, uint32_t group,
                                  struct table *table, struct value *cells);
