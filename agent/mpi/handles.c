#include "mpi/handles.h"

#include "hook/hook.h"
#include "system.h"

#include <string.h>

enum { CHUNK_SIZE = 64 << 10 };

struct handle_entry {
    struct handle_entry *next;
    word handle;
    uint64_t value[];
};

static struct hook_thread *_Atomic holder;

void handles_lock(void) {
    for (struct hook_thread *none = NULL; !atomic_compare_exchange_strong_explicit(
             &holder, &none, hook_current, memory_order_acquire, memory_order_relaxed);
         none = NULL)
        SYSTEM_CALL(sched_yield);
}

void handles_unlock(void) { atomic_store_explicit(&holder, NULL, memory_order_release); }

void handles_recover(void) {
    if (holder == hook_current)
        handles_unlock();
}

/* The link that leads to its entry, or the last of its bucket. */
static struct handle_entry **link_to(const struct handles *handles, word handle) {
    struct handle_entry **link =
        &handles->buckets[handle * 0x9e3779b97f4a7c15 >> (64 - HANDLE_BUCKET_BITS)];
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

static void change_count(struct handles *handles, int change) {
    atomic_store_explicit(&handles->count, handles->count + change, memory_order_relaxed);
}

static void recycle(struct handles *handles, struct handle_entry *entry) {
    entry->next = handles->unused;
    handles->unused = entry;
}

void *handles_find(const struct handles *handles, word handle) {
    struct handle_entry *entry = handles->buckets ? *link_to(handles, handle) : NULL;
    return entry ? entry->value : NULL;
}

static void *map_memory(size_t size) {
    return system_map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
}

void *handles_find_or_add(struct handles *handles, word handle) {
    handles->buckets = handles->buckets ?: map_memory(sizeof(void *) << HANDLE_BUCKET_BITS);
    void *value = handles_find(handles, handle);
    if (value || !handles->buckets)
        return value;
    size_t size = sizeof(struct handle_entry) + handles->value_size;
    char *chunk = handles->unused ? NULL : map_memory(CHUNK_SIZE);
    for (size_t offset = 0; chunk && offset + size <= CHUNK_SIZE; offset += size)
        recycle(handles, (struct handle_entry *)(chunk + offset));
    struct handle_entry *entry = handles->unused;
    if (!entry)
        return NULL;
    handles->unused = entry->next;
    *entry = (struct handle_entry){.handle = handle};
    memset(entry->value, 0, handles->value_size);
    *link_to(handles, handle) = entry;
    change_count(handles, 1);
    return entry->value;
}

void handles_remove(struct handles *handles, word handle) {
    struct handle_entry **link = handles->buckets ? link_to(handles, handle) : NULL;
    struct handle_entry *entry = link ? *link : NULL;
    if (!entry)
        return;
    *link = entry->next;
    recycle(handles, entry);
    change_count(handles, -1);
}
