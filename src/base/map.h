/* A hash map from 64-bit keys to 64-bit values or pointers. A zeroed map is empty. An absent key
 * reads as 0, so 0 cannot be stored: ids start at 1 throughout the project. */
#pragma once

#include "base/cleanup.h"

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    union {
        uint64_t value;
        void *pointer;
    };
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

void map_deinit(struct map *map);
DEFINE_AUTO_DEINIT(map)

struct map map_copy(const struct map *map);

uint64_t map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, uint64_t value); /* 0 removes the key */
void *map_get_pointer(const struct map *map, uint64_t key);
void map_put_pointer(struct map *map, uint64_t key, void *pointer);
void map_remove(struct map *map, uint64_t key);

/* Starts to bring a key's entry into the cache, for a lookup that follows soon. */
void map_prefetch(const struct map *map, uint64_t key);

/* The entry after `entry`, or the first for NULL, in no useful order. */
struct map_entry *map_next(const struct map *map, struct map_entry *entry);

/* The map must not gain or lose keys during the loop. */
#define map_each(entry, map)                                                                       \
    for (struct map_entry *entry = map_next(map, NULL); entry; (entry) = map_next(map, entry))

static inline uint64_t map_pair(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }
