/* The paths that lead to samples, as one tree in preorder. All that lies below a call is one run of
 * numbers, so its total is a subtraction. Equal paths are not merged. */
#pragma once

#include "query/fold.h"
#include "query/stack/paths.h"

/* Call 0 stands for everything, and has no frame. */
struct call {
    uint32_t parent, frame;
    uint32_t end; /* the first call that is not below it */
};

struct trunk {
    VECTOR(struct call) calls;
    struct sums before; /* by call, and one more: the own amounts of all earlier calls */
    uint32_t *of_path;  /* its call, if it leads to samples */
};

void trunk_init(struct trunk *trunk, const struct paths *paths, const struct fold *fold);
void trunk_deinit(struct trunk *trunk);

/* Adds the own amounts of the calls from `first` up to `end`. */
static inline void trunk_add(const struct trunk *trunk, uint32_t first, uint32_t end,
                             uint64_t *amounts) {
    for (size_t i = 0; i < trunk->before.width; i++)
        amounts[i] += sums_of(&trunk->before, end)[i] - sums_of(&trunk->before, first)[i];
}
