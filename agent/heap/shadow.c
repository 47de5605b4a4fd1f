#include "heap/shadow.h"

#include "system.h"

#include <stdatomic.h>

/* A tree of three levels, so that it takes little of a limited address space. */
enum { ADDRESS_BITS = 48, MIDDLE_SHIFT = 34, LEAF_SHIFT = 22, GRAIN_SHIFT = 3 };
enum {
    MIDDLE_COUNT = 1 << (MIDDLE_SHIFT - LEAF_SHIFT),
    LEAF_COUNT = 1 << (LEAF_SHIFT - GRAIN_SHIFT),
};

static void *_Atomic root[1 << (ADDRESS_BITS - MIDDLE_SHIFT)];

__attribute__((noinline)) static void *add_node(void *_Atomic *slot, size_t size, bool is_leaf) {
    void *node = system_map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1), *other = NULL;
    if (!node)
        return NULL;
    SYSTEM_CALL(madvise, node, size, MADV_NOHUGEPAGE);
    if (is_leaf)
        SYSTEM_CALL(madvise, node, size, MADV_WIPEONFORK);
    if (atomic_compare_exchange_strong(slot, &other, node))
        return node;
    SYSTEM_CALL(munmap, node, size);
    return other;
}

static inline uint8_t *descend(uintptr_t address, bool adds) {
    if (address >> ADDRESS_BITS || address % (1 << GRAIN_SHIFT))
        return NULL;
    void *_Atomic *slot = &root[address >> MIDDLE_SHIFT], *_Atomic *middle = *slot;
    if (!middle && !(adds && (middle = add_node(slot, MIDDLE_COUNT * sizeof *slot, false))))
        return NULL;
    slot = &middle[(address >> LEAF_SHIFT) % MIDDLE_COUNT];
    uint8_t *leaf = *slot;
    if (!leaf && !(adds && (leaf = add_node(slot, LEAF_COUNT + sizeof(shadow_word), true))))
        return NULL;
    return leaf + (address >> GRAIN_SHIFT) % LEAF_COUNT;
}

uint8_t *shadow_make(uintptr_t address) { return descend(address, true); }
uint8_t *shadow_find(uintptr_t address) { return descend(address, false); }
