#include "table.h"

#include <string.h>

/* The limit keeps a program that never ends its tasks from running out of memory through us. */
enum { BUCKET_COUNT = 1 << 16, ENTRY_LIMIT = 1 << 20 };

static struct entry *buckets[BUCKET_COUNT], *unused;
static uint32_t allocated_count;

static struct entry **bucket_of(const struct key *key) {
    uint64_t hash = (uintptr_t)key->domain + key->kind;
    for (size_t i = 0; i < 3; i++)
        hash = (hash ^ key->id.words[i]) * 0x9e3779b97f4a7c15;
    return &buckets[hash >> 48];
}

struct entry *table_find(struct key key) {
    struct entry *entry = *bucket_of(&key);
    while (entry && memcmp(&entry->key, &key, sizeof key) != 0)
        entry = entry->next;
    return entry;
}

struct entry *table_add(struct key key) {
    struct entry *entry = unused, **bucket = bucket_of(&key);
    if (entry)
        unused = entry->next;
    else if (allocated_count < ENTRY_LIMIT && (entry = process_allocate(sizeof *entry)))
        allocated_count++;
    else
        return NULL;
    atomic_signal_fence(memory_order_release); /* these keep the order for a forked child */
    *entry = (struct entry){*bucket, key};
    atomic_signal_fence(memory_order_release);
    return *bucket = entry;
}

void table_remove(struct entry *entry) {
    struct entry **place = bucket_of(&entry->key);
    while (*place != entry)
        place = &(*place)->next;
    *place = entry->next;
    atomic_signal_fence(memory_order_release);
    entry->next = unused;
    atomic_signal_fence(memory_order_release);
    unused = entry;
}
