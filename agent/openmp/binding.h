/* Finds the runtime that a caller would have been bound to without our hooks. A process may have
 * several, as Python has when its wheels each bring a renamed copy. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
#define PARALLEL_LOOPS(X) \
    X(static, STATIC) X(dynamic, DYNAMIC) X(guided, GUIDED) \
    X(nonmonotonic_dynamic, DYNAMIC) X(nonmonotonic_guided, GUIDED)
#define PARALLEL_RUNTIME_LOOPS(X) \
    X(runtime, RUNTIME) X(nonmonotonic_runtime, RUNTIME) X(maybe_nonmonotonic_runtime, RUNTIME)

#define ENTRIES(X) \
    X(GOMP_parallel) X(GOMP_parallel_reductions) X(GOMP_parallel_sections) \
    X(GOMP_parallel_loop_static) X(GOMP_parallel_loop_dynamic) X(GOMP_parallel_loop_guided) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic) X(GOMP_parallel_loop_nonmonotonic_guided) \
    X(GOMP_parallel_loop_runtime) X(GOMP_parallel_loop_nonmonotonic_runtime) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime) \
    X(GOMP_parallel_start) X(GOMP_parallel_sections_start) X(GOMP_parallel_loop_static_start) \
    X(GOMP_parallel_loop_dynamic_start) X(GOMP_parallel_loop_guided_start) \
    X(GOMP_parallel_loop_runtime_start) X(GOMP_parallel_end) \
    X(GOMP_loop_static_start) X(GOMP_loop_dynamic_start) X(GOMP_loop_guided_start) \
    X(GOMP_loop_nonmonotonic_dynamic_start) X(GOMP_loop_nonmonotonic_guided_start) \
    X(GOMP_loop_runtime_start) X(GOMP_loop_nonmonotonic_runtime_start) \
    X(GOMP_loop_maybe_nonmonotonic_runtime_start) \
    X(GOMP_barrier) X(GOMP_loop_end) X(GOMP_sections_end) X(GOMP_barrier_cancel) \
    X(GOMP_loop_end_cancel) X(GOMP_sections_end_cancel) X(GOMP_single_copy_start) \
    X(GOMP_single_copy_end) X(GOMP_taskwait) X(GOMP_taskwait_depend) X(GOMP_taskgroup_end) \
    X(GOMP_task) X(GOMP_taskloop) X(GOMP_taskloop_ull) \
    X(GOMP_critical_start) X(GOMP_critical_end) X(GOMP_critical_name_start) \
    X(GOMP_critical_name_end) X(GOMP_atomic_start) X(GOMP_atomic_end) X(GOMP_ordered_start) \
    X(GOMP_ordered_end) \
    X(omp_set_lock) X(omp_test_lock) X(omp_unset_lock) \
    X(omp_set_lock_) X(omp_test_lock_) X(omp_unset_lock_) \
    X(omp_set_nest_lock) X(omp_test_nest_lock) X(omp_unset_nest_lock) \
    X(omp_set_nest_lock_) X(omp_test_nest_lock_) X(omp_unset_nest_lock_) \
    X(omp_get_num_threads) X(__kmpc_fork_call)
/* clang-format on */

#define ENTRY_NAME(name) ENTRY_##name,
enum entry { ENTRIES(ENTRY_NAME) ENTRY_COUNT };

struct runtime {
    bool is_llvm; /* it tells of its regions, barriers and tasks through OMPT */
    void *entries[ENTRY_COUNT];
};

/* The code from `begin` to `end` calls that runtime. */
struct binding {
    uintptr_t begin, end;
    const struct runtime *runtime;
};

/* Valid until the thread's next call. Like the loader, it ends a process that calls a function
 * which nothing defines. */
const struct binding *binding_find(uintptr_t caller, enum entry entry);

/* Hands a worker its opener's binding. The opener may hold the loader's lock, in a constructor. */
void binding_adopt(const struct binding *binding);

#define REAL(binding, name) ((__typeof__(name) *)(binding)->runtime->entries[ENTRY_##name])
