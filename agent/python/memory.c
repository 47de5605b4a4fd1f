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

/* NULL unless the block that begins at the address can be read. */
static const uint8_t *find_block(struct own_memory *own, uint64_t address) {
    if (!own->may_vanish)
        return check_page(own, address & -PAGE_SIZE) ? (const uint8_t *)address : NULL;
    size_t index = address / OWN_BLOCK_SIZE % OWN_BLOCK_COUNT;
    if (address && own->block_addresses[index] == address)
        return own->blocks[index];
    struct iovec to = {own->blocks[index], OWN_BLOCK_SIZE},
                 from = {(void *)address, OWN_BLOCK_SIZE};
    pid_t tid = SYSTEM_CALL(gettid);
    long copied = SYSTEM_CALL(process_vm_readv, tid, &to, 1, &from, 1, 0);
    own->block_addresses[index] = copied == OWN_BLOCK_SIZE ? address : 0;
    if (copied >= 0 || copied == -EFAULT)
        return copied == OWN_BLOCK_SIZE ? own->blocks[index] : NULL;
    own->may_vanish = false; /* a sandbox forbids the call */
    return check_page(own, address & -PAGE_SIZE) ? (const uint8_t *)address : NULL;
}

static bool read_own(void *context, uint64_t address, void *out, size_t size) {
    struct own_memory *own = context;
    if (!own->may_vanish && address % PAGE_SIZE + size <= PAGE_SIZE)
        return check_page(own, address & -PAGE_SIZE) && read_trusted(NULL, address, out, size);
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t offset = (address + done) % OWN_BLOCK_SIZE;
        const uint8_t *block = find_block(own, address + done - offset);
        if (!block)
            return false;
        part = MIN(size - done, OWN_BLOCK_SIZE - offset);
        read_trusted(NULL, (uintptr_t)block + offset, (char *)out + done, part);
    }
    return true;
}

const struct runtime_memory own_memory_trusted = {NULL, read_trusted};

void own_memory_begin(struct own_memory *own, bool may_vanish) {
    own->memory = (struct runtime_memory){own, read_own};
    own->may_vanish = may_vanish;
    memset(own->pages, 0, sizeof own->pages);
    memset(own->block_addresses, 0, sizeof own->block_addresses);
}
