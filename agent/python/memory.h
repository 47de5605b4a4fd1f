/* The process's own memory, read so that no stale pointer can cause a fault. */
#pragma once

#include "runtime/memory.h"

enum { OWN_BLOCK_SIZE = 1024, OWN_BLOCK_COUNT = 16 };

struct own_memory {
    struct runtime_memory memory;
    /* Another thread may unmap it at any moment, so the kernel is to copy it, which is slower. */
    bool may_vanish;
    uint64_t pages[128];                       /* some of those that were found readable */
    uint64_t block_addresses[OWN_BLOCK_COUNT]; /* of the kernel's copies, or 0 */
    uint8_t blocks[OWN_BLOCK_COUNT][OWN_BLOCK_SIZE];
};

/* Without the checks, for what is known to be there. */
extern const struct runtime_memory own_memory_trusted;

/* Forgets what was read before. */
void own_memory_begin(struct own_memory *own, bool may_vanish);
