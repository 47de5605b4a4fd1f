/* The frame of a library whose hooks report calls with their stacks. It joins the collector at load
 * and after a fork, and gives each thread its state. collect/agent/hooked.h is the other end.
 *
 * The library defines `preloaded_library`, with `hook_retire`, and `hook_thread_size`. A hook goes:
 *
 *     struct hook_thread *thread = hook_enter();
 *     if (thread) {
 *         struct my_message message = {hook_clock_ns(), hook_stack(thread, HOOK_CALLER)};
 *         channel_send(&thread->writer, MY_KIND, &message, sizeof message);
 *         hook_leave(thread);
 *     }
 *
 * None of this changes errno, locks, or is a cancellation point. */
#pragma once

#include "cpu.h"
#include "preload/library.h"
#include "stack/walk.h"
#include "wire/hook.h"

enum { HOOK_MAX_FRAMES = 4096, HOOK_CHECKED_WORDS = 120, HOOK_KEPT_WORDS = 24 };

/* The registers that the caller of a hook will have when it returns. */
struct hook_caller {
    uint64_t ip, sp, bp;
};

/* For use in the hook itself, or in a function that is always inlined into it. */
#define HOOK_CALLER ((struct hook_caller){CPU_CALLER_REGISTERS})

/* A call whose stack may be wanted later, with the innermost frames, which will be gone by then. */
struct hook_kept_caller {
    struct hook_caller caller;
    uint64_t size; /* of `words`, which are a copy from `caller.sp` on */
    _Alignas(16) uint64_t words[HOOK_KEPT_WORDS];
};

/* The words of the stack that decided a walk, and the interpreter's frames that were woven in.
 * While they stay the same, so does its outcome. */
struct hook_memo {
    struct hook_caller caller; /* `bp` is 0 if it had no say */
    uint64_t woven_key;
    uint32_t count;
    bool lacks_copy; /* there was no time for one, so it serves only while that lasts */
    uint32_t offsets[HOOK_CHECKED_WORDS]; /* from `caller.sp` */
    uint64_t words[HOOK_CHECKED_WORDS];
};

struct hook_read {
    uint64_t address, word;
};

struct hook_thread {
    /* Of the hook that it is in, or 0. A call meanwhile is from a signal handler, or from us. */
    volatile uintptr_t busy_frame;
    struct channel_writer writer;
    uint32_t index; /* small, and no other live thread's */

    /* Private. */
    uint32_t end_count, memo_count;
    uint64_t copied_until_ns;             /* when the copies that it has sent are paid for */
    uint8_t latest_memos[64];             /* by the hash of a caller: where to look first */
    uint16_t memo_tags[HOOK_STACK_SLOTS]; /* that hash, or 0 if the slot cannot be used again */
    struct stack_walker walker;
    struct hook_read reads[8 * HOOK_CHECKED_WORDS];
    uint64_t addresses[HOOK_MAX_FRAMES];
    struct hook_memo memos[HOOK_STACK_SLOTS];
};

/* Of the library's own state for a thread, which starts zeroed. */
extern const size_t hook_thread_size;
static inline void *hook_thread_state(struct hook_thread *thread) {
    return (char *)thread - hook_thread_size;
}

/* The number that the collector gave, once a thread has been entered. */
uint64_t hook_setting(void);

/* Joins the collector, unless that has been tried. It runs at load; a hook may call it sooner, from
 * the first thread, once `environ` is set, and where libc holds none of its locks. */
void hook_start(void);

void hook_retire(void);

/* A library may define these. The first runs at load, and can keep it idle; the second is its last
 * word in a thread.
 */
bool hook_prepare(void);
void hook_end_thread(struct hook_thread *thread);

/* Private. */
extern _Thread_local struct hook_thread *hook_current __attribute__((tls_model("initial-exec")));
extern atomic_bool hook_is_active;
struct hook_thread *hook_begin_thread(void);

/* The calling thread; NULL if the call is not to be reported. Leave before any call that may block
 * or run the program's code. */
__attribute__((always_inline)) static inline struct hook_thread *hook_enter(void) {
    struct hook_thread *thread = hook_current;
    if (!atomic_load_explicit(&hook_is_active, memory_order_relaxed))
        return NULL;
    if (__builtin_expect(!thread, false))
        thread = hook_begin_thread();
    if (!thread || thread->busy_frame)
        return NULL;
    thread->busy_frame = (uintptr_t)__builtin_frame_address(0);
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

static inline void hook_leave(struct hook_thread *thread) {
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy_frame = 0;
}

/* The calling thread, busy or not, without entering it; NULL if it has no state. */
struct hook_thread *hook_peek(void);

/* Leaves for a hook that a signal handler jumps out of, and drops what it may have half done. */
void hook_recover(struct hook_thread *thread);

/* CLOCK_MONOTONIC, without a system call where the kernel allows. */
uint64_t hook_clock_ns(void);

/* The slot of the stack, which is sent if it is new; 0 if there was no room. The next new stack may
 * take that slot. One that was seen before costs a comparison for each frame. */
uint32_t hook_stack(struct hook_thread *thread, struct hook_caller caller);

/* While this stays the same, each slot keeps its stack. */
static inline uint32_t hook_walk_count(const struct hook_thread *thread) {
    return thread->memo_count;
}

/* The same for calls that may come from ever new stacks: once the thread has walked so many, it
 * takes only the innermost frames. */
enum { HOOK_FRUGAL_WALKS = 4096, HOOK_FRUGAL_FRAMES = 12 };
uint32_t hook_frugal_stack(struct hook_thread *thread, struct hook_caller caller);

/* A stack of just the call that returns to `ip`. */
uint32_t hook_call_site(struct hook_thread *thread, uint64_t ip);

/* Costs a few nanoseconds. */
static inline void hook_keep_caller(struct hook_thread *thread, struct hook_caller caller,
                                    struct hook_kept_caller *out) {
    uint64_t page_left = 4096 - caller.sp % 4096;
    out->caller = caller;
    out->size = sizeof out->words;
    if (page_left >= sizeof out->words ||
        stack_is_own(&thread->walker, caller.sp + sizeof out->words)) {
        typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
#pragma GCC unroll 16
        for (size_t i = 0; i < HOOK_KEPT_WORDS / 2; i++)
            ((volatile pair *)out->words)[i] = ((const pair *)caller.sp)[i];
    } else {
        memcpy(out->words, (const void *)caller.sp, out->size = page_left);
    }
}

/* As `hook_stack`, for an earlier call of this thread. Frames beyond the copy are taken from the
 * stack of `now`, and where that does not reach them the stack is cut. */
uint32_t hook_kept_stack(struct hook_thread *thread, const struct hook_kept_caller *kept,
                         struct hook_caller now);
