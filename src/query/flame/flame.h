/* A flame graph of a forest. A box's children are made only when they are asked for: whole, an
 * inverted graph would have a box for nearly every frame of every stack. */
#pragma once

#include "query/flame/forest.h"

/* Box 0 is the root. Children lie together, after their parent and in no order. */
struct box {
    uint32_t parent, label;
    /* Of its children once it is open, and till then of the strands that they will be made from. */
    uint32_t first, count;
    bool is_open, is_inlined;
    struct weight total[SIDE_LIMIT];
};

/* Leaves of one side, and the call that names their next box; call 0 stands for their thread. */
struct flame_strand {
    uint32_t call, first, end;
    enum side side;
};

struct flame {
    const struct forest *forest;
    bool is_inverted; /* so the root's children are the innermost frames, and theirs the callers */
    VECTOR(struct box) boxes;
    VECTOR(struct flame_strand) strands;
    uint32_t *box_of_label; /* scratch space */
};

void flame_init(struct flame *flame, const struct forest *forest, bool is_inverted);
void flame_deinit(struct flame *flame);

/* The box with its children made; valid until the next one is opened. */
const struct box *flame_open(struct flame *flame, uint32_t id);

/* What of a box's amount is in none of its children. Opens it. */
uint64_t flame_self(struct flame *flame, uint32_t id, enum side side);

/* Appends the boxes beyond `zoom` that have a `resolution`th of it on either side, level by level,
 * with siblings in alphabetical order. Where they are too many, only wider or nearer ones. */
enum { FLAME_MAX_BOXES = 50000, FLAME_MAX_LEVELS = 2000 };
void flame_list_visible(struct flame *flame, uint32_t zoom, size_t resolution, id_vector *out);

/* For each box that there is now: how much of it passes, there or beyond,
 * through a function with the text in its name, in any case. The caller frees the array. */
uint64_t *flame_search(const struct flame *flame, enum side side, const char *text);
