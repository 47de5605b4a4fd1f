/* A thread's Python frames, and where they belong among its native ones. Nothing here allocates.
 *
 * Each call of the evaluation loop runs one or more Python frames, and keeps a record on the
 * machine's stack: its anchor. The native frame that holds the anchor is the one to replace. */
#pragma once

#include "runtime/python/layout.h"
#include "unwind/unwind.h"

struct python_frame {
    uint64_t code;        /* the code object's address */
    uint64_t instruction; /* as the version has it; see `python_code_offset` */
    uint64_t anchor;
    uint32_t host; /* after `python_place_frames`: the index of the native frame to replace */
    bool is_generator;
};

/* The frames of a thread that stands still, innermost first. Gives 0 if there are none or too many,
 * or if the thread was caught while it links one. */
size_t python_read_frames(const struct python *python, const struct runtime_memory *memory,
                          uint64_t thread_state, struct python_frame *frames, size_t capacity);

/* Sets each frame's `host`. Where the native walk was cut, those beyond its end get `native.count`.
 * False if the two do not fit, and then only the native frames may be used. */
bool python_place_frames(struct python_frame *frames, size_t count,
                         const struct unwind_place *places, struct unwind_result native);
