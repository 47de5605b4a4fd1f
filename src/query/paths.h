/* Stacks as a query sees them: with inlined calls as frames or not, and with the system frames
 * that its call-stack mode leaves. Every report reads stacks through these. */
#pragma once

#include "query/query.h"

/* A place in a function. Above an inlined call, the line is that of the call. */
struct frame {
    uint32_t function, location;
    uint32_t file, line;
};

/* An innermost frame and its callers, which are an earlier path or 0. Equal paths may repeat. */
struct path {
    uint32_t parent, frame;
};

struct paths {
    VECTOR(struct frame) frames;
    VECTOR(struct path) paths;
    uint32_t *of_stack; /* never 0 for the stack of a sample */
};

void paths_init(struct paths *paths, const struct profile *profile, const struct query *query);
void paths_deinit(struct paths *paths);
DEFINE_AUTO_DEINIT(paths)

static inline uint32_t paths_innermost_frame(const struct paths *paths, uint32_t stack) {
    return paths->paths.items[paths->of_stack[stack]].frame;
}
