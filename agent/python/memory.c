#include "python/memory.h"

#include "base/macros.h"
#include "system.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

static bool check_page(struct own_memory *own, uint64_t page) {
    uint64_t *known = &own->pages[page / PAGE_SIZE % COUNT_OF(own->pages)];
    if (!page || (*known != page && !system_is_readable(page)))
        return false;
    *known = page;
    return true;
}

/* Gives `size`, or an error. */
static long copy_blocks(struct own_memory *own, uint64_t address, void *out, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t offset = (address + done) % OWN_BLOCK_SIZE, begin = address + done - offset;
        size_t index = begin / OWN_BLOCK_SIZE % OWN_BLOCK_COUNT;
        if (!begin || own->block_addresses[index] != begin) {
            struct iovec to = {own->blocks[index], OWN_BLOCK_SIZE};
            struct iovec from = {(void *)begin, OWN_BLOCK_SIZE};
            own->tid = own->tid ?: (int)SYSTEM_CALL(gettid);
            long copied = SYSTEM_CALL(process_vm_readv, own->tid, &to, 1, &from, 1, 0);
            if (copied < 0)
                return copied;
            own->block_addresses[index] = begin;
        }
        part = MIN(size - done, OWN_BLOCK_SIZE - offset);
        memcpy((char *)out + done, own->blocks[index] + offset, part);
    }
    return (long)size;
}

static bool read_own(void *context, uint64_t address, void *out, size_t size) {
    struct own_memory *own = context;
    if (own->may_vanish) {
        long copied = copy_blocks(own, address, out, size);
        if (copied >= 0 || copied == -EFAULT)
            return copied == (long)size;
        own->may_vanish = false; /* a sandbox forbids the call */
    }
    if (address + size < address)
        return false;
    for (uint64_t page = address & -PAGE_SIZE; page < address + size; page += PAGE_SIZE)
        if (!check_page(own, page))
            return false;
    memcpy(out, (const void *)address, size);
    return true;
}

void own_memory_begin(struct own_memory *own, bool may_vanish) {
    memset(own, 0, offsetof(struct own_memory, blocks));
    own->memory = (struct runtime_memory){own, read_own};
    own->may_vanish = may_vanish;
}
