/* What each function allocated, for the sections of the heap's summary. A zeroed one is empty. */
#pragma once

#include "query/query.h"

/* The first four are as in `enum operation_kind`. */
enum heap_measure {
    MEASURE_ALLOCATED,
    MEASURE_FREED,
    MEASURE_LIVE,
    MEASURE_PEAK,
    MEASURE_CALLS,
    MEASURE_COUNT,
};

enum { GROWTH_PERIOD_COUNT = 8 }; /* equal parts of the run */

struct allocator {
    uint32_t function;
    uint64_t amounts[MEASURE_COUNT];
    uint64_t free_count, live_count;
    double lifetime_ns;                 /* of the freed blocks together */
    double growth[GROWTH_PERIOD_COUNT]; /* in bytes */
    struct heaviest_line {
        uint32_t file, line;
        uint64_t amount;
    } lines[MEASURE_COUNT];
};

struct allocators {
    VECTOR(struct allocator) all;
    struct allocator total;
    bool has_estimates; /* in the rows */
    bool is_partial;    /* so that the totals are sums of rows, rather than counted */
    bool ran_on;        /* a process had not ended when it was last seen */
};

void allocators_init(struct allocators *allocators, const struct profile *profile,
                     const struct query *query);
void allocators_deinit(struct allocators *allocators);

typedef VECTOR(const struct allocator *) allocator_list;

/* Those that have any of a measure, largest first. */
allocator_list allocators_rank(const struct allocators *allocators, enum heap_measure measure);

/* "FILE:LINE" of where it has most of a measure; NULL if that is not known. */
const char *allocator_line(const struct allocator *allocator, const struct profile *profile,
                           enum heap_measure measure, struct arena *arena);

/* The first reading of a gauge of sizes that is within `slack` of the highest, as a share of that.
 * Of one process, or for 0 of any. All 0 if there is none. */
struct profile_reading gauge_summit(const struct profile *profile, const char *name,
                                    uint32_t process, double slack);
