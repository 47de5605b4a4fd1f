/* Divides the CPU time by what its stacks were doing. */
#include "analysis/snapshot/survey.h"
#include "base/memory.h"
#include "base/text.h"
#include "binary/kernel_entry.h"
#include "query/stack/paths.h"
#include "trace/property.h"

#include <fnmatch.h>

/* What a page fault takes, where the kernel cannot be sampled. */
enum { FAULT_NS = 1000 };
/* Kernel time without a stack is that of I/O if the calls of I/O have one part in so many of it. */
enum { HIDDEN_PER_SEEN = 100 };

enum task { TASK_UNSEEN, TASK_OTHER, TASK_IO, TASK_ALLOCATOR, TASK_FAULT };

/* clang-format off */
static const char *const io_calls[] = {
    "read", "write", "readv", "writev", "pread*", "pwrite*", "fsync", "fdatasync", "open", "open64",
    "openat*", "close", "lseek*", "recv*", "send*", "splice", "copy_file_range", "getdents*",
    "stat", "stat64", "fstat*", "lstat*", "read_nocancel", "write_nocancel", "open64_nocancel",
    "close_nocancel", NULL};
static const char *const allocator_calls[] = {
    "malloc", "calloc", "realloc", "free", "cfree", "memalign", "posix_memalign", "aligned_alloc",
    "int_malloc", "int_free", "operator new*", "operator delete*", NULL};
/* clang-format on */

static const char *without(const char *name, const char *prefix) {
    name += strspn(name, "_");
    name += text_starts_with(name, prefix) ? strlen(prefix) : 0;
    return name + strspn(name, "_");
}

