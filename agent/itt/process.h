/* The library's state in a process and in each thread, and its tie to a collection.
 *
 * Without a collector the library idles, keeps what a later one needs, and looks for one now and
 * then. Each collection that the process joins, and each fork, starts a new epoch, in which names
 * and threads are announced afresh. Every call runs between `thread_enter` and `thread_leave`. */
#pragma once

#include "abi.h"
#include "channel.h"
#include "clocks.h"
#include "wire/itt.h"

struct open_task {
    uint64_t begin_ns;
    struct name *domain, *name;
    uint32_t details_offset;
};

struct thread {
    struct channel_writer writer;
    struct thread_clock clock;
    uint32_t epoch; /* 0 while there is no collector */
    volatile bool is_busy;
    bool is_announced, is_ignored;
    struct name *name;
    uintptr_t stack_begin, stack_size; /* the size is 0 until a task needs it */
    uint32_t depth, excess_depth;
    uint32_t details_size;
    char details[4 * ITT_MAX_TEXT]; /* the metadata of the open tasks, outermost first */
    struct open_task tasks[ITT_MAX_DEPTH];
};

/* NULL if memory is short, or in a signal handler that interrupted another call. */
struct thread *thread_enter(void);

static inline void thread_leave(struct thread **thread) {
    atomic_signal_fence(memory_order_seq_cst);
    if (*thread)
        (*thread)->is_busy = false;
}

/* Declares `thread` for the rest of the scope. */
#define ENTER(thread) __attribute__((cleanup(thread_leave))) struct thread *thread = thread_enter()

static inline bool thread_is_live(const struct thread *thread) { return thread && thread->epoch; }

bool thread_send_moment(struct thread *thread, enum itt_message kind, struct name *name);

bool process_traces_runtimes(void);

/* One lock guards all that threads share. Nested tasks do not take it.
 *
 * It is not held across a fork, where the program's own handlers make calls and wait for threads
 * that do. A child finds it free, so what it guards must be usable after every single store. */
void process_lock(void);
void process_unlock(void);

/* Zeroed memory that is never freed, or NULL; under the lock. It does not come from malloc, since
 * allocators make ITT calls too. */
void *process_allocate(size_t size);

/* The time that the program gave, or else now. */
static inline uint64_t thread_time_ns(struct thread *thread, const struct itt_clock *clock,
                                      uint64_t ticks) {
    return ticks == ITT_NO_TIME ? thread_clock_ns(&thread->clock) : clock_convert_ns(clock, ticks);
}
