/* Makes the nodes of a breakdown. */
#include "base/memory.h"
#include "query/breakdown/breakdown.h"

#include <xxhash.h>

enum { KEPT_NODE_LIMIT = 1000000, KEPT_STRAND_LIMIT = 20000000, KEPT_ROOT_LIMIT = 64 };

static uint64_t key_below(uint64_t parent, const struct catalog *catalog, uint32_t thing) {
    uint64_t hash = XXH3_64bits_withSeed(&catalog->hashes.items[thing], sizeof hash, parent);
    return hash >> (64 - BREAKDOWN_KEY_BITS) ?: 1;
}

uint64_t breakdown_key_of(const struct catalog *catalog, uint32_t thing) {
    return key_below(0, catalog, thing);
}

static bool *find_called(const struct breakdown *breakdown, const struct catalog *catalog) {
    bool *is_called = NEW_ARRAY(bool, catalog->hashes.count);
    for (size_t side = 0; side < breakdown->side_count; side++) {
        const struct trunk *trunk = &breakdown->grounds[side].trunk;
        trunk_each_used (call, trunk)
            is_called[catalog_thing(catalog, side, trunk->calls[call].frame)] = true;
    }
    return is_called;
}

uint32_t breakdown_find_function(struct breakdown *breakdown, const char *text) {
    const struct catalog *catalog = breakdown->catalogs;
    breakdown->is_called = breakdown->is_called ?: find_called(breakdown, catalog);
    char *end;
    uint64_t key = strtoull(text, &end, 16);
    for (uint32_t thing = 1; !*end && thing < catalog->hashes.count; thing++)
        if (breakdown->is_called[thing] && breakdown_key_of(catalog, thing) == key)
            return thing;
    for (uint32_t thing = 1; thing < catalog->hashes.count; thing++)
        for (size_t i = 0; breakdown->is_called[thing] && i < catalog->groups->attribute_count; i++)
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
    if (dimension == DIMENSION_STACK)
        return catalog_thing(catalog, strand.side, ground->paths.paths.items[strand.next].frame);
    uint32_t kind = ground->fold.slices.items[strand.item].kind;
    return catalog_thing(catalog, strand.side, ground->fold.kinds.items[kind].ids[dimension]);
}

static uint32_t next_thing(const struct breakdown *breakdown, uint32_t depth,
                           struct strand strand) {
    if (breakdown->level_count > 0)
        return breakdown_thing_at(breakdown, strand, MIN(depth, breakdown->level_count));
    const struct call *call = &breakdown->grounds[strand.side].trunk.calls[strand.next];
    return strand.next ? catalog_thing(breakdown->catalogs, strand.side, call->frame) : 0;
}

/* The strands as they go on from the children of the node that is being opened. */
typedef VECTOR(struct sequel {
    uint32_t node;
    struct strand strand;
}) sequel_vector;

static void take_slice(struct breakdown *breakdown, uint32_t id, uint32_t depth,
                       struct strand strand, sequel_vector *out) {
    const struct row_tally *tally = tally_of(breakdown, strand);
    if (tally) {
        if (tally->depth == depth)
            breakdown->nodes.items[id].tally = tally - breakdown->tallies.items + 1;
        else
            vector_push(out, (struct sequel){id, strand});
        return;
    }
    const struct ground *ground = &breakdown->grounds[strand.side];
    uint64_t *amounts = breakdown_amounts(breakdown, id, strand.side, ASPECT_TOTAL);
    for (size_t i = 0; i < breakdown->metric_count; i++)
        amounts[i] += sums_of(&ground->fold.sums, strand.item)[i];
    if (depth + breakdown->names_innermost > breakdown->level_count)
        strand.next = ground->paths.paths.items[strand.next].parent;
    if (strand.next)
        vector_push(out, (struct sequel){id, strand});
}

/* Calls come in preorder, so one below the last that was counted is recursion, and is in the total
 * already. */
static void take_call(struct breakdown *breakdown, uint32_t id, struct strand strand,
                      sequel_vector *out) {
    struct node *node = &breakdown->nodes.items[id];
    const struct trunk *trunk = &breakdown->grounds[strand.side].trunk;
    const struct call *calls = trunk->calls;
    uint32_t call = strand.item, end = calls[call].end;
    trunk_add(trunk, call, call + 1, breakdown_amounts(breakdown, id, strand.side, ASPECT_SELF));
    if (call >= node->counted[strand.side]) {
        trunk_add(trunk, call, end, breakdown_amounts(breakdown, id, strand.side, ASPECT_TOTAL));
        node->counted[strand.side] = end;
    }
    if (node->growth == GROW_CALLERS && calls[strand.next].parent)
        vector_push(out, (struct sequel){id, {call, calls[strand.next].parent, strand.side}});
    for (call++; node->growth == GROW_CALLEES && (call = trunk_find_used(trunk, call, end)) < end;
         call = calls[call].end)
        vector_push(out, (struct sequel){id, {call, call, strand.side}});
}

static int compare_strands(const void *left, const void *right) {
    const struct strand *a = left, *b = right;
    return COMPARE(a->item, b->item);
}

