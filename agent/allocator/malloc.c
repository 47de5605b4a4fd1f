/* The hooks of the malloc family. */
#include "allocator/gate.h"

#include "base/macros.h"

#define RETURN_ADDRESS __builtin_return_address(0)

/* The body of a hook whose `call` returns a block of `size` bytes, or NULL. */
#define ALLOCATE(call, size)                                                                       \
    if (!gate_enter(RETURN_ADDRESS))                                                               \
        return call;                                                                               \
    void *block = call;                                                                            \
    if (block)                                                                                     \
        allocator_gave(block, size, HOOK_CALLER);                                                  \
    gate_leave();                                                                                  \
    return block

EXPORTED void *malloc(size_t size) { ALLOCATE(next.malloc(size), size); }
EXPORTED void *calloc(size_t nmemb, size_t size) {
    ALLOCATE(next.calloc(nmemb, size), nmemb * size);
}
EXPORTED void *valloc(size_t size) { ALLOCATE(next.valloc(size), size); }
EXPORTED void *pvalloc(size_t size) { ALLOCATE(next.pvalloc(size), roundup(size, PAGE_SIZE)); }

EXPORTED void *memalign(size_t alignment, size_t size) {
    ALLOCATE(next.memalign(alignment, size), size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
    ALLOCATE(next.aligned_alloc(alignment, size), size);
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size) {
    if (!gate_enter(RETURN_ADDRESS))
        return next.posix_memalign(memptr, alignment, size);
    int status = next.posix_memalign(memptr, alignment, size);
    if (status == 0 && *memptr)
        allocator_gave(*memptr, size, HOOK_CALLER);
    gate_leave();
    return status;
}

/* It counts as a free and then an allocation, whether or not the block moves. */
#define REALLOCATE(call, old, size, is_empty)                                                      \
    if (!gate_enter(RETURN_ADDRESS))                                                               \
        return call;                                                                               \
    struct allocator_receipt receipt = {0};                                                        \
    if (old)                                                                                       \
        receipt = allocator_taking(old);                                                           \
    void *block = call;                                                                            \
    if (old)                                                                                       \
        (block || (is_empty) ? allocator_took : allocator_left)(old, receipt);                     \
    if (block)                                                                                     \
        allocator_gave(block, size, HOOK_CALLER);                                                  \
    gate_leave();                                                                                  \
    return block

EXPORTED void *realloc(void *ptr, size_t size) {
    REALLOCATE(next.realloc(ptr, size), ptr, size, size == 0);
}

EXPORTED void *reallocarray(void *ptr, size_t nmemb, size_t size) {
    REALLOCATE(next.reallocarray(ptr, nmemb, size), ptr, nmemb * size, nmemb == 0 || size == 0);
}

EXPORTED void free(void *ptr) {
    if (!gate_is_open(NULL) || !ptr) {
        if (next.free)
            next.free(ptr);
        return;
    }
    uintptr_t outer_frame = gate_enter_to_free(ptr);
    next.free(ptr);
    gate_leave_after_free(outer_frame);
}
