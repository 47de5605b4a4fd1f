#include "query/flame/flame.h"

#include "base/memory.h"

/* A strand as it goes on from a child of the box that is being opened. */
struct sequel {
    uint32_t box;
    struct flame_strand strand;
};

typedef VECTOR(struct sequel) sequel_vector;

/* Where the strand's leaves reach `call`. */
static uint32_t find_leaf(const struct leaf *leaves, struct flame_strand strand, uint32_t call) {
    while (strand.first < strand.end) {
        uint32_t middle = strand.first + (strand.end - strand.first) / 2;
        if (leaves[middle].call < call)
            strand.first = middle + 1;
        else
            strand.end = middle;
    }
    return strand.first;
}

static void add_sequels(const struct flame *flame, uint32_t box, struct flame_strand strand,
                        sequel_vector *out) {
    const struct grove *grove = &flame->forest->groves[strand.side];
    const struct call *calls = grove->trunk.calls;
    const struct leaf *leaves = grove->leaves.items;
    if (!flame->is_inverted) {
        strand.first += strand.first < strand.end && leaves[strand.first].call == strand.call;
        for (uint32_t callee = strand.call + 1; strand.first < strand.end;
             callee = calls[callee].end) {
            if (leaves[strand.first].call >= calls[callee].end)
                continue;
            uint32_t end = find_leaf(leaves, strand, calls[callee].end);
            vector_push(out, (struct sequel){box, {callee, strand.first, end, strand.side}});
            strand.first = end;
        }
    } else if (!strand.call) {
        for (uint32_t i = strand.first; i < strand.end; i++)
            vector_push(out, (struct sequel){box, {leaves[i].call, i, i + 1, strand.side}});
    } else if (calls[strand.call].parent) {
        strand.call = calls[strand.call].parent;
        vector_push(out, (struct sequel){box, strand});
    }
}

static void add_weight(const struct flame *flame, struct flame_strand strand, struct box *box) {
    const struct leaf *leaves = flame->forest->groves[strand.side].leaves.items;
    struct weight from = leaves[strand.first].before, to = leaves[strand.end].before;
    box->total[strand.side].amount += to.amount - from.amount;
    box->total[strand.side].samples += to.samples - from.samples;
}

static void add_threads(const struct leaf *leaves, struct flame_strand all, sequel_vector *out) {
    for (struct flame_strand run = all; run.first < all.end; run.first = run.end) {
        run.end = run.first + 1;
        while (run.end < all.end && leaves[run.end].thread == leaves[run.first].thread)
            run.end++;
        vector_push(out, (struct sequel){0, run});
    }
}

void flame_init(struct flame *flame, const struct forest *forest, bool is_inverted) {
    *flame = (struct flame){forest, is_inverted,
                            .box_of_label = NEW_ARRAY(uint32_t, forest->labels.count)};
    struct box root = {0};
    AUTO(vector) sequel_vector sequels = {0};
    for (enum side side = 0; side < forest->side_count; side++) {
        struct flame_strand all = {0, 0, forest->groves[side].leaves.count - 1, side};
        add_weight(flame, all, &root);
        if (forest->is_by_thread)
            add_threads(forest->groves[side].leaves.items, all, &sequels);
        else
            add_sequels(flame, 0, all, &sequels);
    }
    vector_each (sequel, &sequels)
        vector_push(&flame->strands, sequel->strand);
    root.count = sequels.count;
    vector_push(&flame->boxes, root);
}

void flame_deinit(struct flame *flame) {
    vector_deinit(&flame->boxes);
    vector_deinit(&flame->strands);
    free(flame->box_of_label);
}

static uint32_t child_with(struct flame *flame, uint32_t parent, uint32_t label) {
    uint32_t *child = &flame->box_of_label[label];
    if (!*child || flame->boxes.items[*child].parent != parent) {
        *child = flame->boxes.count;
        vector_push(&flame->boxes, (struct box){parent, label, .is_inlined = true});
    }
    return *child;
}

static void follow(struct flame *flame, uint32_t parent, struct flame_strand strand,
                   sequel_vector *sequels) {
    const struct forest *forest = flame->forest;
    const struct grove *grove = &forest->groves[strand.side];
    uint32_t id =
        child_with(flame, parent,
                   strand.call ? forest_call_label(forest, strand.side, strand.call)
                               : forest_thread_label(forest, strand.side,
                                                     grove->leaves.items[strand.first].thread));
    struct box *child = &flame->boxes.items[id];
    add_weight(flame, strand, child);
    child->is_inlined = child->is_inlined && strand.call &&
                        grove->paths.frames.items[grove->trunk.calls[strand.call].frame].is_inlined;
    size_t before = sequels->count;
    add_sequels(flame, id, strand, sequels);
    child->count += sequels->count - before;
}

