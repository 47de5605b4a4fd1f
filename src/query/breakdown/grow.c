/* Makes the nodes of a breakdown. */
#include "base/memory.h"
#include "query/breakdown/breakdown.h"

#include <xxhash.h>

enum { KEPT_NODE_LIMIT = 1000000, KEPT_ROOT_LIMIT = 64 };

static uint64_t key_below(uint64_t parent, const struct catalog *catalog, uint32_t thing) {
    uint64_t hash = XXH3_64bits_withSeed(&catalog->hashes.items[thing], sizeof hash, parent);
    return hash >> (64 - BREAKDOWN_KEY_BITS) ?: 1;
}

uint64_t breakdown_key_of(const struct catalog *catalog, uint32_t thing) {
    return key_below(0, catalog, thing);
}

uint32_t breakdown_find_function(const struct breakdown *breakdown, const char *text) {
    const struct catalog *catalog = &breakdown->catalogs[breakdown->level_count];
    char *end;
    uint64_t key = strtoull(text, &end, 16);
    for (uint32_t thing = 1; !*end && thing < catalog->hashes.count; thing++)
        if (breakdown_key_of(catalog, thing) == key)
            return thing;
    for (uint32_t thing = 1; thing < catalog->hashes.count; thing++)
        for (size_t i = 0; i < catalog->groups->attribute_count; i++)
            if (catalog_cells(catalog, thing)[i].unit == UNIT_SYMBOL &&
                strcmp(catalog_cells(catalog, thing)[i].text, text) == 0)
                return thing;
    return 0;
}

static uint32_t add_node(struct breakdown *breakdown, struct node node) {
    vector_push(&breakdown->order, breakdown->nodes.count);
    vector_push(&breakdown->nodes, node);
    vector_resize(&breakdown->sums.amounts, breakdown->nodes.count * breakdown->sums.width);
    return breakdown->nodes.count - 1;
}

/* Tallies are numbered after the slices. */
static const struct row_tally *tally_of(const struct breakdown *breakdown, struct strand strand) {
    size_t slice_count = breakdown->grounds[strand.side].fold.slices.count;
    return strand.item < slice_count ? NULL : &breakdown->tallies.items[strand.item - slice_count];
}

uint32_t breakdown_thing_at(const struct breakdown *breakdown, struct strand strand, size_t level) {
    const struct row_tally *tally = tally_of(breakdown, strand);
    if (tally)
        return tally->things[level];
    const struct ground *ground = &breakdown->grounds[strand.side];
    const struct catalog *catalog = &breakdown->catalogs[level];
    enum dimension dimension = catalog->dimension;
    return catalog_thing(catalog, strand.side,
                         dimension == DIMENSION_STACK
                             ? ground->paths.paths.items[strand.next].frame
                             : fold_ids(&ground->fold, strand.item)[dimension]);
}

static uint32_t next_thing(const struct breakdown *breakdown, uint32_t depth,
                           struct strand strand) {
    if (breakdown->level_count > 0)
        return breakdown_thing_at(breakdown, strand, MIN(depth, breakdown->level_count));
    const struct call *call = &breakdown->grounds[strand.side].trunk.calls.items[strand.next];
    return strand.next ? catalog_thing(breakdown->catalogs, strand.side, call->frame) : 0;
}

static void take_slice(struct breakdown *breakdown, uint32_t id, struct strand strand) {
    struct node *node = &breakdown->nodes.items[id];
    const struct row_tally *tally = tally_of(breakdown, strand);
    if (tally) {
        if (tally->depth == node->depth)
            node->tally = tally - breakdown->tallies.items + 1;
        else
            vector_push(&node->strands, strand);
        return;
    }
    const struct ground *ground = &breakdown->grounds[strand.side];
    uint64_t *amounts = breakdown_amounts(breakdown, id, strand.side, ASPECT_TOTAL);
    for (size_t i = 0; i < breakdown->metric_count; i++)
        amounts[i] += sums_of(&ground->fold.sums, strand.item)[i];
    if (node->depth + breakdown->names_innermost > breakdown->level_count)
        strand.next = ground->paths.paths.items[strand.next].parent;
    if (strand.next)
        vector_push(&node->strands, strand);
}

/* Calls come in preorder, so one below the last that was counted is recursion, and is in the total
 * already. */
