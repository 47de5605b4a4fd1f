/* The memory of a process that holds a runtime. It changes while it is read, and is not trusted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct runtime_memory {
    void *context;
    /* False unless all of it could be read. */
    bool (*read)(void *context, uint64_t address, void *out, size_t size);
};

static inline bool runtime_read(const struct runtime_memory *memory, uint64_t address, void *out,
                                size_t size) {
    return memory->read(memory->context, address, out, size);
}
