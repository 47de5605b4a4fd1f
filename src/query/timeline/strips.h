/* Intervals as a timeline stacks them: a strip for each kind and owner, in levels that nest. */
#pragma once

#include "profile/profile.h"
#include "query/timeline/bins.h"

enum { STRIP_LEVEL_LIMIT = 12 };

struct strip {
    enum topic_kind kind;
    uint32_t thread, process; /* as in an interval */
    uint32_t domain;          /* a name, for frames alone */
    uint32_t gpu_queue;       /* whose kernels and transfers are one strip, of the first kind */
    size_t level_count;
    id_vector levels[STRIP_LEVEL_LIMIT]; /* intervals in order, of which none overlap */
    size_t hidden_count;                 /* of those that found no level */
    uint64_t slow_ns;                    /* a longer frame stands out; 0 for other kinds */
};

struct strips {
    VECTOR(struct strip) list;
};

void strips_init(struct strips *strips, const struct profile *profile);
void strips_deinit(struct strips *strips);

/* One interval, or several in a row that are too short to tell apart. */
struct bar {
    struct time_range range;
    uint32_t longest; /* an interval */
    uint32_t count;
    uint64_t busy_ns; /* the sum of their lengths */
    bool is_kept;     /* any of them */
};

typedef VECTOR(struct bar) bar_vector;

/* Appends those that reach into the bins. `is_kept` is by interval. */
void strip_find_bars(const struct strip *strip, size_t level, const struct profile *profile,
                     const bool *is_kept, struct bins bins, bar_vector *out);