static void take_call(struct breakdown *breakdown, uint32_t id, struct strand strand) {
    struct node *node = &breakdown->nodes.items[id];
    const struct trunk *trunk = &breakdown->grounds[strand.side].trunk;
    const struct call *calls = trunk->calls.items;
    uint32_t call = strand.item, end = calls[call].end;
    trunk_add(trunk, call, call + 1, breakdown_amounts(breakdown, id, strand.side, ASPECT_SELF));
    if (call >= node->counted[strand.side]) {
        trunk_add(trunk, call, end, breakdown_amounts(breakdown, id, strand.side, ASPECT_TOTAL));
        node->counted[strand.side] = end;
    }
    if (node->growth == GROW_CALLERS && calls[strand.next].parent)
        vector_push(&node->strands, (struct strand){call, calls[strand.next].parent, strand.side});
    for (call++; node->growth == GROW_CALLEES && call < end; call = calls[call].end)
        vector_push(&node->strands, (struct strand){call, call, strand.side});
}

static int compare_strands(const void *left, const void *right) {
    const struct strand *a = left, *b = right;
    return COMPARE(a->item, b->item);
}

void breakdown_open(struct breakdown *breakdown, uint32_t id) {
    struct node parent = breakdown->nodes.items[id];
    if (parent.strands.count == 0)
        return;
    if (parent.growth == GROW_CALLEES)
        vector_sort(&parent.strands, compare_strands);
    const struct catalog *catalog = breakdown_catalog(breakdown, parent.depth + 1);
    if (parent.depth >= breakdown->level_count)
        breakdown_list_frames(breakdown);
    vector_resize(&breakdown->children, MAX(breakdown->children.count, catalog->hashes.count));
    parent.first_child = breakdown->nodes.count;
    vector_each (strand, &parent.strands) {
        uint32_t thing = next_thing(breakdown, parent.depth, *strand);
        uint32_t child = breakdown->children.items[thing];
        if (child < parent.first_child) {
            child = add_node(breakdown,
                             (struct node){id, parent.depth + 1, thing, .growth = parent.growth,
                                           .key = key_below(parent.key, catalog, thing)});
            breakdown->children.items[thing] = child;
        }
        (parent.growth == GROW_GROUPS ? take_slice : take_call)(breakdown, child, *strand);
    }
    parent.child_count = breakdown->nodes.count - parent.first_child;
    vector_deinit(&parent.strands);
    breakdown->nodes.items[id] = parent;
}

static void gather(const struct breakdown *breakdown, enum side side, uint32_t focus,
                   struct node *root) {
    const struct ground *ground = &breakdown->grounds[side];
    if (root->growth == GROW_GROUPS) {
        for (uint32_t i = 0; i < ground->fold.slices.count; i++) {
            uint32_t stack = ground->fold.slices.items[i].stack;
            vector_push(&root->strands, (struct strand){i, ground->paths.of_stack[stack], side});
        }
        for (uint32_t i = 0; i < breakdown->tallies.count; i++)
            vector_push(&root->strands, (struct strand){ground->fold.slices.count + i});
        return;
    }
    for (uint32_t call = 0; ground->fold.slices.count > 0 && call < ground->trunk.calls.count;
         call++) {
        struct strand strand = {call, call, side};
        if (root->growth == GROW_FUNCTIONS ? call > 0 : next_thing(breakdown, 0, strand) == focus)
            vector_push(&root->strands, strand);
    }
}

static void forget_nodes(struct breakdown *breakdown) {
    vector_each (node, &breakdown->nodes)
        vector_deinit(&node->strands);
    breakdown->nodes.count = breakdown->order.count = breakdown->sums.amounts.count = 0;
    breakdown->children.count = 0;
    map_deinit(&breakdown->roots);
    breakdown->roots = (struct map){0};
}

uint32_t breakdown_root(struct breakdown *breakdown, enum growth growth, uint32_t focus) {
    uint64_t name = map_pair(growth, focus);
    if (map_get(&breakdown->roots, name))
        return map_get(&breakdown->roots, name) - 1;
    if (breakdown->nodes.count > KEPT_NODE_LIMIT || breakdown->roots.count == KEPT_ROOT_LIMIT)
        forget_nodes(breakdown);
    struct node root = {breakdown->nodes.count, .growth = growth};
    for (size_t side = 0; side < breakdown->side_count; side++)
        gather(breakdown, side, focus, &root);
    map_put(&breakdown->roots, name, root.parent + 1);
    return add_node(breakdown, root);
}
