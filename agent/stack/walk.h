/* Unwinds the calling thread's stack where it lies. It neither allocates nor locks, and reads no
 * memory that the kernel has not vouched for. */
#pragma once

#include "python/weave.h"
#include "stack/code.h"

/* One for each thread. Starts zeroed. */
struct stack_walker {
    uintptr_t stack_begin, stack_end; /* the part of its own stack that is known to be there */
    bool met_generated_code;          /* in its last walk */
    struct code_table code;
    struct python_thread *python;
    bool has_python, was_woven; /* at the last walk, and when that was sent */
    struct unwind_result last_walk;
    struct {
        bool is_on, has_key, was_asked;
        uint64_t key;
    } pause; /* of its Python frames, while it is known to be without the GIL */
    char unwind_cache[128 << 10];
};

/* Stands between a walk and the stack. `word` holds what is at the address now, and may be changed.
 * False if the word is not to be used. */
struct stack_filter {
    void *context;
    bool (*pass)(void *context, uint64_t address, uint64_t *word);
};

/* For a thread whose stack is the one that the kernel or libc gave it. */
void stack_walker_begin(struct stack_walker *walker, bool is_first_thread);

/* Gives at least one address. `filter` may be NULL. */
struct unwind_result stack_walk(struct stack_walker *walker, struct channel_writer *writer,
                                const struct unwind_registers *registers,
                                const struct stack_filter *filter, uint64_t *addresses,
                                size_t capacity);

/* Turns the addresses of the last walk into frames, in place, and sends them as STACK_FRAMES with
 * Python's among them. `count` becomes the number that were sent. */
bool stack_send(struct stack_walker *walker, struct channel_writer *writer, uint64_t *addresses,
                size_t *count);

/* Stands for the frames that a walk would now weave in, which the stack's words do not decide. */
uint64_t stack_woven_key(struct stack_walker *walker, struct channel_writer *writer);

/* The thread is letting go of the GIL, which no other can have yet. Until it has the lock again its
 * Python frames stand still, so one reading serves every key. */
void stack_pause_python(struct stack_walker *walker, struct channel_writer *writer);
static inline void stack_resume_python(struct stack_walker *walker) { walker->pause.is_on = false; }

/* Whether the address is on the thread's own stack, of which it may learn `farthest` bytes more. */
bool stack_is_own_within(struct stack_walker *walker, uintptr_t address, size_t farthest);

static inline bool stack_is_own(struct stack_walker *walker, uintptr_t address) {
    return stack_is_own_within(walker, address, 256 << 10);
}
