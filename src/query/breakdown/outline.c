#include "query/breakdown/outline.h"

#include "base/memory.h"

#include <ctype.h>
#include <xxhash.h>

void outline_deinit(struct outline *outline) {
    map_deinit(&outline->open_keys);
    map_deinit(&outline->kept);
    vector_deinit(&outline->lines);
}

static const struct node *node_at(const struct outline *outline, uint32_t id) {
    return &outline->breakdown->nodes.items[id];
}

/* Numbers in texts go by their value. strverscmp is slow, so it gets only what follows the common
 * start. */
static int compare_texts(const char *a, const char *b) {
    size_t same = 0;
    while (a[same] && a[same] == b[same])
        same++;
    while (same > 0 && isdigit((unsigned char)a[same - 1]))
        same--;
    return strverscmp(a + same, b + same);
}

static int compare_values(struct value a, struct value b) {
    if (a.unit != b.unit)
        return COMPARE(a.unit, b.unit);
    if (unit_is_text(a.unit))
        return a.text == b.text ? 0 : compare_texts(a.text, b.text);
    return a.unit >= UNIT_PERCENT ? COMPARE(a.real, b.real) : COMPARE(a.integer, b.integer);
}

static int compare_names(const struct outline *outline, uint32_t a, uint32_t b) {
    const struct catalog *catalog =
        breakdown_catalog(outline->breakdown, node_at(outline, a)->depth);
    const struct value *left = catalog_cells(catalog, node_at(outline, a)->thing),
                       *right = catalog_cells(catalog, node_at(outline, b)->thing);
    int order = 0;
    for (size_t i = 0; !order && i < catalog->groups->attribute_count; i++)
        order = compare_values(left[i], right[i]);
    return order;
}

struct sibling {
    struct value cell;
    uint64_t weight;
    uint32_t node;
};

static bool is_empty(struct value value) { return value.unit <= UNIT_UNKNOWN; }

static int compare_siblings(const void *left, const void *right, void *context) {
    const struct outline *outline = context;
    const struct sibling *a = left, *b = right;
    int order = 0;
    if (is_empty(a->cell) != is_empty(b->cell))
        return is_empty(a->cell) ? 1 : -1;
    if (!is_empty(a->cell))
        order = compare_values(a->cell, b->cell);
    if (!order && outline->sort && outline->sort->kind == CELL_NAME)
        order = compare_names(outline, a->node, b->node);
    return (outline->is_ascending ? order : -order)
               ?: COMPARE(b->weight, a->weight)
               ?: sums_compare(&outline->breakdown->sums, a->node, b->node)
               ?: compare_names(outline, a->node, b->node);
}

static uint32_t order_id_of(const struct outline *outline) {
    const char *title = outline->sort ? outline->sort->title : "";
    return XXH3_64bits_withSeed(title, strlen(title),
                                2 * outline->interest + outline->is_ascending) |
           1;
}

static void sort_children(struct outline *outline, uint32_t id) {
    struct breakdown *breakdown = outline->breakdown;
    breakdown_open(breakdown, id);
    struct node *node = &breakdown->nodes.items[id];
    if (node->order_id == order_id_of(outline))
        return;
    node->order_id = order_id_of(outline);
    AUTO(free) struct sibling *siblings = NEW_ARRAY(struct sibling, node->child_count);
    for (uint32_t i = 0, child = node->first_child; i < node->child_count; i++, child++)
        siblings[i] = (struct sibling){
            outline->sort ? breakdown_cell(breakdown, child, outline->sort) : (struct value){0},
            breakdown_weight(breakdown, child, outline->interest), child};
    qsort_r(siblings, node->child_count, sizeof *siblings, compare_siblings, outline);
    for (uint32_t i = 0; i < node->child_count; i++)
        breakdown->order.items[node->first_child + i] = siblings[i].node;
}

/* 0 if there is none. */
static uint32_t heaviest_child(struct outline *outline, uint32_t id, struct search *search) {
    const struct breakdown *breakdown = outline->breakdown;
    breakdown_open(outline->breakdown, id);
    const struct node *node = node_at(outline, id);
    uint32_t best = 0;
    for (uint32_t child = node->first_child; child < node->first_child + node->child_count; child++)
        if ((!search || search_leads(search, child)) &&
            (!best || breakdown_weight(breakdown, child, outline->interest) >
                          breakdown_weight(breakdown, best, outline->interest)))
            best = child;
    return best;
}

