#include "unwind/cache.h"

enum { WAYS = 2 };

struct entry {
    uint64_t tag;
    uint32_t module_id;
    uint8_t rule[offsetof(struct rule, saves) + CPU_MOST_SAVES * sizeof(struct save)];
};
_Static_assert(sizeof(struct entry) == 64 || CPU_MOST_SAVES > 10, "an entry fills a cache line");

static uint64_t tag_of(struct cache_key key) {
    return key.address << 2 | key.lacks_frame_pointer << 1 | key.is_interrupted;
}

/* NULL if the cache has no room at all. */
static struct entry *set_of(struct unwind_cache cache, struct cache_key key) {
    uint32_t set_count = cache.size / (WAYS * sizeof(struct entry));
    uint64_t hash = (tag_of(key) + ((uint64_t)key.module_id << 32)) * 0x9e3779b97f4a7c15 >> 32;
    return set_count ? (struct entry *)cache.memory + (hash * set_count >> 32) * WAYS : NULL;
}

bool cache_get(struct unwind_cache cache, struct cache_key key, struct rule *out) {
    const struct entry *set = set_of(cache, key);
    for (int way = 0; set && way < WAYS; way++) {
        if (set[way].tag == tag_of(key) && set[way].module_id == key.module_id) {
            memcpy(out, set[way].rule, sizeof set[way].rule);
            return true;
        }
    }
    return false;
}

void cache_put(struct unwind_cache cache, struct cache_key key, const struct rule *rule) {
    struct entry *set = set_of(cache, key);
    if (!set || rule->save_count > CPU_MOST_SAVES)
        return;
    memmove(set + 1, set, (WAYS - 1) * sizeof *set);
    set->tag = tag_of(key);
    set->module_id = key.module_id;
    memcpy(set->rule, rule, sizeof set->rule);
}
