/* CPython carves its small objects out of arenas, so they pass no hook of malloc. It lets a program
 * stand before its allocators, and so does this. What they ask of malloc and mmap in turn is the
 * allocator's own business, and does not count a second time. */
#include "heap/python.h"

#include "allocator/gate.h"

/* PyMemAllocatorEx, and the two of PyMemAllocatorDomain that have pools. */
struct python_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};
enum domain { DOMAIN_MEMORY = 1, DOMAIN_OBJECTS, DOMAIN_END };

EXPORTED void PyMem_GetAllocator(enum domain domain, struct python_allocator *out)
    __attribute__((weak));
EXPORTED void PyMem_SetAllocator(enum domain domain, struct python_allocator *allocator)
    __attribute__((weak));

static struct python_allocator originals[DOMAIN_END];

static void *python_malloc(void *context, size_t size) {
    const struct python_allocator *original = context;
    GATE_ALLOCATE(original->malloc(original->context, size), size);
}

static void *python_calloc(void *context, size_t count, size_t size) {
    const struct python_allocator *original = context;
    GATE_ALLOCATE(original->calloc(original->context, count, size), count * size);
}

static void *python_realloc(void *context, void *old, size_t size) {
    const struct python_allocator *original = context;
    GATE_REALLOCATE(original->realloc(original->context, old, size), old, size, false);
}

static void python_free(void *context, void *block) {
    const struct python_allocator *original = context;
    if (!block)
        return;
    uintptr_t outer_frame = gate_enter_to_free(block);
    original->free(original->context, block);
    gate_leave_after_free(outer_frame);
}

void python_hook_allocators(void) {
    /* Python prints the figures that this variable asks for only if its allocator comes first. */
    if (!PyMem_GetAllocator || !PyMem_SetAllocator || getenv("PYTHONMALLOCSTATS"))
        return;
    for (enum domain domain = DOMAIN_MEMORY; domain < DOMAIN_END; domain++) {
        PyMem_GetAllocator(domain, &originals[domain]);
        PyMem_SetAllocator(domain,
                           &(struct python_allocator){&originals[domain], python_malloc,
                                                      python_calloc, python_realloc, python_free});
    }
}
