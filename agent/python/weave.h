/* Weaves the calling thread's Python frames into its native ones, from a signal handler or a hook.
 * Like the walk, it neither allocates nor locks, and reads nothing that might not be there. */
#pragma once

#include "runtime/python/frames.h"
#include "stack/code.h"

/* What a thread needs for it: mapped when it first meets Python, and kept. */
struct python_thread;

/* Whether the process has a Python that can be read, as far as the table has seen its modules.
 * `*thread` starts as NULL. */
bool python_find(struct python_thread **thread, struct code_table *table,
                 struct channel_writer *writer);

/* The rest is for a thread that has just found it. */

/* Where the native walk is to leave the places of its frames; there is room for STACK_MAX_FRAMES.
 */
struct unwind_place *python_places(struct python_thread *thread);

/* Differs whenever the thread's frames would be woven differently; 0 if there are none. It is
 * faster if the caller knows that no other thread can have the GIL. */
uint64_t python_own_key(struct python_thread *thread, bool has_gil);

/* Takes the frames of a native walk as STACK_FRAMES has them. Gives the woven ones, having sent the
 * code objects that are new, or NULL if the native ones are all there is to say. */
const uint64_t *python_weave(struct python_thread *thread, struct channel_writer *writer,
                             const uint64_t *native, struct unwind_result walk, size_t *count);
