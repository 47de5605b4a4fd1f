/* What counters did in a stretch of the run. */
#pragma once

#include "query/filter/sieve.h"
#include "query/query.h"
#include "query/table.h"

#include <math.h>

bool counter_is_total(const struct profile *profile, const struct profile_counter *counter);

/* The indexes of the shares that make up a whole with this one, in their order; none if it is no
 * share. The caller frees the list. */
id_vector counter_layers(const struct profile *profile, const struct profile_counter *counter);

/* That of its values in tables. */
enum unit counter_unit(const struct profile *profile, const struct profile_counter *counter);

struct counter_digest {
    uint64_t count; /* of readings; the next three need at least one */
    double minimum, mean, maximum;
    /* A total grows evenly between two readings, and starts again from 0 where it falls. */
    double increase;
    uint64_t covered_ns; /* how much of the time lies between readings */
    const struct profile_reading *earlier,
        *last; /* the last before its start, and its end; or NULL */
};

struct counter_digest counter_digest(const struct profile_counter *counter,
                                     const struct sieve *sieve, struct time_range range);

/* The increase in a second. */
struct value counter_rate(const struct counter_digest *digest);

/* Of a gauge whose readings each hold until the next, over the time that is filtered in and not
 * paused. */
struct counter_level {
    double seconds;
    double area;             /* the level times seconds */
    double minimum, maximum; /* need some seconds */
};

struct counter_level counter_level(const struct profile *profile,
                                   const struct profile_counter *counter,
                                   const struct filter *filter, struct time_range range);

static inline double level_mean(struct counter_level level) {
    return level.seconds > 0 ? level.area / level.seconds : (double)NAN;
}

/* No value for a level that the unit cannot hold, such as NAN. */
struct value counter_value(enum unit unit, double level);

/* The counters that a timeline shows. */
struct counter_columns {
    const struct profile *profile;
    struct sieve sieve;
    id_vector counters;
};

/* Those called `name` or in Attune's domain of that name, or all for NULL. */
void counter_columns_init(struct counter_columns *columns, const struct profile *profile,
                          const struct query *query, const char *name);
void counter_columns_deinit(struct counter_columns *columns);
DEFINE_AUTO_DEINIT(counter_columns)

/* Leaves out those of which there is a sum, and among many those of single CPUs. Returns how many
 * the latter are. */
size_t counter_columns_hide_parts(struct counter_columns *columns);

void counter_columns_add(const struct counter_columns *columns, struct table *table);

/* A total's rate; a size's maximum or another level's mean, or without a reading in the bin the one
 * before. */
void counter_columns_fill(const struct counter_columns *columns, struct time_range bin,
                          struct value *cells);
