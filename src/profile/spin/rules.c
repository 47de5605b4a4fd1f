#include "profile/spin/rules.h"

#include <fnmatch.h>

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Whether they agree up to the first wildcard. Nearly all names fail at their first letter. */
static bool may_match(const char *name, const char *pattern) {
    for (; *pattern && *pattern == *name; name++)
        pattern++;
    return !*pattern || *pattern == '*' || *pattern == '[' || *pattern == '?';
}

static bool matches_any(const char *name, const char *const *patterns) {
    for (; *patterns; patterns++)
        if (may_match(name, *patterns) && fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

/* clang-format off */
static const struct {
    const char *title;
    enum activity work;
    const char *const *modules; /* Python wheels add a hash to the name, after a dash */
} runtimes[RUNTIME_COUNT] = {
    [RUNTIME_OPENMP] = {"OpenMP", ACTIVITY_OVERHEAD_OTHER,
        PATTERNS("libgomp[-.]*", "libomp[-.5]*", "libiomp5[-.]*")},
    [RUNTIME_TBB] = {"TBB", ACTIVITY_OVERHEAD_SCHEDULING,
        PATTERNS("libtbb[-.]*", "libtbb_debug[-.]*")},
    /* Its thread server is a sliver of a library that computes, so only its waits are told apart. */
    [RUNTIME_OPENBLAS] = {"OpenBLAS", ACTIVITY_EFFECTIVE,
        PATTERNS("libopenblas*", "libscipy_openblas*")},
    /* profile/mpi/depth.c classes its time. */
    [RUNTIME_MPI] = {"MPI", ACTIVITY_EFFECTIVE,
        PATTERNS("libmpi[-._]*", "libmpich*", "libmpifort*", "libmpicxx*", "mca_pml_*", "mca_btl_*",
            "mca_mtl_*", "mca_coll_*", "mca_osc_*")},
};

#define OPENMP(work, spin) {RUNTIME_OPENMP, ACTIVITY_OVERHEAD_##work, ACTIVITY_SPIN_##spin}
#define TBB(work, spin) {RUNTIME_TBB, ACTIVITY_##work, ACTIVITY_SPIN_##spin, .is_template = true}
#define WAITS(part) {.spin = ACTIVITY_SPIN_##part, .only_waits = true}

/* The first that matches holds. */
static const struct {
    struct time_rule rule;
    const char *const *names;
} functions[] = {
    {WAITS(OTHER), PATTERNS("sched_yield", "sched_yield@*", "__sched_yield", "runtime.osyield*")},
    {WAITS(LOCK), PATTERNS("native_queued_spin_lock_slowpath", "__pv_queued_spin_lock_slowpath",
        "queued_spin_lock_slowpath", "osq_lock", "mutex_spin_on_owner", "rwsem_spin_on_owner")},

    {WAITS(LOCK), PATTERNS("ObjectMonitor::TrySpin", "ObjectMonitor::try_spin*",
        "ObjectMonitor::short_fixed_spin", "Thread::SpinAcquire")},
    {WAITS(IMBALANCE), PATTERNS("TaskTerminator::DelayContext::do_step")},
    {WAITS(OTHER), PATTERNS("SpinPause", "SpinYield::yield_or_sleep", "os::naked_yield")},

    {{RUNTIME_OPENMP, ACTIVITY_EFFECTIVE, ACTIVITY_SPIN_OTHER}, PATTERNS("omp_get_wtime*")},
    {OPENMP(ATOMICS, LOCK), PATTERNS("GOMP_atomic_*", "__kmpc_atomic_*")},
    {OPENMP(OTHER, LOCK), PATTERNS("GOMP_critical_*", "GOMP_ordered_*", "GOMP_doacross_*",
        "gomp_mutex_*", "omp_set_*lock*", "omp_unset_*lock*", "omp_test_*lock*",
        "__kmpc_*critical*", "__kmpc_*ordered", "__kmpc_doacross_*", "__kmpc_*_lock")},
    {OPENMP(REDUCTION, IMBALANCE), PATTERNS("__kmpc_*reduce*", "__kmpc_*reduction*",
        "GOMP_*reduction_*")},
    {OPENMP(OTHER, IMBALANCE), PATTERNS("GOMP_barrier*", "GOMP_loop_end*", "GOMP_sections_end*",
        "gomp_*barrier_*", "gomp_thread_start", "__kmpc_barrier*", "__kmp_*_barrier",
        "__kmp_launch_*")},
    {OPENMP(SCHEDULING, IMBALANCE), PATTERNS("GOMP_loop_*", "GOMP_sections*", "GOMP_single_*",
        "GOMP_taskwait*", "GOMP_taskyield*", "GOMP_taskgroup_*", "gomp_iter_*", "gomp_loop_*",
        "__kmpc_dispatch_*", "__kmpc_for_static_*", "__kmpc_omp_taskwait*")},
    {OPENMP(CREATION, IMBALANCE), PATTERNS("GOMP_parallel*", "GOMP_task*", "GOMP_teams*",
        "gomp_team_*", "__kmpc_fork_*", "__kmpc_omp_task*", "__kmpc_taskloop*")},

    {TBB(EFFECTIVE, OTHER), PATTERNS("tbb::*>::run_body", "tbb::detail::d?::quick_sort*")},
    {TBB(OVERHEAD_OTHER, LOCK), PATTERNS("tbb::detail::d?::*mutex::*lock*",
        "tbb::detail::d?::*_scoped_lock<*")},
    {TBB(OVERHEAD_REDUCTION, IMBALANCE), PATTERNS("tbb::detail::d?::*reduction_tree_node<*")},
    {TBB(OVERHEAD_CREATION, IMBALANCE), PATTERNS("tbb::detail::d?::small_object_allocator::*",
        "tbb::detail::r1::allocate", "tbb::detail::r1::deallocate")},
    {TBB(OVERHEAD_SCHEDULING, IMBALANCE), PATTERNS("tbb::detail::d?::start_for<*",
        "tbb::detail::d?::start_reduce<*", "tbb::detail::d?::start_deterministic_reduce<*",
        "tbb::detail::d?::fold_tree<*", "tbb::detail::r1::task_dispatcher::*")},
};
/* clang-format on */

enum parallel_runtime runtime_of_module(const char *name) {
    for (enum parallel_runtime runtime = RUNTIME_NONE + 1; runtime < RUNTIME_COUNT; runtime++)
        if (matches_any(name, runtimes[runtime].modules))
            return runtime;
    return RUNTIME_NONE;
}

const char *runtime_title(enum parallel_runtime runtime) { return runtimes[runtime].title; }

struct time_rule rule_of_runtime(enum parallel_runtime runtime) {
    return (struct time_rule){runtime, runtimes[runtime].work, ACTIVITY_SPIN_IMBALANCE};
}

const struct time_rule *rule_of_function(const char *name) {
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (matches_any(name, functions[i].names))
            return &functions[i].rule;
    return NULL;
}
