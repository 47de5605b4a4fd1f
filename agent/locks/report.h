/* What the hooks tell the collector, and what a thread remembers for that.
 *
 * No hook has a cleanup handler, so cancellation and exceptions pass as they would without it. A
 * wait that is left that way ends with the thread, or where its next one begins. */
#pragma once

#include "hook/hook.h"
#include "locks/java.h"
#include "locks/objects.h"
#include "next.h"
#include "system.h"
#include "wire/locks.h"

#include <pthread.h>
#include <semaphore.h>

/* A target's glibc may have these, though the one that we are built with does not. */
#if !__GLIBC_PREREQ(2, 31)
int pthread_clockjoin_np(pthread_t, void **, clockid_t, const struct timespec *);
int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_mutex_clocklock(pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockrdlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int sem_clockwait(sem_t *, clockid_t, const struct timespec *);
#endif

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

/* As DECLARE_NEXT, and looks it up at load: a later dlsym would wait for the loader's lock. */
#define HOOKED(name)                                                                               \
    DECLARE_NEXT(name);                                                                            \
    __attribute__((constructor(101))) static void find_##name(void) {                              \
        next_##name = dlsym(RTLD_NEXT, #name);                                                     \
    }                                                                                              \
    _Static_assert(true, "")

/* For what an allocator may call while it starts up, when dlsym would call it back. Until the
 * lookup, glibc's other name for the function serves. */
#define HOOKED_EARLY(name)                                                                         \
    __attribute__((weak, visibility("default"))) void early_##name(void);                          \
    __asm__(".symver early_" #name ", __" #name "@");                                              \
    static void *_Atomic next_##name = (void *)early_##name;                                       \
    HOOKED(name)

/* A lock that the thread has. The code that took it is to blame for the waits. */
struct hold {
    _Alignas(64) const void *address;
    const void *condition; /* whose woken waiters may need the lock, since `condition_ns` */
    uint64_t condition_ns;
    enum locks_kind kind;
    struct hook_kept_caller taker;
};

enum { MAX_HOLDS = 16 };

struct locks_thread {
    uint32_t hold_bits; /* which are in use */
    struct {
        bool is_open;
        bool is_users; /* the calls that it is made of are not reported */
        bool is_javas;
        int queue;
        const void *address;
        uint64_t begin_ns, cpu_time_ns;
    } wait;
    struct {
        const void *address;
        uint32_t arrival_count;
        uint64_t clock_ns;
    } last_release;
    struct {
        uint64_t monitor, clock_ns;
    } lapse; /* if the last wait was for a Java monitor, and timed out */
    struct java_waiter java;
    struct hold holds[MAX_HOLDS];
};

static inline struct locks_thread *locks_of(struct hook_thread *thread) {
    return (struct locks_thread *)thread - 1;
}

/* Around the call that waits. `address` may be NULL. Neither changes errno. */
void wait_begin(enum locks_kind kind, const void *address, struct hook_caller caller);
void wait_end(bool was_cancelled);

/* Likewise around a wait that the program reports itself. With `address` NULL, any one ends. */
void wait_begin_users(const void *address, const char *type, const char *name,
                      struct hook_caller caller);
void wait_end_users(const void *address, bool was_cancelled);

/* Another wait that is made of several calls, and ends as that does. It may be begun repeatedly. */
void wait_begin_whole(enum locks_kind kind, const void *address, struct hook_caller caller);

/* Ends the wait for a condition, whose mutex the thread then holds. */
void wait_end_with_mutex(const void *mutex, bool was_cancelled, struct hook_caller caller);

/* Before the object is signalled. */
void report_signal(enum locks_kind kind, const void *address, struct hook_caller caller);

void report_unlock(struct hook_thread *thread, enum locks_kind kind, const void *address,
                   const struct hold *hold, struct hook_caller caller);

ALWAYS_INLINE void signal_waiters(enum locks_kind kind, const void *address) {
    if (queue_may_exist(address))
        report_signal(kind, address, HOOK_CALLER);
}

ALWAYS_INLINE struct hold *hold_add(struct hook_thread *thread, enum locks_kind kind,
                                    const void *address, struct hook_caller caller) {
    struct locks_thread *locks = locks_of(thread);
    int index = __builtin_ctz(~locks->hold_bits | 1 << (MAX_HOLDS - 1));
    struct hold *hold = &locks->holds[index];
    locks->hold_bits |= 1 << index;
    hold->address = address;
    hold->kind = kind;
    hold->condition = NULL;
    hook_keep_caller(thread, caller, &hold->taker);
    return hold;
}

/* After the lock was taken. */
ALWAYS_INLINE void hold_begin(enum locks_kind kind, const void *address) {
    struct hook_thread *thread = hook_enter();
    if (thread) {
        hold_add(thread, kind, address, HOOK_CALLER);
        hook_leave(thread);
    }
}

/* Before it is let go; `is_last` unless a recursive lock stays held. */
ALWAYS_INLINE void hold_end(enum locks_kind kind, const void *address, bool is_last,
                            struct hook_caller caller) {
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return;
    struct locks_thread *locks = locks_of(thread);
    const struct hold *hold = NULL;
    for (uint32_t bits = locks->hold_bits; bits && !hold;) {
        int index = 31 - __builtin_clz(bits);
        bits ^= 1 << index;
        if (locks->holds[index].address == address) {
            hold = &locks->holds[index];
            locks->hold_bits ^= 1 << index;
        }
    }
    if (is_last && (queue_may_exist(address) || (hold && hold->condition)))
        report_unlock(thread, kind, address, hold, caller);
    hook_leave(thread);
}

/* The value of `call`, which waits. It gave up if `failure`, in terms of `result`, holds. */
#define WAITING(kind, address, call, failure)                                                      \
    ({                                                                                             \
        wait_begin(kind, address, HOOK_CALLER);                                                    \
        __auto_type result = (call);                                                               \
        wait_end(failure);                                                                         \
        result;                                                                                    \
    })

/* Whether an attempt that does not wait may go first, which is only to tell if there is a wait.
 * libc refuses a bad deadline even if the object is free. */
static inline bool may_try(void) {
    return atomic_load_explicit(&hook_is_active, memory_order_relaxed);
}
static inline bool may_try_until(clockid_t clock, const struct timespec *deadline) {
    return may_try() && (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < 1000000000;
}

/* The hooks that make and destroy an object. */
#define BORN(address, call) (birth_note(address, (uint64_t)__builtin_return_address(0)), (call))
#define DESTROYED(address, call) (birth_note(address, 0), (call))
