#include "python/memory.h"

#include "base/macros.h"
#include "system.h"

#include <string.h>
#include <sys/uio.h>

static bool check_page(struct own_memory *own, uint64_t page) {
    uint64_t *known = &own->pages[page / PAGE_SIZE % COUNT_OF(own->pages)];
    if (!page || (*known != page && !system_is_readable(page)))
        return false;
    *known = page;
    return true;
}

/* Most reads are of a few words, for which the library's memcpy is slow to start. */
static bool read_trusted(void *context, uint64_t address, void *out, size_t size) {
    (void)context;
    const volatile uint8_t *from = (const void *)address;
    size_t done = 0;
    for (; done + sizeof(uint64_t) <= size; done += sizeof(uint64_t))
        memcpy((char *)out + done, (const char *)address + done, sizeof(uint64_t));
    for (; done < size; done++)
        ((uint8_t *)out)[done] = from[done];
    return true;
}

static bool read_own(void *context, uint64_t address, void *out, size_t size) {
    struct own_memory *own = context;
    if (own->may_vanish) {
        struct iovec to = {out, size}, from = {(void *)address, size};
        pid_t tid = SYSTEM_CALL(gettid);
        long copied = SYSTEM_CALL(process_vm_readv, tid, &to, 1, &from, 1, 0);
        if (copied >= 0 || copied == -EFAULT)
            return copied == (long)size;
        own->may_vanish = false; /* a sandbox forbids the call */
    }
    if (address + size < address)
        return false;
    for (uint64_t page = address & -PAGE_SIZE; page < address + size; page += PAGE_SIZE)
        if (!check_page(own, page))
            return false;
    return read_trusted(NULL, address, out, size);
}

const struct runtime_memory *own_memory_trusted(const struct own_memory *own) {
    static const struct runtime_memory trusted = {NULL, read_trusted};
    return own->may_vanish ? &own->memory : &trusted;
}

void own_memory_begin(struct own_memory *own, bool may_vanish) {
    *own = (struct own_memory){{own, read_own}, may_vanish};
}
