/* Hooks of the malloc family, of C++'s new and delete, and of mmap, for a library on hook/ that
 * follows memory. They stand before whichever allocator the program has, so the library must come
 * first in LD_PRELOAD.
 *
 * The library defines the functions here. It hears of what the program asked for, and not of what
 * one allocator function asks of another, or of the kernel. They must leave errno alone, and are
 * called in threads that `hook_enter` refuses too. */
#pragma once

#include "hook/hook.h"
#include "wire/allocator.h"

/* Once, when the library has joined the collector. Unless all is well, nothing follows. */
void allocator_began(enum allocator_obstacle obstacle);

void allocator_gave(void *block, size_t size, struct hook_caller caller);

/* What the library notes of a block while it is still the program's. */
struct allocator_receipt {
    uint64_t words[2];
};

/* The first comes before the allocator has the block, after which another thread may get its
 * address. One of the others follows: the last if realloc failed. The block may be unknown. */
struct allocator_receipt allocator_taking(void *block);
void allocator_took(void *block, struct allocator_receipt receipt);
void allocator_left(void *block, struct allocator_receipt receipt);

/* Whole pages. Only a library that links mappings.c defines the functions that take these. */
struct allocator_pages {
    uint64_t begin, end;
};

void allocator_mapped(struct allocator_pages pages, int protection, int flags, int fd,
                      struct hook_caller caller);
void allocator_protected(struct allocator_pages pages, int protection, struct hook_caller caller);

/* Before munmap and mremap. If that succeeds the other follows, and `to` is empty for munmap. */
struct allocator_receipt allocator_moving(uint64_t address);
void allocator_moved(struct allocator_pages from, struct allocator_pages to,
                     struct allocator_receipt receipt, struct hook_caller caller);