const struct box *flame_open(struct flame *flame, uint32_t id) {
    const struct box closed = flame->boxes.items[id];
    if (closed.is_open)
        return &flame->boxes.items[id];
    uint32_t first_child = flame->boxes.count;
    AUTO(vector) sequel_vector sequels = {0};
    for (uint32_t i = 0; i < closed.count; i++)
        follow(flame, id, flame->strands.items[closed.first + i], &sequels);

    uint32_t end = closed.first;
    if (sequels.count > closed.count) { /* or they take the room of the strands that they follow */
        end = flame->strands.count;
        vector_resize(&flame->strands, end + sequels.count);
    }
    struct box *boxes = flame->boxes.items;
    for (uint32_t child = first_child; child < flame->boxes.count; child++)
        boxes[child].first = end += boxes[child].count;
    vector_each (sequel, &sequels)
        flame->strands.items[--boxes[sequel->box].first] = sequel->strand;
    boxes[id].first = first_child;
    boxes[id].count = flame->boxes.count - first_child;
    boxes[id].is_open = true;
    return &boxes[id];
}

uint64_t flame_self(struct flame *flame, uint32_t id, enum side side) {
    const struct box *box = flame_open(flame, id);
    uint64_t self = box->total[side].amount;
    for (uint32_t i = 0; i < box->count; i++)
        self -= flame->boxes.items[box->first + i].total[side].amount;
    return self;
}

static int compare_boxes(const void *left, const void *right, void *context) {
    const struct flame *flame = context;
    const struct label *labels = flame->forest->labels.items;
    const struct label *a = &labels[flame->boxes.items[*(const uint32_t *)left].label];
    const struct label *b = &labels[flame->boxes.items[*(const uint32_t *)right].label];
    return strcasecmp(a->name, b->name) ?: COMPARE(a->hash, b->hash);
}

static void list_children(struct flame *flame, uint32_t id, const uint64_t *floors,
                          id_vector *out) {
    const struct box *box = flame_open(flame, id);
    size_t first = out->count;
    for (uint32_t child = box->first; child < box->first + box->count; child++) {
        const struct weight *total = flame->boxes.items[child].total;
        if (total[SIDE_RESULT].amount > floors[SIDE_RESULT] ||
            total[SIDE_BASELINE].amount > floors[SIDE_BASELINE])
            vector_push(out, child);
    }
    if (out->count - first > 1)
        qsort_r(out->items + first, out->count - first, sizeof *out->items, compare_boxes, flame);
}

/* Returns whether they are few enough. */
static bool list_levels(struct flame *flame, uint32_t zoom, size_t resolution, id_vector *out) {
    uint64_t floors[SIDE_LIMIT];
    for (size_t side = 0; side < SIDE_LIMIT; side++)
        floors[side] = flame->boxes.items[zoom].total[side].amount / resolution;
    size_t first = out->count, next = first;
    list_children(flame, zoom, floors, out);
    for (size_t level = 1; level < FLAME_MAX_LEVELS && next < out->count; level++) {
        for (size_t end = out->count; next < end; next++)
            list_children(flame, out->items[next], floors, out);
        if (out->count - first > FLAME_MAX_BOXES)
            return false;
    }
    return true;
}

void flame_list_visible(struct flame *flame, uint32_t zoom, size_t resolution, id_vector *out) {
    for (size_t first = out->count; !list_levels(flame, zoom, resolution, out) && resolution > 1;
         resolution /= 2)
        out->count = first;
}

/* For each call, the innermost match among it and its callers, or 0. The caller frees the array. */
static uint32_t *find_nearest(const struct forest *forest, enum side side, const bool *matches) {
    const struct trunk *trunk = &forest->groves[side].trunk;
    uint32_t *nearest = NEW_ARRAY(uint32_t, trunk->call_count);
    trunk_each_used (call, trunk)
        nearest[call] = matches[forest_call_label(forest, side, call)]
                            ? call
                            : nearest[trunk->calls[call].parent];
    return nearest;
}

/* How much of a strand has a match in what is left of its way. */
static uint64_t weigh_matched(const struct flame *flame, struct flame_strand strand,
                              const uint32_t *nearest) {
    const struct leaf *leaves = flame->forest->groves[strand.side].leaves.items;
    uint64_t amount = 0;
    for (uint32_t i = strand.first; i < strand.end; i++)
        if (flame->is_inverted ? nearest[strand.call ?: leaves[i].call] > 0
                               : nearest[leaves[i].call] >= MAX(strand.call, 1))
            amount += leaves[i + 1].before.amount - leaves[i].before.amount;
    return amount;
}

uint64_t *flame_search(const struct flame *flame, enum side side, const char *text) {
    const struct forest *forest = flame->forest;
    AUTO(free) bool *matches = NEW_ARRAY(bool, forest->labels.count);
    vector_each (label, &forest->labels)
        matches[label - forest->labels.items] = label->is_function && strcasestr(label->name, text);
    AUTO(free) uint32_t *nearest = find_nearest(forest, side, matches);

    uint64_t *found = NEW_ARRAY(uint64_t, flame->boxes.count);
    for (size_t id = flame->boxes.count; id-- > 0;) {
        const struct box *box = &flame->boxes.items[id];
        for (uint32_t i = 0; !box->is_open && i < box->count; i++)
            if (flame->strands.items[box->first + i].side == side)
                found[id] += weigh_matched(flame, flame->strands.items[box->first + i], nearest);
        if (matches[box->label])
            found[id] = box->total[side].amount;
        if (id > 0)
            found[box->parent] += found[id];
    }
    return found;
}
