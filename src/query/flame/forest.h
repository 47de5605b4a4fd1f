/* The call trees behind a flame graph: that of a result, and maybe that of its baseline. Frames
 * that a comparison takes for the same have one label. It borrows nothing from the profiles. */
#pragma once

#include "query/breakdown/catalog.h"
#include "query/stack/kind.h"

/* A function or a thread. Label 0 is the root's. Texts are "" where they are not known. */
struct label {
    const char *name, *full_name, *module, *file;
    uint64_t hash; /* the same under every filter */
    uint32_t line;
    enum code_kind kind;
    bool is_function;
    bool has_namesake;
};

struct weight {
    uint64_t amount;
    uint64_t samples; /* counted only beside a baseline, to judge the noise by */
};

static inline void weight_add(struct weight *sum, struct weight more) {
    sum->amount += more.amount;
    sum->samples += more.samples;
}

/* Call 0 is no call. A side's root has no parent; any other parent is an earlier call. Siblings may
 * have the same label. */
struct flame_call {
    uint32_t parent, first_child, next_sibling;
    uint32_t label;
    uint32_t thread; /* a label; 0 unless the tree is split by thread */
    uint8_t side;
    bool is_inlined;
    struct weight self, total;
};

struct forest {
    VECTOR(struct label) labels;
    VECTOR(struct flame_call) calls;
    uint32_t roots[SIDE_LIMIT];
    size_t side_count;
    bool is_by_thread;
    struct arena texts;
};

/* Weighs by the query's first metric. `baseline` may be NULL. */
void forest_init(struct forest *forest, const struct profile *result,
                 const struct profile *baseline, const struct query *query, bool is_by_thread);
void forest_deinit(struct forest *forest);