/* glibc's debug information has `malloc` as `__GI___libc_malloc`. */
static bool is_among(const char *name, const char *const *patterns) {
    name = without(without(name, "GI_"), "libc_");
    for (; *patterns; patterns++)
        if (**patterns == *name && fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

static enum task task_of_function(const struct profile *profile, uint32_t id) {
    const struct profile_function *function = &profile->functions.items[id];
    const struct profile_module *module = &profile->modules.items[function->module];
    const char *name = profile_string(profile, function->name);
    if (module->kind == MODULE_KERNEL)
        return strcmp(name, KERNEL_ENTRY_PAGE_FAULT) == 0 ? TASK_FAULT : TASK_OTHER;
    if (module->role == ROLE_SYSTEM && is_among(name, io_calls))
        return TASK_IO;
    return is_among(name, allocator_calls) ? TASK_ALLOCATOR : TASK_OTHER;
}

/* By stack: that of its innermost frame that has one. The caller frees the array. */
static uint8_t *find_tasks(const struct profile *profile) {
    uint8_t *tasks = NEW_ARRAY(uint8_t, profile->stacks.count);
    AUTO(free) uint8_t *functions = NEW_ARRAY(uint8_t, profile->functions.count);
    tasks[0] = TASK_OTHER;
    for (size_t id = 1; id < profile->stacks.count; id++) {
        struct profile_stack stack = profile->stacks.items[id];
        tasks[id] = TASK_OTHER;
        for (uint32_t scope = profile->locations.items[stack.location].scope;
             scope && tasks[id] == TASK_OTHER; scope = profile->scopes.items[scope].parent) {
            uint32_t function = profile->scopes.items[scope].function;
            functions[function] = functions[function] ?: task_of_function(profile, function);
            tasks[id] = functions[function];
        }
        tasks[id] = tasks[id] == TASK_OTHER ? tasks[stack.parent] : tasks[id];
    }
    return tasks;
}

static void add_to_loops(const struct profile *profile, const struct profile_location *location,
                         double time_ns, struct survey_work *work) {
    const struct profile_loop *loop = &profile->loops.items[location->loop];
    if (profile->modules.items[location->module].role != ROLE_USER)
        return;
    work->vector_ns += loop->width_bits > 0 ? time_ns : 0;
    work->scalar_ns += loop->width_bits == 0 && loop->scalar_floats > 0 ? time_ns : 0;
}

static void find_hottest(const struct findings *findings, struct survey_work *work) {
    const struct profile *profile = findings->profile;
    const struct fold *fold = &findings->trust.fold;
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile,
               &(struct query){.call_stack_mode = findings->query->call_stack_mode,
                               .shows_inlines = findings->query->shows_inlines});
    AUTO(free) double *times_ns = NEW_ARRAY(double, profile->functions.count);
    for (size_t i = 0; i < fold->slices.count; i++) {
        const uint32_t *ids = fold_ids(fold, i);
        uint32_t id =
            paths.frames.items[paths_innermost_frame(&paths, ids[DIMENSION_STACK])].function;
        const struct profile_function *function = &profile->functions.items[id];
        if (ids[DIMENSION_ACTIVITY] != ACTIVITY_EFFECTIVE ||
            profile->modules.items[function->module].role == ROLE_MARKER)
            continue;
        times_ns[id] += (double)sums_of(&fold->sums, i)[TRUST_TIME];
        if (times_ns[id] > work->hottest_ns) {
            work->hottest_ns = times_ns[id];
            work->hottest = profile_string(profile, function->name);
        }
    }
}

/* CPU timers leave the kernel's time with the code that entered it. Only its total is known. */
static double timed_kernel_ns(const struct findings *findings) {
    const struct profile *profile = findings->profile;
    if (!profile_property(profile, PROPERTY_KERNEL_TIME) ||
        filter_is_set(&findings->query->filter) || profile->begin_ns > 0)
        return NAN;
    return (double)MIN(profile_property_number(profile, PROPERTY_KERNEL_TIME),
                       findings->trust.cpu_time_ns);
}

/* `hidden_ns` is the part of `other_ns` that was spent in the kernel, for an unknown reason. */
static void divide_hidden_time(double hidden_ns, uint64_t fault_count, struct survey_work *work) {
    double fault_ns = MIN((double)fault_count * FAULT_NS, hidden_ns),
           rest_ns = hidden_ns - fault_ns;
    double io_ns = work->io_ns * HIDDEN_PER_SEEN >= rest_ns ? rest_ns : 0;
    work->fault_ns += fault_ns;
    work->io_ns += io_ns;
    work->other_ns -= fault_ns + io_ns;
}

void survey_work(const struct findings *findings, uint64_t fault_count, struct survey_work *work) {
    const struct profile *profile = findings->profile;
    const struct trust *trust = &findings->trust;
    *work = (struct survey_work){(double)trust->cpu_time_ns};
    AUTO(free) uint8_t *tasks = find_tasks(profile);
    double *const parts[] = {[TASK_OTHER] = &work->other_ns,
                             [TASK_IO] = &work->io_ns,
                             [TASK_ALLOCATOR] = &work->allocator_ns,
                             [TASK_FAULT] = &work->fault_ns};
    double hidden_ns = 0;
    for (size_t i = 0; i < trust->fold.slices.count; i++) {
        const uint32_t *ids = fold_ids(&trust->fold, i);
        double time_ns = (double)sums_of(&trust->fold.sums, i)[TRUST_TIME];
        uint32_t stack = ids[DIMENSION_STACK], at = profile->stacks.items[stack].location;
        const struct profile_location *location = &profile->locations.items[at];
        bool is_hidden = profile_is_marker(profile, at, MARKER_KERNEL);
        if (is_hidden || profile->modules.items[location->module].kind == MODULE_KERNEL)
            work->kernel_ns += time_ns;
        if (ids[DIMENSION_ACTIVITY] != ACTIVITY_EFFECTIVE) {
            work->spin_ns += time_ns;
            continue;
        }
        *parts[tasks[stack]] += time_ns;
        hidden_ns += is_hidden && tasks[stack] == TASK_OTHER ? time_ns : 0;
        add_to_loops(profile, location, time_ns, work);
    }

    AUTO(free) bool *is_other = NEW_ARRAY(bool, profile->stacks.count);
    for (size_t id = 0; id < profile->stacks.count; id++)
        is_other[id] = tasks[id] == TASK_OTHER;
    survey_accesses(profile, is_other, work);
    work->other_ns -= work->far_ns + work->shared_ns;
    if (profile->events.items[trust->main_event].flags & EVENT_IS_CPU_TIMER) {
        work->kernel_ns = timed_kernel_ns(findings);
        hidden_ns = fmin(fmax(work->kernel_ns - work->io_ns, 0), (double)fault_count * FAULT_NS);
    }
    divide_hidden_time(MIN(hidden_ns, work->other_ns), fault_count, work);
    find_hottest(findings, work);
}
