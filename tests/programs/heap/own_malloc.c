/* An allocator that is part of the executable. */
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

static _Alignas(16) char arena[64 << 20];
static _Atomic size_t used;

void *malloc(size_t size) { return arena + atomic_fetch_add(&used, (size + 15) / 16 * 16); }
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void *realloc(void *old, size_t size) { return memmove(malloc(size), old ?: arena, size); }
void free(void *block) { (void)block; }
