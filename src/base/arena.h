/* Many allocations with one lifetime. They are zeroed and never move. A zeroed arena is empty. */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/macros.h"

#include <stddef.h>

struct arena {
    struct arena_block *newest;
    size_t used; /* of the newest block */
};

void arena_deinit(struct arena *arena);
DEFINE_AUTO_DEINIT(arena)

/* Aligned for pointers, 64-bit integers and doubles. */
void *arena_alloc(struct arena *arena, size_t count, size_t item_size)
    __attribute__((returns_nonnull));
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* A copy with a NUL byte after it. */
void *arena_copy(struct arena *arena, const void *data, size_t size);
struct bytes arena_bytes(struct arena *arena, struct bytes bytes);
char *arena_string(struct arena *arena, const char *text);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
