/* The call trees behind a flame graph: that of a result, and maybe that of its baseline. Frames
 * that a comparison takes for the same have one label. It borrows nothing of the baseline's. */
#pragma once

#include "query/breakdown/catalog.h"
#include "query/breakdown/trunk.h"

/* A function or a thread. Label 0 is the root's. */
struct label {
    const char *name;
    uint64_t hash;     /* the same under every filter */
    uint32_t function; /* in the profile of `side` */
    enum side side;
    bool is_function;
    bool is_unique; /* so its name is enough to tell it */
};

struct weight {
    uint64_t amount;
    uint64_t samples; /* counted only beside a baseline, to judge the noise by */
};

/* The samples that end at a call, of one thread if the forest tells those apart. */
struct leaf {
    uint32_t call, thread;
    struct weight before; /* of all earlier leaves */
};

typedef VECTOR(struct leaf) leaf_vector;

/* Leaves are in order of thread and then of call, so those of a thread below a call are one run. A
 * last one stands for the end. */
struct grove {
    struct paths paths;
    struct trunk trunk;
    leaf_vector leaves;
};

struct forest {
    struct grove groves[SIDE_LIMIT];
    size_t side_count;
    bool is_by_thread;
    struct catalog functions, threads;
    VECTOR(struct label) labels; /* of the functions' things, and then of the threads' */
};

/* Weighs by the query's first metric. `baseline` may be NULL. */
void forest_init(struct forest *forest, const struct profile *result,
                 const struct profile *baseline, const struct query *asked, bool is_by_thread);
void forest_deinit(struct forest *forest);

static inline uint32_t forest_call_label(const struct forest *forest, enum side side,
                                         uint32_t call) {
    uint32_t frame = forest->groves[side].trunk.calls[call].frame;
    return catalog_thing(&forest->functions, side, frame);
}

uint32_t forest_thread_label(const struct forest *forest, enum side side, uint32_t thread);
