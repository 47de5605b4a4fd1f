/* Stack unwinding: registers and a view of memory in, code addresses out.
 *
 * Nothing in this folder allocates, locks or keeps state of its own, and it links against libc
 * alone, so it can run in a signal handler. Its input is hostile: every walk ends, and no read
 * leaves the memory that the caller supplied. */
#pragma once

#include "unwind/abi.h"
#include "unwind/elf_image.h"

/* By DWARF's numbers. */
struct unwind_registers {
    uint64_t values[UNWIND_REGISTER_COUNT];
    uint64_t known; /* a bit for each */
};

#define UNWIND_ALL_REGISTERS ((UINT64_C(1) << UNWIND_REGISTER_COUNT) - 1)

/* One ELF file's unwind tables, in memory that the caller supplies. */
struct unwind_module;

/* How much memory `unwind_module_init` needs: more for a file whose tables have no index. */
size_t unwind_module_size(const struct elf_image *image);

/* Borrows the image's bytes. `memory` is aligned as malloc aligns. `id` is not 0, and differs
 * between all the modules that ever share a cache. */
struct unwind_module *unwind_module_init(void *memory, const struct elf_image *image, uint32_t id);

/* The link-time bounds of the function that holds an address, if the tables tell. `module`
 * may be NULL. */
bool unwind_find_function(const struct unwind_module *module, uint64_t address, uint64_t *begin,
                          uint64_t *end);

/* The function of the same module that the call before a link-time return address leads to. */
bool unwind_find_callee(const struct unwind_module *module, uint64_t return_address, uint64_t *out);

/* Whether one entry of the tables covers both link-time addresses. `module` may be NULL. */
bool unwind_is_same_function(const struct unwind_module *module, uint64_t address, uint64_t other);

/* Remembers rules between walks. Zeroed memory of any size above a few KiB is an empty cache.
 * One walk at a time uses it. */
struct unwind_cache {
    void *memory;
    size_t size;
};

/* The code at an address of the target. */
struct unwind_code {
    const struct unwind_module *module; /* NULL for code without an ELF file, such as a JIT's */
    uint64_t address;                   /* link-time, in `module` */
};

/* Where a frame stands. */
struct unwind_place {
    uint64_t pc; /* a return address, unless it `is_interrupted` */
    uint64_t sp, fp;
    bool has_fp, is_interrupted;
};

enum unwind_verdict {
    UNWIND_UNKNOWN, /* not known code, so its frame pointer is tried */
    UNWIND_STEPPED, /* the place is now its caller's */
    UNWIND_STUCK,   /* its caller cannot be told */
};

struct unwind_target {
    void *context;
    /* False if the address is in no executable mapping. */
    bool (*find_code)(void *context, uint64_t address, struct unwind_code *out);
    /* Eight bytes as they were when the sample was taken. False if they are not at hand. */
    bool (*read_word)(void *context, uint64_t address, uint64_t *out);
    /* Optional: the return addresses that were found, when the sample was taken, by following frame
     * pointers from the sampled registers. They lead to stacks that are not at hand, and are used
     * only where every frame is known to have a frame pointer. */
    struct bytes linked_returns; /* 64 bits each, innermost first */
    /* Optional: steps out of code without an ELF file, by what its runtime knows of it. */
    enum unwind_verdict (*step_generated)(const struct unwind_target *target,
                                          struct unwind_place *place);
    /* Optional: it gets the place of each frame, and has the capacity of the addresses. */
    struct unwind_place *places;
    /* Optional, for `step_generated`: those that the walk began with. */
    const struct unwind_registers *registers;
};

struct unwind_result {
    size_t count;
    bool is_complete; /* the walk reached the thread's entry point */
    uint64_t last_sp; /* the stack pointer in the last frame */
};

/* Fills `addresses` from the innermost frame outwards. An interrupted frame gives its exact
 * address, and a caller its return address minus 1, which lies in the call instruction. A walk
 * that cannot be sure of the next frame stops there. */
struct unwind_result unwind_stack(const struct unwind_target *target,
                                  const struct unwind_registers *registers,
                                  struct unwind_cache cache, uint64_t *addresses, size_t capacity);
