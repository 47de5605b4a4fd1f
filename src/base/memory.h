/* Heap allocation that does not fail: with no memory left the process aborts. Sizes that come
 * from input are checked against a stated limit first. Release everything with free(). */
#pragma once

#include "base/macros.h"

#include <stdarg.h>
#include <stddef.h>

/* Zeroed. */
void *memory_alloc(size_t count, size_t item_size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t count, size_t item_size) __attribute__((returns_nonnull));

/* For large arrays that are mostly 0: new bytes read as 0, and take no memory until they are
 * written. A size of 0 frees the block, which free() must not be given. */
void *memory_resize_sparse(void *block, size_t old_size, size_t size);

/* Zeroes a part of a block from the heap. A large part then takes no memory until it is written. */
void memory_clear(void *part, size_t size);

#define NEW(type) ((type *)memory_alloc(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_alloc(count, sizeof(type)))

/* A copy with a NUL byte after it, so that text becomes a string. */
void *memory_copy(const void *data, size_t size) __attribute__((returns_nonnull));

char *string_copy(const char *text) __attribute__((returns_nonnull));
char *string_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *string_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));
