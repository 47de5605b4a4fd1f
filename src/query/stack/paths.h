/* Stacks as a query sees them: with inlined calls as frames or not, and with the system frames
 * that its call-stack mode leaves. Every report reads stacks through these. */
#pragma once

#include "query/query.h"

/* A place in a function. Above an inlined call, the line is that of the call. */
struct frame {
    uint32_t function, location;
    uint32_t file, line;
    uint32_t loop; /* that it is, or lies in, if the query shows loops */
    bool is_inlined;
};

/* An innermost frame and its callers, which are an earlier path or 0. Equal paths may repeat. */
struct path {
    uint32_t parent, frame;
};

struct paths {
    VECTOR(struct frame) frames;
    VECTOR(struct path) paths;
    uint32_t *of_stack; /* never 0 for the stack of a sample */
    uint32_t
        first_counted; /* from this frame on, there is one for each of the profile's `counted` */
    enum call_stack_mode mode;
    struct paths_commons {
        size_t holder_count;
        struct memo memo;
    } * commons;
};

/* Paths depend on no filter and never change. The profile keeps those of the last few modes, and
 * all who ask for them share the arrays. */
void paths_init(struct paths *paths, const struct profile *profile, const struct query *query);
void paths_deinit(struct paths *paths);
DEFINE_AUTO_DEINIT(paths)

/* Keeps something that depends on the paths alone, for as long as they last. */
void paths_keep(const struct paths *paths, const char *key, void *value,
                void (*release)(void *value));
void *paths_recall(const struct paths *paths, const char *key); /* NULL if it is not kept */

struct frame_choice {
    bool shows_inlines;
    enum loop_mode loop_mode;
    bool has_loop_column; /* so a loop's frame keeps the function that the loop is in */
};

/* For paths_init: appends the frames of a location, outermost first. There may be none. */
void paths_add_frames(struct paths *paths, const struct profile *profile, uint32_t location,
                      struct frame_choice choice);

static inline uint32_t paths_innermost_frame(const struct paths *paths, uint32_t stack) {
    return paths->paths.items[paths->of_stack[stack]].frame;
}

/* The frame to name for what a stack, which is not 0, did to a sync object: the innermost of the
 * user's own functions, unless there is none or the mode shows all. */
const struct frame *paths_blamed_frame(const struct paths *paths, const struct profile *profile,
                                       uint32_t stack);
