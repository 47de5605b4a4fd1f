/* The calls of gcc's code that may wait, and the locks of OpenMP's API under any runtime. */
#include "openmp/events.h"
#include "system.h"

#define BIND(name)                                                                                 \
    const struct binding *binding = binding_find(HOOK_CALLER.ip, ENTRY_##name);                    \
    __typeof__(name) *real = REAL(binding, name);                                                  \
    __attribute__((unused)) bool is_llvm = binding->runtime->is_llvm

static void end_wait(const bool *has_begun) {
    if (*has_begun)
        wait_end();
}

#define WAIT(type, name, kind, parameters, arguments)                                              \
    EXPORTED type name parameters;                                                                 \
    type name parameters {                                                                         \
        BIND(name);                                                                                \
        if (is_llvm)                                                                               \
            return real arguments;                                                                 \
        wait_begin(OPENMP_##kind, CALLING_SITE);                                                   \
        __attribute__((cleanup(end_wait))) const bool has_begun = true;                            \
        return real arguments;                                                                     \
    }

/* `is_ours` is false where OMPT tells of the lock. */
#define LOCK(take, drop, is_ours, lock, parameters, arguments)                                     \
    EXPORTED void take parameters;                                                                 \
    void take parameters {                                                                         \
        BIND(take);                                                                                \
        if (is_ours)                                                                               \
            lock_request((uintptr_t)(lock), CALLING_SITE);                                         \
        real arguments;                                                                            \
        if (is_ours)                                                                               \
            lock_acquired((uintptr_t)(lock), CALLING_SITE);                                        \
    }                                                                                              \
    EXPORTED void drop parameters;                                                                 \
    void drop parameters {                                                                         \
        BIND(drop);                                                                                \
        if (is_ours)                                                                               \
            lock_release((uintptr_t)(lock), CALLING_SITE);                                         \
        real arguments;                                                                            \
    }

#define API_LOCK(name)                                                                             \
    LOCK(omp_set_##name, omp_unset_##name, true, lock, (void *lock), (lock))                       \
    EXPORTED int omp_test_##name(void *lock);                                                      \
    int omp_test_##name(void *lock) {                                                              \
        BIND(omp_test_##name);                                                                     \
        int result = real(lock);                                                                   \
        if (result)                                                                                \
            lock_acquired((uintptr_t)lock, CALLING_SITE);                                          \
        return result;                                                                             \
    }

/* clang-format off */
WAIT(void, GOMP_barrier, BARRIER, (void), ())
WAIT(void, GOMP_loop_end, BARRIER, (void), ())
WAIT(void, GOMP_sections_end, BARRIER, (void), ())
WAIT(bool, GOMP_barrier_cancel, BARRIER, (void), ())
WAIT(bool, GOMP_loop_end_cancel, BARRIER, (void), ())
WAIT(bool, GOMP_sections_end_cancel, BARRIER, (void), ())
/* All threads but one wait in the first of these, which that one passes at once. */
WAIT(void *, GOMP_single_copy_start, TASK_WAIT, (void), ())
WAIT(void, GOMP_single_copy_end, TASK_WAIT, (void *data), (data))
WAIT(void, GOMP_taskwait, TASK_WAIT, (void), ())
WAIT(void, GOMP_taskwait_depend, TASK_WAIT, (void **depend), (depend))
WAIT(void, GOMP_taskgroup_end, TASK_WAIT, (void), ())

LOCK(GOMP_critical_start, GOMP_critical_end, !is_llvm, OPENMP_CRITICAL, (void), ())
LOCK(GOMP_critical_name_start, GOMP_critical_name_end, !is_llvm, lock, (void **lock), (lock))
LOCK(GOMP_atomic_start, GOMP_atomic_end, !is_llvm, OPENMP_ATOMIC, (void), ())
LOCK(GOMP_ordered_start, GOMP_ordered_end, !is_llvm, OPENMP_ORDERED, (void), ())
API_LOCK(lock)
API_LOCK(lock_)
API_LOCK(nest_lock)
API_LOCK(nest_lock_)
