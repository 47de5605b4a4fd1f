/* Finds a thread's state from outside, in the interpreters' lists. Other threads may change those
 * meanwhile, so a search can miss. Nothing here allocates. */
#pragma once

#include "runtime/python/layout.h"

struct python_listed {
    uint64_t state; /* its address */
    uint64_t id;    /* the pthread_t, which on x86-64 is the thread pointer too */

    /* Private. */
    uint64_t interpreter;
    uint32_t step_count;
};

/* Moves on to the next state, from one that is zeroed to the first. False after the last. A thread
 * may have several: one in each interpreter, and those of threads that it is about to start. */
bool python_next_thread(const struct python *python, const struct runtime_memory *memory,
                        struct python_listed *thread);

/* Whether the state is, or was last, that thread's. */
bool python_thread_has_id(const struct python *python, const struct runtime_memory *memory,
                          uint64_t state, uint64_t id);

/* The id of the thread that has this stack pointer, if that is one of Python's; else another's. */
uint64_t python_thread_id_near(const struct python *python, const struct runtime_memory *memory,
                               uint64_t stack_pointer);
