#include "query/breakdown/search.h"

#include "base/memory.h"

static size_t searched_levels(const struct breakdown *breakdown) {
    return MAX(breakdown->level_count, 1);
}

void search_init(struct search *search, const struct breakdown *breakdown, const char *text) {
    *search = (struct search){breakdown};
    AUTO(buffer) struct buffer name = {0};
    for (size_t level = 0; level < searched_levels(breakdown); level++) {
        const struct catalog *catalog = &breakdown->catalogs[level];
        search->matches[level] = NEW_ARRAY(bool, catalog->hashes.count);
        for (uint32_t thing = 1; thing < catalog->hashes.count; thing++)
            search->matches[level][thing] = strcasestr(catalog_name(catalog, thing, &name), text);
    }
    for (size_t side = 0; breakdown->level_count == 0 && side < breakdown->side_count; side++) {
        const struct trunk *trunk = &breakdown->grounds[side].trunk;
        uint32_t *before = search->before[side] = NEW_ARRAY(uint32_t, trunk->call_count + 1);
        trunk_each_used (call, trunk)
            before[call + 1] = search->matches[0][catalog_thing(breakdown->catalogs, side,
                                                                trunk->calls[call].frame)];
        for (size_t call = 1; call <= trunk->call_count; call++)
            before[call] += before[call - 1];
    }
}

void search_deinit(struct search *search) {
    for (size_t level = 0; level < COUNT_OF(search->matches); level++)
        free(search->matches[level]);
    for (size_t side = 0; side < SIDE_LIMIT; side++)
        free(search->before[side]);
    vector_deinit(&search->leads);
}

bool search_matches(const struct search *search, uint32_t id) {
    const struct node *node = &search->breakdown->nodes.items[id];
    size_t level = node->growth == GROW_GROUPS ? node->depth - 1 : 0;
    return node->depth > 0 && level < searched_levels(search->breakdown) &&
           search->matches[level][node->thing];
}

static bool strands_lead(const struct search *search, const struct node *node) {
    const struct breakdown *breakdown = search->breakdown;
    for (size_t i = 0; i < node->strand_count; i++) {
        struct strand strand = breakdown->strands.items[node->first_strand + i];
        if (node->growth == GROW_CALLEES) {
            uint32_t end = breakdown->grounds[strand.side].trunk.calls[strand.item].end;
            if (search->before[strand.side][end] > search->before[strand.side][strand.item])
                return true;
        }
        for (size_t level = node->depth; level < breakdown->level_count; level++)
            if (search->matches[level][breakdown_thing_at(breakdown, strand, level)])
                return true;
    }
    return false;
}

bool search_leads(struct search *search, uint32_t wanted) {
    const struct breakdown *breakdown = search->breakdown;
    size_t judged = search->leads.count;
    if (wanted < judged)
        return search->leads.items[wanted];
    vector_resize(&search->leads, breakdown->nodes.count);
    for (size_t id = breakdown->nodes.count; id-- > judged;) {
        const struct node *node = &breakdown->nodes.items[id];
        bool *leads = search->leads.items;
        leads[id] = leads[id] || search_matches(search, id) || strands_lead(search, node);
        leads[node->parent] |= leads[id];
    }
    return search->leads.items[wanted];
}
