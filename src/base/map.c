#include "base/map.h"

#include "base/memory.h"

static size_t home_of(const struct map *map, uint64_t key) {
    __uint128_t product = (__uint128_t)key * 0x9e3779b97f4a7c15;
    return ((uint64_t)(product >> 64) ^ (uint64_t)product >> 24) & (map->capacity - 1);
}

/* The key's entry, or the vacant one where it belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key) {
    size_t slot = home_of(map, key);
    while (map->entries[slot].value && map->entries[slot].key != key)
        slot = (slot + 1) & (map->capacity - 1);
    return &map->entries[slot];
}

static void grow(struct map *map) {
    struct map grown = {.count = map->count, .capacity = MAX(2 * map->capacity, 16)};
    grown.entries = NEW_ARRAY(struct map_entry, grown.capacity);
    map_each (entry, map)
        *probe(&grown, entry->key) = *entry;
    free(map->entries);
    *map = grown;
}

void map_deinit(struct map *map) {
    free(map->entries);
    *map = (struct map){0};
}

struct map map_copy(const struct map *map) {
    if (map->count == 0)
        return (struct map){0};
    return (struct map){memory_copy(map->entries, map->capacity * sizeof *map->entries), map->count,
                        map->capacity};
}

uint64_t map_get(const struct map *map, uint64_t key) {
    return map->count > 0 ? probe(map, key)->value : 0;
}

void *map_get_pointer(const struct map *map, uint64_t key) {
    return map->count > 0 ? probe(map, key)->pointer : NULL;
}

void map_prefetch(const struct map *map, uint64_t key) {
    if (map->count > 0)
        __builtin_prefetch(&map->entries[home_of(map, key)]);
}

void map_put(struct map *map, uint64_t key, uint64_t value) {
    if (value == 0)
        return map_remove(map, key);
    if (3 * map->count >= 2 * map->capacity)
        grow(map);
    struct map_entry *entry = probe(map, key);
    map->count += entry->value == 0;
    *entry = (struct map_entry){.key = key, .value = value};
}

void map_put_pointer(struct map *map, uint64_t key, void *pointer) {
    map_put(map, key, (uintptr_t)pointer);
}

void map_remove(struct map *map, uint64_t key) {
    if (!map_get(map, key))
        return;
    /* Later entries of the run move back over the hole, so no tombstones pile up. */
    size_t mask = map->capacity - 1;
    size_t hole = probe(map, key) - map->entries;
    for (size_t slot = (hole + 1) & mask; map->entries[slot].value; slot = (slot + 1) & mask) {
        size_t displacement = (slot - home_of(map, map->entries[slot].key)) & mask;
        if (displacement >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->entries[hole] = (struct map_entry){0};
    map->count--;
}

struct map_entry *map_next(const struct map *map, struct map_entry *entry) {
    for (size_t slot = entry ? entry - map->entries + 1 : 0; slot < map->capacity; slot++)
        if (map->entries[slot].value)
            return &map->entries[slot];
    return NULL;
}
