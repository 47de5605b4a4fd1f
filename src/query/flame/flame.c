#include "query/flame/flame.h"

#include "base/memory.h"

void flame_init(struct flame *flame, const struct forest *forest, bool is_inverted) {
    *flame = (struct flame){forest, is_inverted,
                            .box_of_label = NEW_ARRAY(uint32_t, forest->labels.count)};
    const struct flame_call *calls = forest->calls.items;
    for (uint32_t id = 1; id < forest->calls.count; id++)
        if (calls[id].parent &&
            (is_inverted ? calls[id].self.amount > 0 : !calls[calls[id].parent].parent))
            vector_push(&flame->strands, (struct flame_strand){id, id});
    struct box root = {.count = flame->strands.count};
    for (size_t side = 0; side < forest->side_count; side++)
        root.total[side] = calls[forest->roots[side]].total;
    vector_push(&flame->boxes, root);
}

void flame_deinit(struct flame *flame) {
    vector_deinit(&flame->boxes);
    vector_deinit(&flame->strands);
    free(flame->box_of_label);
}

/* A strand as it goes on from a child of the box that is being opened. */
struct sequel {
    uint32_t box;
    struct flame_strand strand;
};

typedef VECTOR(struct sequel) sequel_vector;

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
    const struct flame_call *calls = flame->forest->calls.items, *call = &calls[strand.call];
    /* Threads stay at the root when their stacks are turned over. */
    bool is_thread = parent == 0 && call->thread;
    uint32_t id = child_with(flame, parent, is_thread ? call->thread : call->label);
    struct box *child = &flame->boxes.items[id];
    struct weight weight = flame->is_inverted ? calls[strand.leaf].self : call->total;
    weight_add(&child->total[call->side], weight);
    child->is_inlined &= call->is_inlined && !is_thread;

    size_t before = sequels->count;
    if (!flame->is_inverted)
        for (uint32_t callee = call->first_child; callee; callee = calls[callee].next_sibling)
            vector_push(sequels, (struct sequel){id, {callee}});
    else if (is_thread)
        vector_push(sequels, (struct sequel){id, strand});
    else if (calls[call->parent].label != call->thread) /* which is the root's 0 without threads */
        vector_push(sequels, (struct sequel){id, {call->parent, strand.leaf}});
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
    return strcasecmp(a->name, b->name)       ?: strcmp(a->name, b->name)
           ?: strcmp(a->full_name, b->full_name) ?: strcmp(a->module, b->module)
           ?: strcmp(a->file, b->file)           ?: COMPARE(a, b);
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

/* For each call, how much of its total has a match there or beyond. If inverted, beyond means
 * among the callers, and any amount but 0 stands for all. */
static uint64_t *search_calls(const struct flame *flame, const bool *matches) {
    const struct flame_call *calls = flame->forest->calls.items;
    size_t count = flame->forest->calls.count;
    uint64_t *found = NEW_ARRAY(uint64_t, count);
    for (size_t id = 1; flame->is_inverted && id < count; id++)
        found[id] = matches[calls[id].label] || found[calls[id].parent];
    for (size_t id = count; !flame->is_inverted && --id > 0;) {
        if (matches[calls[id].label])
            found[id] = calls[id].total.amount;
        found[calls[id].parent] += found[id];
    }
    return found;
}

uint64_t *flame_search(const struct flame *flame, const char *text) {
    const struct forest *forest = flame->forest;
    AUTO(free) bool *matches = NEW_ARRAY(bool, forest->labels.count);
    vector_each (label, &forest->labels)
        matches[label - forest->labels.items] = label->is_function && strcasestr(label->name, text);
    AUTO(free) uint64_t *of_call = search_calls(flame, matches);

    uint64_t *found = NEW_ARRAY(uint64_t, flame->boxes.count * SIDE_LIMIT);
    for (size_t id = flame->boxes.count; id-- > 0;) {
        const struct box *box = &flame->boxes.items[id];
        uint64_t *own = &found[id * SIDE_LIMIT];
        for (uint32_t i = 0; !box->is_open && i < box->count; i++) {
            struct flame_strand strand = flame->strands.items[box->first + i];
            if (of_call[strand.call])
                own[forest->calls.items[strand.call].side] +=
                    flame->is_inverted ? forest->calls.items[strand.leaf].self.amount
                                       : of_call[strand.call];
        }
        for (size_t side = 0; side < SIDE_LIMIT; side++) {
            if (matches[box->label])
                own[side] = box->total[side].amount;
            if (id > 0)
                found[(size_t)box->parent * SIDE_LIMIT + side] += own[side];
        }
    }
    return found;
}
