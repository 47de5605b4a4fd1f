/* What the hooks of this folder share: whether to report a call, and the functions behind them. */
#pragma once

#include "allocator/allocator.h"
#include "system.h"

#include <malloc.h>
#include <stdlib.h>

/* clang-format off */
#define NEXT_FUNCTIONS(X)                                                                          \
    X(malloc) X(calloc) X(realloc) X(reallocarray) X(free) X(memalign) X(posix_memalign)           \
    X(aligned_alloc) X(valloc) X(pvalloc) X(mmap) X(munmap) X(mremap) X(mprotect)
/* clang-format on */

/* Whole once `gate_is_open` or `gate_enter` has been called. */
extern struct next_functions {
#define DECLARE(name) __typeof__(name) *name;
    NEXT_FUNCTIONS(DECLARE)
#undef DECLARE
} next;

enum gate_phase { GATE_UNRESOLVED, GATE_WAITING, GATE_STARTING, GATE_OPEN, GATE_SHUT };

#pragma GCC visibility push(hidden)
extern _Atomic enum gate_phase gate_phase;
/* Of the outermost hook that the thread is in, or 0. */
extern _Thread_local uintptr_t gate_frame __attribute__((tls_model("initial-exec")));
extern _Thread_local void *gate_freed_block __attribute__((tls_model("initial-exec")));
#pragma GCC visibility pop

/* Starts the library, if a call from that address shows it to be safe. Whether it is now open. */
bool gate_try_opening(const void *return_address);

/* Whether the address is in the library that holds the allocator, unless that is libc. */
bool gate_is_in_allocator(const void *address);

/* The same for all addresses of one loaded file. */
const void *gate_module_of(const void *address);

static inline bool gate_is_open(const void *return_address) {
    enum gate_phase phase = atomic_load_explicit(&gate_phase, memory_order_relaxed);
    return __builtin_expect(phase == GATE_OPEN, true) ||
           (phase < GATE_STARTING && gate_try_opening(return_address));
}

/* False if the call is only to be passed on, with a jump that leaves no frame of ours. */
__attribute__((always_inline)) static inline bool gate_enter(const void *return_address) {
    if (!gate_is_open(return_address) || gate_frame)
        return false;
    gate_frame = (uintptr_t)__builtin_frame_address(0);
    return true;
}

static inline void gate_leave(void) { gate_frame = 0; }

/* Reports that a block is about to be freed, and enters. A free counts at any depth, since a
 * new-handler makes room from inside the allocator; but only once, as when delete calls free.
 * Returns the `gate_frame` of before. */
__attribute__((always_inline)) static inline uintptr_t gate_enter_to_free(void *block) {
    uintptr_t outer_frame = gate_frame;
    gate_frame = outer_frame ?: (uintptr_t)__builtin_frame_address(0);
    if (block != gate_freed_block)
        allocator_took(block, allocator_taking(block));
    gate_freed_block = block;
    return outer_frame;
}

static inline void gate_leave_after_free(uintptr_t outer_frame) {
    gate_freed_block = NULL;
    gate_frame = outer_frame;
}

/* The body of a hook whose `call` returns a block of `size` bytes, or NULL. */
#define GATE_ALLOCATE(call, size)                                                                  \
    if (!gate_enter(__builtin_return_address(0)))                                                  \
        return call;                                                                               \
    void *block = call;                                                                            \
    if (block)                                                                                     \
        allocator_gave(block, size, HOOK_CALLER);                                                  \
    gate_leave();                                                                                  \
    return block

/* It counts as a free and then an allocation, whether or not the block moves. */
#define GATE_REALLOCATE(call, old, size, is_empty)                                                 \
    if (!gate_enter(__builtin_return_address(0)))                                                  \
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

/* Looks up the C++ operators. */
void operators_prepare(void);
