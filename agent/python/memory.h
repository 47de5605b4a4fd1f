/* The process's own memory, read so that no stale pointer can cause a fault. */
#pragma once

#include "runtime/memory.h"

enum { OWN_BLOCK_SIZE = 1024, OWN_BLOCK_COUNT = 16 };

struct own_memory {
    struct runtime_memory memory;
    /* Another thread may unmap it at any moment, so the kernel is to copy it, which is slower. */
    bool may_vanish;
    uint64_t pages[128]; /* some of those that were found readable */
    /* What the kernel has copied. Things that are read together mostly lie together. */
    int tid;
    uint64_t block_addresses[OWN_BLOCK_COUNT];
    uint8_t blocks[OWN_BLOCK_COUNT][OWN_BLOCK_SIZE];
};

/* Forgets what was found readable, or copied, before. */
void own_memory_begin(struct own_memory *own, bool may_vanish);
