/* Objects that nobody holds: conditions, semaphores, barriers, once and futexes. Whoever signals
 * them is to blame for the waits. */
#include "locks/python.h"
#include "locks/report.h"
#include "preload/sandbox.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

/* On x86-64 glibc has two versions of these, and before 2.36 dlsym finds the old one. Asking for
 * the new one by name would pass over other libraries that stand in for it. */
static void *find_condition_function(void *_Atomic *remembered, const char *name) {
    if (!atomic_load_explicit(remembered, memory_order_relaxed)) {
        void *next = dlsym(RTLD_NEXT, name);
        bool is_old = next == dlvsym(RTLD_NEXT, name, GLIBC_SINCE("2.2.5"));
        *remembered = is_old ? dlvsym(RTLD_NEXT, name, GLIBC_SINCE("2.3.2")) : next;
    }
    return atomic_load_explicit(remembered, memory_order_relaxed);
}

#define NEXT_NEW(name) ((__typeof__(name) *)find_condition_function(&next_##name, #name))

DECLARE_NEXT(pthread_cond_init);
DECLARE_NEXT(pthread_cond_destroy);
DECLARE_NEXT(pthread_cond_wait);
DECLARE_NEXT(pthread_cond_timedwait);
DECLARE_NEXT(pthread_cond_signal);
DECLARE_NEXT(pthread_cond_broadcast);

__attribute__((constructor)) static void find_condition_functions(void) {
    (void)NEXT_NEW(pthread_cond_init), (void)NEXT_NEW(pthread_cond_destroy);
    (void)NEXT_NEW(pthread_cond_wait), (void)NEXT_NEW(pthread_cond_timedwait);
    (void)NEXT_NEW(pthread_cond_signal), (void)NEXT_NEW(pthread_cond_broadcast);
}

HOOKED(pthread_cond_clockwait);
HOOKED(cnd_init);
HOOKED(cnd_destroy);
HOOKED(cnd_wait);
HOOKED(cnd_timedwait);
HOOKED(cnd_signal);
HOOKED(cnd_broadcast);
HOOKED(sem_init);
HOOKED(sem_destroy);
HOOKED(sem_wait);
HOOKED(sem_trywait);
HOOKED(sem_timedwait);
HOOKED(sem_clockwait);
HOOKED(sem_post);
HOOKED(pthread_barrier_init);
HOOKED(pthread_barrier_destroy);
HOOKED(pthread_barrier_wait);
HOOKED_EARLY(pthread_once);
HOOKED(call_once);

#define AWAIT_CONDITION(condition, mutex, call)                                                    \
    ({                                                                                             \
        hold_end(LOCKS_MUTEX, mutex, true, HOOK_CALLER);                                           \
        bool is_gil = gil_await((const pthread_cond_t *)(condition), HOOK_CALLER);                 \
        if (!is_gil)                                                                               \
            wait_begin(LOCKS_CONDITION, condition, HOOK_CALLER);                                   \
        int result = (call);                                                                       \
        wait_end_with_mutex(mutex, result != 0, HOOK_CALLER);                                      \
        if (is_gil)                                                                                \
            gil_wake((const pthread_cond_t *)(condition));                                         \
        result;                                                                                    \
    })

EXPORTED int pthread_cond_init(pthread_cond_t *cond, const pthread_condattr_t *cond_attr) {
    gil_note_condition(cond, __builtin_return_address(0));
    return BORN(cond, NEXT_NEW(pthread_cond_init)(cond, cond_attr));
}

EXPORTED int pthread_cond_destroy(pthread_cond_t *cond) {
    gil_note_condition(cond, NULL);
    return DESTROYED(cond, NEXT_NEW(pthread_cond_destroy)(cond));
}

EXPORTED int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex) {
    return AWAIT_CONDITION(cond, mutex, NEXT_NEW(pthread_cond_wait)(cond, mutex));
}

EXPORTED int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                                    const struct timespec *abstime) {
    return AWAIT_CONDITION(cond, mutex, NEXT_NEW(pthread_cond_timedwait)(cond, mutex, abstime));
}

EXPORTED int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                                    clockid_t clock_id, const struct timespec *abstime) {
    return AWAIT_CONDITION(cond, mutex,
                           NEXT(pthread_cond_clockwait)(cond, mutex, clock_id, abstime));
}

EXPORTED int pthread_cond_signal(pthread_cond_t *cond) {
    if (!gil_signal(cond, HOOK_CALLER))
        signal_waiters(LOCKS_CONDITION, cond);
    return NEXT_NEW(pthread_cond_signal)(cond);
}

EXPORTED int pthread_cond_broadcast(pthread_cond_t *cond) {
    signal_waiters(LOCKS_CONDITION, cond);
    return NEXT_NEW(pthread_cond_broadcast)(cond);
}

EXPORTED int cnd_init(cnd_t *cond) { return BORN(cond, NEXT(cnd_init)(cond)); }
EXPORTED void cnd_destroy(cnd_t *cond) { DESTROYED(cond, NEXT(cnd_destroy)(cond)); }

EXPORTED int cnd_wait(cnd_t *cond, mtx_t *mutex) {
    return AWAIT_CONDITION(cond, mutex, NEXT(cnd_wait)(cond, mutex));
}

