/* The hooks of the malloc family. */
#include "allocator/gate.h"

#include "base/macros.h"

EXPORTED void *malloc(size_t size) { GATE_ALLOCATE(next.malloc(size), size); }
EXPORTED void *calloc(size_t nmemb, size_t size) {
    GATE_ALLOCATE(next.calloc(nmemb, size), nmemb * size);
}
EXPORTED void *valloc(size_t size) { GATE_ALLOCATE(next.valloc(size), size); }
EXPORTED void *pvalloc(size_t size) {
    GATE_ALLOCATE(next.pvalloc(size), roundup(size, system_page_size()));
}

EXPORTED void *memalign(size_t alignment, size_t size) {
    GATE_ALLOCATE(next.memalign(alignment, size), size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
    GATE_ALLOCATE(next.aligned_alloc(alignment, size), size);
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size) {
    if (!gate_enter(__builtin_return_address(0)))
        return next.posix_memalign(memptr, alignment, size);
    int status = next.posix_memalign(memptr, alignment, size);
    if (status == 0 && *memptr)
        allocator_gave(*memptr, size, HOOK_CALLER);
    gate_leave();
    return status;
}

EXPORTED void *realloc(void *ptr, size_t size) {
    GATE_REALLOCATE(next.realloc(ptr, size), ptr, size, size == 0);
}

EXPORTED void *reallocarray(void *ptr, size_t nmemb, size_t size) {
    GATE_REALLOCATE(next.reallocarray(ptr, nmemb, size), ptr, nmemb * size,
                    nmemb == 0 || size == 0);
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