static uint32_t child_with(struct breakdown *breakdown, uint32_t id, uint32_t first_child,
                           uint32_t thing) {
    uint32_t *child = &breakdown->children.items[thing];
    if (*child >= first_child)
        return *child;
    const struct node *parent = &breakdown->nodes.items[id];
    uint64_t key = key_below(parent->key, breakdown_catalog(breakdown, parent->depth + 1), thing);
    return *child = add_node(breakdown, (struct node){id, parent->depth + 1, thing,
                                                      .growth = parent->growth, .key = key});
}

/* They take the room of the strands that they follow, if that is enough. */
static void deal_out(struct breakdown *breakdown, const struct node *parent,
                     const sequel_vector *sequels) {
    uint32_t start = parent->first_strand;
    if (sequels->count > parent->strand_count) {
        start = breakdown->strands.count;
        vector_resize(&breakdown->strands, start + sequels->count);
    }
    AUTO(free) uint32_t *places = NEW_ARRAY(uint32_t, parent->child_count);
    vector_each (sequel, sequels)
        places[sequel->node - parent->first_child]++;
    for (uint32_t i = 0; i < parent->child_count; i++) {
        struct node *child = &breakdown->nodes.items[parent->first_child + i];
        child->strand_count = places[i];
        child->first_strand = places[i] = start;
        start += child->strand_count;
    }
    vector_each (sequel, sequels)
        breakdown->strands.items[places[sequel->node - parent->first_child]++] = sequel->strand;
}

void breakdown_open(struct breakdown *breakdown, uint32_t id) {
    struct node parent = breakdown->nodes.items[id];
    size_t count = parent.strand_count;
    if (count == 0)
        return;
    struct strand *strands = breakdown->strands.items + parent.first_strand;
    if (parent.growth == GROW_CALLEES)
        qsort(strands, count, sizeof *strands, compare_strands);
    const struct catalog *catalog = breakdown_catalog(breakdown, parent.depth + 1);
    if (parent.depth >= breakdown->level_count)
        breakdown_list_frames(breakdown);
    vector_resize(&breakdown->children, MAX(breakdown->children.count, catalog->hashes.count));
    parent.first_child = breakdown->nodes.count;
    AUTO(free) uint32_t *takers = NEW_ARRAY(uint32_t, count);
    for (size_t i = 0; i < count; i++) /* each in a loop of its own, so that cache misses overlap */
        takers[i] = next_thing(breakdown, parent.depth, strands[i]);
    for (size_t i = 0; i < count; i++)
        takers[i] = child_with(breakdown, id, parent.first_child, takers[i]);
    AUTO(vector) sequel_vector sequels = {0};
    vector_reserve(&sequels, count);
    for (size_t i = 0; i < count; i++)
        if (parent.growth == GROW_GROUPS)
            take_slice(breakdown, takers[i], parent.depth + 1, strands[i], &sequels);
        else
            take_call(breakdown, takers[i], strands[i], &sequels);
    parent.child_count = breakdown->nodes.count - parent.first_child;
    deal_out(breakdown, &parent, &sequels);
    parent.strand_count = 0;
    breakdown->nodes.items[id] = parent;
}

static void gather(struct breakdown *breakdown, enum side side, enum growth growth,
                   uint32_t focus) {
    const struct ground *ground = &breakdown->grounds[side];
    if (growth == GROW_GROUPS) {
        vector_reserve(&breakdown->strands, breakdown->strands.count + ground->fold.slices.count);
        for (uint32_t i = 0; i < ground->fold.slices.count; i++) {
            uint32_t stack = ground->fold.slices.items[i].stack;
            vector_push(&breakdown->strands,
                        (struct strand){i, ground->paths.of_stack[stack], side});
        }
        for (uint32_t i = 0; i < breakdown->tallies.count; i++)
            vector_push(&breakdown->strands, (struct strand){ground->fold.slices.count + i});
    } else if (growth == GROW_FUNCTIONS || focus) {
        trunk_each_used (call, &ground->trunk) {
            struct strand strand = {call, call, side};
            if (growth == GROW_FUNCTIONS || next_thing(breakdown, 0, strand) == focus)
                vector_push(&breakdown->strands, strand);
        }
    } else if (ground->fold.slices.count > 0) {
        vector_push(&breakdown->strands, (struct strand){0, 0, side});
    }
}

static void forget_nodes(struct breakdown *breakdown) {
    breakdown->nodes.count = breakdown->order.count = breakdown->sums.amounts.count = 0;
    breakdown->children.count = breakdown->strands.count = 0;
    map_deinit(&breakdown->roots);
}

uint32_t breakdown_root(struct breakdown *breakdown, enum growth growth, uint32_t focus) {
    uint64_t name = map_pair(growth, focus);
    if (map_get(&breakdown->roots, name))
        return map_get(&breakdown->roots, name) - 1;
    if (breakdown->nodes.count > KEPT_NODE_LIMIT || breakdown->strands.count > KEPT_STRAND_LIMIT ||
        breakdown->roots.count == KEPT_ROOT_LIMIT)
        forget_nodes(breakdown);
    struct node root = {breakdown->nodes.count, .growth = growth,
                        .first_strand = breakdown->strands.count};
    for (size_t side = 0; side < breakdown->side_count; side++)
        gather(breakdown, side, growth, focus);
    root.strand_count = breakdown->strands.count - root.first_strand;
    map_put(&breakdown->roots, name, root.parent + 1);
    return add_node(breakdown, root);
}
