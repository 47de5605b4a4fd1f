/* The mean and the longest latency of the rows of a flat table by file or by kind of call. Neither
 * adds up, so they are no metrics. */
#pragma once

#include "query/group/groups.h"

struct latency {
    uint64_t count, total_ns, longest_ns;
};

/* Adds the timed calls that end in a sample of I/O, with all of their time. */
void latency_add(struct latency *latency, const struct profile_samples *samples, size_t sample);

/* Two columns, and their cells. Returns the cell after them. */
void latency_add_columns(struct table *table, enum column_role role);
struct value *latency_fill(const struct latency *latency, struct value *cells);

struct latencies {
    bool is_shown, has_unhooked;
    VECTOR(struct latency) of_group;
};

void latencies_init(struct latencies *latencies, struct groups *groups, const struct paths *paths,
                    const struct query *query);
void latencies_deinit(struct latencies *latencies);
DEFINE_AUTO_DEINIT(latencies)

void latencies_add_columns(const struct latencies *latencies, struct table *table);
struct value *latencies_fill(const struct latencies *latencies, uint32_t group,
                             struct value *cells);
