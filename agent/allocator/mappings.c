/* The hooks of mmap and its kin. They never start the library, nor look up a function, since an
 * allocator or a sanitizer that is starting up calls them. */
#include "allocator/gate.h"

#include "base/macros.h"

#include <errno.h>

static long with_errno(long result) {
    if (result >= 0 || result < -4095)
        return result;
    errno = (int)-result;
    return -1;
}

#define PASS_ON(type, name, ...)                                                                   \
    (next.name ? next.name(__VA_ARGS__) : (type)with_errno(SYSTEM_CALL(name, __VA_ARGS__)))

/* An allocator also maps memory outside its functions, as in threads of its own. */
#define IS_OF_PROGRAM                                                                              \
    (gate_phase == GATE_OPEN && !gate_frame && !gate_is_in_allocator(__builtin_return_address(0)))

static struct allocator_pages pages_of(const void *address, size_t size) {
    return (struct allocator_pages){(uint64_t)address,
                                    (uint64_t)address + roundup(size, system_page_size())};
}

EXPORTED void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset) {
    if (!IS_OF_PROGRAM)
        return PASS_ON(void *, mmap, addr, len, prot, flags, fd, offset);
    void *mapping = next.mmap(addr, len, prot, flags, fd, offset);
    if (mapping != MAP_FAILED)
        allocator_mapped(pages_of(mapping, len), prot, flags, fd, HOOK_CALLER);
    return mapping;
}

/* With 64-bit offsets, the headers have named the one above mmap64. */
EXPORTED __typeof__(mmap) hook_mmap __asm__("mmap") __attribute__((alias("mmap64"), nothrow, leaf));

EXPORTED int mprotect(void *addr, size_t len, int prot) {
    if (!IS_OF_PROGRAM)
        return PASS_ON(int, mprotect, addr, len, prot);
    int status = next.mprotect(addr, len, prot);
    if (status == 0)
        allocator_protected(pages_of(addr, len), prot, HOOK_CALLER);
    return status;
}

EXPORTED int munmap(void *addr, size_t len) {
    if (!IS_OF_PROGRAM)
        return PASS_ON(int, munmap, addr, len);
    struct allocator_receipt receipt = allocator_moving((uint64_t)addr);
    int status = next.munmap(addr, len);
    if (status == 0)
        allocator_moved(pages_of(addr, len), pages_of(NULL, 0), receipt, HOOK_CALLER);
    return status;
}

/* Its last argument is variadic, and comes in the same place. */
EXPORTED void *hook_mremap(void *old, size_t old_size, size_t size, int flags,
                           void *wanted) __asm__("mremap");
void *hook_mremap(void *old, size_t old_size, size_t size, int flags, void *wanted) {
    enum { KEEPS_OLD = 4 }; /* MREMAP_DONTUNMAP, which older headers lack */
    if (!IS_OF_PROGRAM)
        return PASS_ON(void *, mremap, old, old_size, size, flags, wanted);
    struct allocator_receipt receipt = allocator_moving((uint64_t)old);
    void *mapping = next.mremap(old, old_size, size, flags, wanted);
    if (mapping != MAP_FAILED && old_size > 0) /* or it is a second view of the same memory */
        allocator_moved(pages_of(old, flags & KEEPS_OLD ? 0 : old_size), pages_of(mapping, size),
                        receipt, HOOK_CALLER);
    return mapping;
}