EXPORTED int cnd_timedwait(cnd_t *restrict cond, mtx_t *restrict mutex,
                           const struct timespec *restrict time_point) {
    return AWAIT_CONDITION(cond, mutex, NEXT(cnd_timedwait)(cond, mutex, time_point));
}

EXPORTED int cnd_signal(cnd_t *cond) {
    signal_waiters(LOCKS_CONDITION, cond);
    return NEXT(cnd_signal)(cond);
}

EXPORTED int cnd_broadcast(cnd_t *cond) {
    signal_waiters(LOCKS_CONDITION, cond);
    return NEXT(cnd_broadcast)(cond);
}

/* All of Python's locks are made by one line of the interpreter. */
EXPORTED int sem_init(sem_t *sem, int pshared, unsigned value) {
    static _Atomic uint64_t serial = BIRTH_IS_SERIAL;
    const void *ip = __builtin_return_address(0);
    birth_note(sem, interpreter_has_code(ip) ? ++serial : (uint64_t)ip);
    return NEXT(sem_init)(sem, pshared, value);
}

EXPORTED int sem_destroy(sem_t *sem) { return DESTROYED(sem, NEXT(sem_destroy)(sem)); }

static bool try_semaphore(sem_t *sem) {
    pthread_testcancel(); /* as the real call does, even if it need not wait */
    int saved_errno = errno, result = NEXT(sem_trywait)(sem);
    errno = saved_errno;
    return result == 0;
}

#define AWAIT_SEMAPHORE(can_try, call)                                                             \
    ((can_try) && try_semaphore(sem) ? 0 : WAITING(LOCKS_SEMAPHORE, sem, call, result != 0))

EXPORTED int sem_wait(sem_t *sem) { return AWAIT_SEMAPHORE(may_try(), NEXT(sem_wait)(sem)); }

EXPORTED int sem_timedwait(sem_t *sem, const struct timespec *abstime) {
    return AWAIT_SEMAPHORE(may_try_until(CLOCK_REALTIME, abstime),
                           NEXT(sem_timedwait)(sem, abstime));
}

EXPORTED int sem_clockwait(sem_t *sem, clockid_t clock, const struct timespec *abstime) {
    return AWAIT_SEMAPHORE(may_try_until(clock, abstime), NEXT(sem_clockwait)(sem, clock, abstime));
}

EXPORTED int sem_post(sem_t *sem) {
    signal_waiters(LOCKS_SEMAPHORE, sem);
    return NEXT(sem_post)(sem);
}

EXPORTED int pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *attr,
                                  unsigned count) {
    return BORN(barrier, NEXT(pthread_barrier_init)(barrier, attr, count));
}

EXPORTED int pthread_barrier_destroy(pthread_barrier_t *barrier) {
    return DESTROYED(barrier, NEXT(pthread_barrier_destroy)(barrier));
}

EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier) {
    return WAITING(LOCKS_BARRIER, barrier, NEXT(pthread_barrier_wait)(barrier), result > 0);
}

/* The routine takes no argument, so this carries the call to `run_once`. */
static _Thread_local struct once_call {
    const int *once;
    void (*routine)(void);
    struct hook_caller caller;
} once_call __attribute__((tls_model("initial-exec")));

static void run_once(void) {
    struct once_call call = once_call;
    wait_end(false); /* in case the thread before it gave up */
    call.routine();
    report_signal(LOCKS_ONCE, call.once, call.caller);
}

/* The routine to give to libc. */
ALWAYS_INLINE void (*prepare_once(const int *once, void (*routine)(void)))(void) {
    enum { IS_RUNNING = 1, IS_DONE = 2 };
    int state = __atomic_load_n(once, __ATOMIC_RELAXED);
    if (state & IS_DONE || !may_try())
        return routine;
    once_call = (struct once_call){once, routine, HOOK_CALLER};
    if (state & IS_RUNNING)
        wait_begin(LOCKS_ONCE, once, HOOK_CALLER);
    return run_once;
}

EXPORTED int pthread_once(pthread_once_t *once_control, void (*init_routine)(void)) {
    void (*routine)(void) = prepare_once(once_control, init_routine);
    if (routine == init_routine)
        return NEXT(pthread_once)(once_control, routine);
    int result = NEXT(pthread_once)(once_control, routine);
    wait_end(false);
    return result;
}

EXPORTED void call_once(once_flag *flag, void (*func)(void)) {
    void (*routine)(void) = prepare_once(&flag->__data, func);
    NEXT(call_once)(flag, routine);
    if (routine != func)
        wait_end(false);
}

EXPORTED long hook_syscall(long number, long a, long b, long c, long d, long e,
                           long f) __asm__("syscall");

/* Other calls are passed on by a jump, since `clone` returns on another stack. */
long hook_syscall(long number, long a, long b, long c, long d, long e, long f) {
    const void *word = (const void *)a;
    switch (number == SYS_futex ? (int)b & FUTEX_CMD_MASK : -1) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
    case FUTEX_LOCK_PI:
        return WAITING(LOCKS_FUTEX, word, sandbox_syscall(number, a, b, c, d, e, f),
                       result < 0 && errno != EAGAIN);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
    case FUTEX_WAKE_OP:
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
    case FUTEX_UNLOCK_PI:
        signal_waiters(LOCKS_FUTEX, word);
        break;
    default:
        break;
    }
    return sandbox_syscall(number, a, b, c, d, e, f);
}
