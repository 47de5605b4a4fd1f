#include "base/arena.h"

#include "base/memory.h"

#include <stdint.h>
#include <string.h>

enum { FIRST_BLOCK_SIZE = 1 << 12, LARGEST_BLOCK_SIZE = 1 << 20 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    char data[];
};

void arena_deinit(struct arena *arena) {
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    arena->used = 0;
}

void *arena_alloc(struct arena *arena, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2)
        abort();
    size = roundup(size, sizeof(uint64_t));
    struct arena_block *block = arena->newest;
    if (!block || size > block->size - arena->used) {
        size_t usual = block ? MIN(2 * block->size, LARGEST_BLOCK_SIZE) : FIRST_BLOCK_SIZE;
        block = memory_alloc(1, sizeof *block + MAX(size, usual));
        block->older = arena->newest;
        block->size = MAX(size, usual);
        *arena = (struct arena){.newest = block};
    }
    arena->used += size;
    return block->data + arena->used - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size) {
    void *copy = arena_alloc(arena, size + 1, 1);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

struct bytes arena_bytes(struct arena *arena, struct bytes bytes) {
    return bytes.size > 0 ? bytes_of(arena_copy(arena, bytes.data, bytes.size), bytes.size)
                          : (struct bytes){0};
}

char *arena_string(struct arena *arena, const char *text) {
    return arena_copy(arena, text, strlen(text));
}

char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO(free) char *text = string_vformat(format, arguments);
    va_end(arguments);
    return arena_string(arena, text);
}
