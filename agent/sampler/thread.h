/* A sampled thread: its signal stack, its timer, and all that the handler needs. The memory is
 * mapped once and passes to a later thread when this one ends. */
#pragma once

#include "stack/walk.h"
#include "wire/sampler.h"

#include <signal.h>

struct sampled_thread {
    uint32_t index;    /* in the table of threads */
    bool is_adopted;   /* it began in the handler, and will end without a word */
    _Atomic int timer; /* the kernel's id, or -1 */
    void *(*routine)(void *argument);
    void *argument;
    stack_t program_stack; /* the signal stack that the program believes it has */
    struct channel_writer writer;
    char name[SAMPLER_NAME_SIZE];
    uint32_t lost_ticks, skipped_ticks;
    uint64_t rest_end_ns; /* in its CPU time: until then, ticks pass to the next sample */
    bool watches_kernel;  /* its timer is for that alone */
    bool is_signalled;    /* by the collector, which takes a few milliseconds to begin */
    uint64_t ticked_ns, user_ticked_ns; /* its tick clocks, when they were last read */
    struct stack_walker walker;
    struct {
        struct sampler_sample sample;
        struct sampler_state state;
    } message; /* here, as the program's signal stack may be small */
    uint64_t addresses[STACK_MAX_FRAMES];
};

/* Once, with the interval that the collector asks of timers. */
void thread_prepare(uint64_t interval_ns, bool with_kernel_ticks);

/* Memory for a thread that is about to start; NULL if there is none, and it goes unsampled. */
struct sampled_thread *thread_reserve(void);
void thread_unreserve(struct sampled_thread *thread);

/* Starts and stops sampling the calling thread. */
void thread_begin(struct sampled_thread *thread);
void thread_end(struct sampled_thread *thread);

/* Starts sampling a thread that is in the handler, and has the signal stack `*present`, which is
 * updated. It must be running on `thread_stack_top`. */
void thread_adopt(struct sampled_thread *thread, stack_t *present);
static inline void *thread_stack_top(struct sampled_thread *thread) { return thread; }

/* Takes back the memory of adopted threads that have ended, before their ids are used again. */
void thread_reap_adopted(void);

/* In a forked child: the other threads are gone, and the calling one starts anew. */
void thread_restart_after_fork(struct sampled_thread *thread);

/* NULL if the calling thread is not sampled. It needs no thread-local storage, which Go replaces.
 */
struct sampled_thread *thread_current(void);

/* The time of the ticks since the last call, if they all met the thread in the kernel; else 0. */
uint64_t thread_take_kernel_ticks(struct sampled_thread *thread);

void thread_stop_timer(struct sampled_thread *thread);
void thread_stop_all_timers(void);

/* Sends SAMPLER_THREAD_NAME if the name has changed. */
void thread_report_name(struct sampled_thread *thread);

/* sigaltstack, as the program must see it. Returns 0 or the negated errno. */
int thread_set_signal_stack(struct sampled_thread *thread, const stack_t *wanted, stack_t *old);
