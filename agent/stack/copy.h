/* Sends a copy of the calling thread's stack, for the collector to walk where the thread cannot. */
#pragma once

#include "stack/walk.h"

/* A thread lets this much time pass for each byte, so that the collector keeps up: 100 MB/s. */
enum { STACK_COPY_BYTE_PRICE_NS = 10 };

/* Whether the collector may get further than the last walk, which had room for `capacity` frames.
 * It would not find Python's. */
static inline bool stack_needs_copy(const struct stack_walker *walker, size_t capacity) {
    bool is_stuck = !walker->last_walk.is_complete && walker->last_walk.count < capacity;
    return !walker->has_python && (walker->met_generated_code || is_stuck);
}

/* Follows the frames of the walk that began with `registers`. `innermost` stands in for the start
 * of the stack, and may be empty. Returns how many bytes were sent, which may be none. */
size_t stack_send_copy(struct stack_walker *walker, struct channel_writer *writer,
                       const struct unwind_registers *registers, bool is_at_call,
                       struct bytes innermost);
