/* Mutexes, read-write locks and spin locks. Each is tried first, so a free one costs no report. */
#include "base/host.h"
#include "locks/report.h"

#include <errno.h>
#include <pthread.h>
#include <threads.h>

HOOKED_EARLY(pthread_mutex_init);
HOOKED_EARLY(pthread_mutex_destroy);
HOOKED_EARLY(pthread_mutex_lock);
HOOKED_EARLY(pthread_mutex_trylock);
HOOKED_EARLY(pthread_mutex_unlock);
HOOKED(pthread_mutex_timedlock);
HOOKED(pthread_mutex_clocklock);
HOOKED(mtx_init);
HOOKED(mtx_destroy);
HOOKED(mtx_lock);
HOOKED(mtx_trylock);
HOOKED(mtx_timedlock);
HOOKED(mtx_unlock);
HOOKED(pthread_rwlock_init);
HOOKED(pthread_rwlock_destroy);
HOOKED(pthread_rwlock_rdlock);
HOOKED(pthread_rwlock_tryrdlock);
HOOKED(pthread_rwlock_timedrdlock);
HOOKED(pthread_rwlock_clockrdlock);
HOOKED(pthread_rwlock_wrlock);
HOOKED(pthread_rwlock_trywrlock);
HOOKED(pthread_rwlock_timedwrlock);
HOOKED(pthread_rwlock_clockwrlock);
HOOKED(pthread_rwlock_unlock);
HOOKED(pthread_spin_init);
HOOKED(pthread_spin_destroy);
HOOKED(pthread_spin_lock);
HOOKED(pthread_spin_trylock);
HOOKED(pthread_spin_unlock);

ALWAYS_INLINE int taken(enum locks_kind kind, const volatile void *lock, int result) {
    if (result == 0 || result == EOWNERDEAD)
        hold_begin(kind, (const void *)lock);
    return result;
}

#define TAKE(kind, lock, is_got, call)                                                             \
    taken(kind, lock,                                                                              \
          (is_got)                                                                                 \
              ? 0                                                                                  \
              : WAITING(kind, (const void *)(lock), call, result != 0 && result != EOWNERDEAD))

/* Robust, or with a priority protocol. A failed attempt on those can change their state. */
static bool is_special(const pthread_mutex_t *mutex) { return mutex->__data.__kind & 0x70; }

static bool looks_free(const pthread_mutex_t *mutex) {
    enum { PRIORITY_PROTECT = 0x40, CEILING_SHIFT = 19 };
    int word = __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
    return (mutex->__data.__kind & PRIORITY_PROTECT ? word & ((1 << CEILING_SHIFT) - 1) : word) ==
           0;
}

#define TAKE_MUTEX(mutex, can_try, call)                                                           \
    (is_special(mutex) && looks_free(mutex)                                                        \
         ? taken(LOCKS_MUTEX, mutex, call)                                                         \
         : TAKE(LOCKS_MUTEX, mutex,                                                                \
                (can_try) && !is_special(mutex) && NEXT(pthread_mutex_trylock)(mutex) == 0, call))

EXPORTED int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *mutexattr) {
    return BORN(mutex, NEXT(pthread_mutex_init)(mutex, mutexattr));
}

EXPORTED int pthread_mutex_destroy(pthread_mutex_t *mutex) {
    return DESTROYED(mutex, NEXT(pthread_mutex_destroy)(mutex));
}

/* Apart, and reached by a jump, so that the common case has few registers to save. Profiles
 * show its name. */
__attribute__((noinline)) static int pthread_mutex_lock_slow_path(pthread_mutex_t *mutex) {
    return TAKE_MUTEX(mutex, false, NEXT(pthread_mutex_lock)(mutex));
}

EXPORTED int pthread_mutex_lock(pthread_mutex_t *mutex) {
    if (is_special(mutex) || !may_try() || NEXT(pthread_mutex_trylock)(mutex) != 0)
        return pthread_mutex_lock_slow_path(mutex);
    hold_begin(LOCKS_MUTEX, mutex);
    return 0;
}

EXPORTED int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime) {
    return TAKE_MUTEX(mutex, may_try(), NEXT(pthread_mutex_timedlock)(mutex, abstime));
}

EXPORTED int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
                                     const struct timespec *abstime) {
    return TAKE_MUTEX(mutex, may_try_until(clockid, abstime),
                      NEXT(pthread_mutex_clocklock)(mutex, clockid, abstime));
}

EXPORTED int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    return taken(LOCKS_MUTEX, mutex, NEXT(pthread_mutex_trylock)(mutex));
}

EXPORTED int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    hold_end(LOCKS_MUTEX, mutex, mutex->__data.__count <= 1, HOOK_CALLER);
    return NEXT(pthread_mutex_unlock)(mutex);
}

