/* The call trees behind a flame graph: that of a result, and maybe that of its baseline. Frames
 * that a comparison takes for the same have one label. It borrows nothing from the profiles. */
#pragma once

#include "query/query.h"
#include "query/stack/kind.h"

enum flame_side { SIDE_RESULT, SIDE_BASELINE, SIDE_COUNT };

/* A function or a thread. Label 0 is the root's. Texts are "" where they are not known. */
struct label {
    const char *name, *full_name, *module, *file;
    uint32_t line;
    enum code_kind kind;
    bool is_function;
    bool has_namesake;
};

struct weight {
    uint64_t amount;
    uint64_t samples; /* counted only beside a baseline, to judge the noise by */
};

/* Call 0 is no call. A side's root has no parent; any other parent is an earlier call. */
struct call {
    uint32_t parent, first_child, next_sibling;
    uint32_t label;
    uint32_t thread; /* a label; 0 unless the tree is split by thread */
    uint8_t side;
    bool is_inlined;
    struct weight self, total;
};

struct forest {
    VECTOR(struct label) labels;
    VECTOR(struct call) calls;
    uint32_t roots[SIDE_COUNT];
    size_t side_count;
    struct arena texts;
};

/* Weighs by the query's first metric. `baseline` may be NULL. */
struct error *forest_init(struct forest *forest, const struct profile *result,
                          const struct profile *baseline, const struct query *query,
                          bool is_by_thread) MUST_USE;
void forest_deinit(struct forest *forest);