uint32_t outline_open_hot_path(struct outline *outline, uint32_t node, double share) {
    struct search *search = node == outline->root ? outline->search : NULL;
    double peak = 0;
    for (size_t step = 0; step < OUTLINE_PATH_LIMIT && !(search && search_matches(search, node));
         step++) {
        uint32_t child = heaviest_child(outline, node, search);
        if (!child)
            break;
        map_put(&outline->open_keys, node_at(outline, node)->key, true);
        double weight = breakdown_weight(outline->breakdown, child, outline->interest);
        peak = MAX(peak, weight);
        if (!search && weight < share * peak)
            break;
        node = child;
    }
    return node;
}

/* A heap, with the largest first. */
typedef VECTOR(struct candidate {
    double share;
    uint32_t node;
}) candidates;

static void push_candidate(candidates *heap, struct candidate added) {
    size_t place = heap->count;
    vector_push(heap, added);
    for (; place > 0 && heap->items[(place - 1) / 2].share < added.share; place = (place - 1) / 2)
        heap->items[place] = heap->items[(place - 1) / 2];
    heap->items[place] = added;
}

static uint32_t pop_candidate(candidates *heap) {
    struct candidate top = heap->items[0], last = heap->items[--heap->count];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < heap->count; place = child) {
        child += child + 1 < heap->count && heap->items[child + 1].share > heap->items[child].share;
        if (heap->items[child].share <= last.share)
            break;
        heap->items[place] = heap->items[child];
    }
    heap->items[place] = last;
    return top.node;
}

/* Or the long chains of the first few rows' callers would leave no room for other rows. */
static double share_of(const struct breakdown *breakdown, uint32_t id) {
    double share = 0;
    for (size_t side = 0; side < breakdown->side_count; side++)
        for (size_t i = 0; i < breakdown->first_input; i++)
            if (i == 0 || !metric_is_part(breakdown->metrics[side][i]))
                share = MAX(share, (double)breakdown_amounts(breakdown, id, side, ASPECT_TOTAL)[i] /
                                       MAX(breakdown->grounds[side].fold.totals[i], 1));
    const struct node *node = &breakdown->nodes.items[id];
    return node->growth == GROW_GROUPS ? share / node->depth : share;
}

void outline_keep_largest(struct outline *outline, size_t count) {
    AUTO(vector) candidates heap = {0};
    push_candidate(&heap, (struct candidate){1, outline->root});
    while (heap.count > 0 && outline->kept.count <= count) {
        uint32_t id = pop_candidate(&heap);
        breakdown_open(outline->breakdown, id);
        const struct node *node = node_at(outline, id);
        map_put(&outline->kept, id, true);
        map_put(&outline->open_keys, node->key, true);
        for (uint32_t i = 0, child = node->first_child; i < node->child_count; i++, child++)
            push_candidate(&heap, (struct candidate){share_of(outline->breakdown, child), child});
    }
}

void outline_lay_out(struct outline *outline) {
    struct visit {
        uint32_t node, line, done_count;
        bool shows_all; /* whatever the search */
    };
    AUTO(vector) VECTOR(struct visit) visits = {0};
    outline->lines.count = 0;
    sort_children(outline, outline->root);
    vector_push(&visits, (struct visit){outline->root, .shows_all = !outline->search});
    while (visits.count > 0) {
        struct visit *visit = vector_last(&visits);
        const struct node *parent = node_at(outline, visit->node);
        if (visit->done_count == parent->child_count) {
            visits.count--;
            continue;
        }
        uint32_t id = outline->breakdown->order.items[parent->first_child + visit->done_count++];
        if ((!visit->shows_all && !search_leads(outline->search, id)) ||
            (outline->kept.count > 0 && !map_get(&outline->kept, id)))
            continue;
        vector_push(&outline->lines, (struct line){id, visit->line});
        if (!map_get(&outline->open_keys, node_at(outline, id)->key))
            continue;
        bool shows_all = visit->shows_all || search_matches(outline->search, id);
        sort_children(outline, id);
        vector_push(&visits, (struct visit){id, outline->lines.count, 0, shows_all});
    }
}
