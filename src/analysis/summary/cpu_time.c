/* The parts of CPU time in the summary, and advice on those that are wasted. */
#include "analysis/summary/section.h"
#include "decode/isa.h"

enum { HIGH_PERCENT = 10, NOTABLE_PERCENT = 2 };

static const char *const hints[ACTIVITY_BLOCKED] = {
    [ACTIVITY_SPIN_IMBALANCE] = ("threads wait for work: share it more evenly, shorten the serial "
                                 "code, or use fewer threads"),
    [ACTIVITY_SPIN_LOCK] = ("threads wait for a lock: hold it for less long, or split it; `attune "
                            "report top-down` shows where"),
    [ACTIVITY_SPIN_MPI] = "ranks poll in MPI: `attune report callstacks` shows where",
    [ACTIVITY_SPIN_OTHER] = "threads poll or yield: `attune report top-down` shows where",
    [ACTIVITY_OVERHEAD_CREATION] = "make fewer and larger parallel regions or tasks",
    [ACTIVITY_OVERHEAD_SCHEDULING] =
        "hand out work in larger pieces: raise the chunk or grain size",
    [ACTIVITY_OVERHEAD_REDUCTION] = "reduce less often, as once after the outer loop",
    [ACTIVITY_OVERHEAD_ATOMICS] = "let each thread gather its own result, and combine them once",
    [ACTIVITY_OVERHEAD_OTHER] = "do more work between barriers, locks and calls to the runtime",
};

struct split {
    uint64_t time_ns[ACTIVITY_COUNT];
    uint64_t estimated_ns[ACTIVITY_COUNT]; /* of that, what is [Kernel] */
    uint64_t stackless_ns; /* effective time that was sampled in the kernel, with no caller */
    uint64_t all_ns;
    uint32_t unread_runtime; /* a module whose waits cannot be seen */
};

static struct split split_time(const struct trust *trust) {
    const struct profile *profile = trust->profile;
    struct split split = {0};
    for (size_t i = 0; i < trust->fold.slices.count; i++) {
        const uint32_t *ids = fold_ids(&trust->fold, i);
        uint64_t time_ns = sums_of(&trust->fold.sums, i)[TRUST_TIME];
        enum activity activity = ids[DIMENSION_ACTIVITY];
        const struct profile_stack *stack = &profile->stacks.items[ids[DIMENSION_STACK]];
        const struct profile_location *location = &profile->locations.items[stack->location];
        const struct profile_module *module = &profile->modules.items[location->module];
        split.all_ns += time_ns;
        split.time_ns[activity] += time_ns;
        if (module->marker == MARKER_KERNEL)
            split.estimated_ns[activity] += time_ns;
        if (!stack->parent && module->kind == MODULE_KERNEL && activity == ACTIVITY_EFFECTIVE)
            split.stackless_ns += time_ns;
        if (module->runtime && module->runtime != RUNTIME_MPI &&
            (module->quality == SYMBOLS_NO_FILE || !isa_of_machine(module->machine)))
            split.unread_runtime = location->module;
    }
    return split;
}

static uint64_t sum_of(const uint64_t *time_ns, enum activity first, enum activity last) {
    uint64_t sum = 0;
    for (enum activity activity = first; activity <= last; activity++)
        sum += time_ns[activity];
    return sum;
}

static const char *hint_for(const struct split *split, enum activity first, enum activity last) {
    enum activity largest = first;
    for (enum activity part = first; part <= last; part++)
        largest = split->time_ns[part] > split->time_ns[largest] ? part : largest;
    return hints[largest];
}

const char *overhead_hint(const struct trust *trust) {
    struct split split = split_time(trust);
    return hint_for(&split, ACTIVITY_OVERHEAD_CREATION, ACTIVITY_OVERHEAD_OTHER);
}

static double percent_of(const struct split *split, uint64_t time_ns) {
    return split->all_ns > 0 ? 100.0 * (double)time_ns / (double)split->all_ns : 0;
}

static void add_time(const struct profile *profile, struct summary *summary, unsigned level,
                     enum metric_id id, uint64_t time_ns) {
    struct metric metric = metric_of(profile, id);
    summary_add_metric(summary, level, metric_own_title(metric), metric_value(metric, time_ns));
}

/* The parts are shown only where they matter. Their metrics follow that of the whole. */
static void add_waste(const struct profile *profile, const struct split *split,
                      struct summary *summary, unsigned level, enum metric_id id) {
    bool is_spin = id == METRIC_SPIN_TIME;
    enum activity first = is_spin ? ACTIVITY_SPIN_IMBALANCE : ACTIVITY_OVERHEAD_CREATION;
    enum activity last = is_spin ? ACTIVITY_SPIN_OTHER : ACTIVITY_OVERHEAD_OTHER;
    uint64_t time_ns = sum_of(split->time_ns, first, last);
    add_time(profile, summary, level, id, time_ns);
    if (percent_of(split, time_ns) < HIGH_PERCENT)
        return;
    summary_advise(summary, level + 1, hint_for(split, first, last),
                   "%.1f%% of CPU time went into %s", percent_of(split, time_ns),
                   is_spin ? "busy waiting" : "a parallel runtime's own work");
    uint64_t kernel_ns = sum_of(split->estimated_ns, first, last);
    if (percent_of(split, kernel_ns) >= NOTABLE_PERCENT)
        summary_advise(summary, level + 1, "",
                       "%.1f%% of CPU time is an estimate: kernel time between samples that spun",
                       percent_of(split, kernel_ns));
    for (enum activity part = first; part <= last; part++)
        if (split->time_ns[part] > 0)
            add_time(profile, summary, level + 1, id + 1 + (part - first), split->time_ns[part]);
}

void summary_add_time_parts(const struct trust *trust, unsigned level, struct summary *summary) {
    const struct profile *profile = trust->profile;
    struct split split = split_time(trust);
    add_time(profile, summary, level, METRIC_EFFECTIVE_TIME, split.time_ns[ACTIVITY_EFFECTIVE]);
    double unplaced = percent_of(&split, split.stackless_ns);
    if (unplaced >= NOTABLE_PERCENT)
        summary_advise(summary, level + 1, "",
                       "%.1f%% of CPU time counts here only because it is kernel time without a "
                       "stack to tell by",
                       unplaced);
    add_waste(profile, &split, summary, level, METRIC_SPIN_TIME);
    if (split.unread_runtime)
        summary_advise(summary, level + 1, "",
                       "the code of %s could not be read, so its waits count as work or overhead",
                       profile_string(profile, profile->modules.items[split.unread_runtime].name));
    add_waste(profile, &split, summary, level, METRIC_OVERHEAD_TIME);
}