EXPORTED int mtx_init(mtx_t *mutex, int type) { return BORN(mutex, NEXT(mtx_init)(mutex, type)); }
EXPORTED void mtx_destroy(mtx_t *mutex) { DESTROYED(mutex, NEXT(mtx_destroy)(mutex)); }
EXPORTED int mtx_trylock(mtx_t *mutex) {
    return taken(LOCKS_MUTEX, mutex, NEXT(mtx_trylock)(mutex));
}

EXPORTED int mtx_lock(mtx_t *mutex) {
    return TAKE(LOCKS_MUTEX, mutex, may_try() && NEXT(mtx_trylock)(mutex) == thrd_success,
                NEXT(mtx_lock)(mutex));
}

EXPORTED int mtx_timedlock(mtx_t *restrict mutex, const struct timespec *restrict time_point) {
    return TAKE(LOCKS_MUTEX, mutex, may_try() && NEXT(mtx_trylock)(mutex) == thrd_success,
                NEXT(mtx_timedlock)(mutex, time_point));
}

EXPORTED int mtx_unlock(mtx_t *mutex) {
    hold_end(LOCKS_MUTEX, mutex, ((pthread_mutex_t *)mutex)->__data.__count <= 1, HOOK_CALLER);
    return NEXT(mtx_unlock)(mutex);
}

EXPORTED int pthread_rwlock_init(pthread_rwlock_t *rwlock, const pthread_rwlockattr_t *attr) {
    return BORN(rwlock, NEXT(pthread_rwlock_init)(rwlock, attr));
}

EXPORTED int pthread_rwlock_destroy(pthread_rwlock_t *rwlock) {
    return DESTROYED(rwlock, NEXT(pthread_rwlock_destroy)(rwlock));
}

#define TAKE_RWLOCK(way, can_try, call)                                                            \
    TAKE(LOCKS_RWLOCK, rwlock, (can_try) && NEXT(pthread_rwlock_try##way)(rwlock) == 0, call)

#define HOOK_RWLOCK(way)                                                                           \
    EXPORTED int pthread_rwlock_##way(pthread_rwlock_t *rwlock) {                                  \
        return TAKE_RWLOCK(way, may_try(), NEXT(pthread_rwlock_##way)(rwlock));                    \
    }                                                                                              \
    EXPORTED int pthread_rwlock_try##way(pthread_rwlock_t *rwlock) {                               \
        return taken(LOCKS_RWLOCK, rwlock, NEXT(pthread_rwlock_try##way)(rwlock));                 \
    }                                                                                              \
    EXPORTED int pthread_rwlock_timed##way(pthread_rwlock_t *rwlock,                               \
                                           const struct timespec *abstime) {                       \
        return TAKE_RWLOCK(way, may_try_until(CLOCK_REALTIME, abstime),                            \
                           NEXT(pthread_rwlock_timed##way)(rwlock, abstime));                      \
    }                                                                                              \
    EXPORTED int pthread_rwlock_clock##way(pthread_rwlock_t *rwlock, clockid_t clockid,            \
                                           const struct timespec *abstime) {                       \
        return TAKE_RWLOCK(way, may_try_until(clockid, abstime),                                   \
                           NEXT(pthread_rwlock_clock##way)(rwlock, clockid, abstime));             \
    }

HOOK_RWLOCK(rdlock)
HOOK_RWLOCK(wrlock)

EXPORTED int pthread_rwlock_unlock(pthread_rwlock_t *rwlock) {
    hold_end(LOCKS_RWLOCK, rwlock, true, HOOK_CALLER);
    return NEXT(pthread_rwlock_unlock)(rwlock);
}

EXPORTED int pthread_spin_init(pthread_spinlock_t *lock, int pshared) {
    return BORN((const void *)lock, NEXT(pthread_spin_init)(lock, pshared));
}

EXPORTED int pthread_spin_destroy(pthread_spinlock_t *lock) {
    return DESTROYED((const void *)lock, NEXT(pthread_spin_destroy)(lock));
}

/* A spin that is over in about a microsecond would cost more to report than it took. */
ALWAYS_INLINE bool spin_briefly(pthread_spinlock_t *lock) {
    enum { TURNS = 32, FREE = 1 };
    for (int turn = 0; turn < TURNS; turn++) {
        if (*lock == FREE && NEXT(pthread_spin_trylock)(lock) == 0)
            return true;
        host_relax();
    }
    return false;
}

EXPORTED int pthread_spin_lock(pthread_spinlock_t *lock) {
    return TAKE(LOCKS_SPIN_LOCK, lock, may_try() && spin_briefly(lock),
                NEXT(pthread_spin_lock)(lock));
}

EXPORTED int pthread_spin_trylock(pthread_spinlock_t *lock) {
    return taken(LOCKS_SPIN_LOCK, lock, NEXT(pthread_spin_trylock)(lock));
}

EXPORTED int pthread_spin_unlock(pthread_spinlock_t *lock) {
    hold_end(LOCKS_SPIN_LOCK, (const void *)lock, true, HOOK_CALLER);
    return NEXT(pthread_spin_unlock)(lock);
}
