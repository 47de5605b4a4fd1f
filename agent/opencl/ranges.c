#include "opencl/ranges.h"

#include "opencl/layer.h"

#include <search.h>
#include <stdlib.h>

struct range {
    uintptr_t begin, end;
    size_t count, written_size;
};

static void *shared, *mappings; /* trees */

static int compare_ranges(const void *left, const void *right) {
    const struct range *a = left, *b = right;
    return a->end <= b->begin ? -1 : a->begin >= b->end;
}

static struct range *find(void **tree, const void *address, size_t size) {
    struct range key = {(uintptr_t)address, (uintptr_t)address + size};
    struct range **node = tfind(&key, tree, compare_ranges);
    return node ? *node : NULL;
}

static struct range *add(void **tree, const void *address, size_t size) {
    struct range *range = malloc(sizeof *range);
    if (range)
        *range = (struct range){(uintptr_t)address, (uintptr_t)address + size};
    if (range && tsearch(range, tree, compare_ranges))
        return range;
    free(range);
    return NULL;
}

static void drop(void **tree, struct range *range) {
    tdelete(range, tree, compare_ranges);
    free(range);
}

/* What a queue has freed is still here, until its addresses are used again. */
void ranges_add_shared(const void *block, size_t size) {
    layer_lock();
    for (struct range *stale; (stale = find(&shared, block, size));)
        drop(&shared, stale);
    add(&shared, block, size);
    layer_unlock();
}

void ranges_remove_shared(const void *block) {
    layer_lock();
    struct range *range = find(&shared, block, 1);
    if (range)
        drop(&shared, range);
    layer_unlock();
}

bool ranges_is_shared(const void *address) {
    layer_lock();
    bool is_shared = find(&shared, address, 1);
    layer_unlock();
    return is_shared;
}

void ranges_add_mapping(const void *address, size_t written_size) {
    layer_lock();
    struct range *range = find(&mappings, address, 1) ?: add(&mappings, address, 1);
    if (range) {
        range->count++;
        range->written_size = written_size;
    }
    layer_unlock();
}

size_t ranges_remove_mapping(const void *address) {
    layer_lock();
    struct range *range = find(&mappings, address, 1);
    size_t size = range ? range->written_size : 0;
    if (range && --range->count == 0)
        drop(&mappings, range);
    layer_unlock();
    return size;
}
