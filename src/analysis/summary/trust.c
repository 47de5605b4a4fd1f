#include "analysis/summary/trust.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "binary/kernel_entry.h"
#include "query/fold.h"
#include "query/stack/paths.h"
#include "trace/property.h"

#include <inttypes.h>
#include <math.h>

enum {
    FEW_SAMPLES = 400, /* below this, a share may be more than 5 points off */
    SLOW_RATE_PERCENT = 80,
    NOTABLE_PERCENT = 2,
    NO_LINES_PERCENT = 10,
    PAGE_FAULTS_PERCENT = 10,
    COMPLETE_STACKS_PERCENT = 98,
    MAX_MODULES_NAMED = 3,
};

/* For each stack, whether it reaches its thread's entry. The caller frees the array. */
static bool *find_complete_stacks(const struct profile *profile) {
    bool *is_complete = NEW_ARRAY(bool, profile->stacks.count);
    for (size_t i = 1; i < profile->stacks.count; i++) {
        struct profile_stack stack = profile->stacks.items[i];
        is_complete[i] = stack.parent
                             ? is_complete[stack.parent]
                             : !profile_is_marker(profile, stack.location, MARKER_TRUNCATED) &&
                                   !profile_is_marker(profile, stack.location, MARKER_UNKNOWN);
    }
    return is_complete;
}

static void add_module_time(struct trust *trust, const struct frame *frame, enum activity activity,
                            uint64_t time_ns) {
    const struct profile_function *function = &trust->profile->functions.items[frame->function];
    const char *name = profile_string(trust->profile, function->name);
    struct module_time *entry = &trust->modules.items[function->module];
    entry->module = function->module;
    /* A runtime's spinning and overhead are told as such. Its symbols would add nothing to act on.
     */
    if (trust->profile->modules.items[function->module].runtime && activity != ACTIVITY_EFFECTIVE)
        return;
    entry->time_ns += time_ns;
    if (text_starts_with(name, "func@") || strcmp(name, PROFILE_UNKNOWN_NAME) == 0)
        entry->unnamed_ns += time_ns;
    if (strcmp(name, KERNEL_ENTRY_PAGE_FAULT) == 0)
        trust->page_fault_ns += time_ns;
}

static int compare_module_times(const void *left, const void *right) {
    const struct module_time *a = left, *b = right;
    return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(a->module, b->module);
}

void trust_init(struct trust *trust, const struct profile *profile, const struct query *query) {
    struct metric usual[METRIC_LIMIT];
    metrics_default(profile, usual);
    struct metric metric = metric_of(profile, METRIC_CPU_TIME);
    if (metric.unit == UNIT_NONE)
        metric = usual[0];
    const struct query amounts = {.metrics = {metric, metric_of(profile, METRIC_CPU_TIME),
                                              metric_of(profile, METRIC_SAMPLE_COUNT),
                                              metric_of(profile, METRIC_LOST_SAMPLES)},
                                  .metric_count = 4};
    struct fold fold;
    fold_init(&fold, profile, &amounts,
              DIMENSION_BIT(DIMENSION_EVENT) | DIMENSION_BIT(DIMENSION_ACTIVITY));
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile,
               &(struct query){.call_stack_mode = query->call_stack_mode,
                               .shows_inlines = query->shows_inlines});
    AUTO(free) bool *is_complete = find_complete_stacks(profile);
    AUTO(free) uint64_t *event_samples = NEW_ARRAY(uint64_t, profile->events.count);

    *trust = (struct trust){profile,
                            metric,
                            fold.totals[TRUST_SHARE],
                            .cpu_time_ns = fold.totals[TRUST_TIME],
                            .sample_count = fold.totals[TRUST_SAMPLES],
                            .lost_count = fold.totals[TRUST_LOST],
                            .main_event = profile->events.count > 1,
                            .fold = fold};
    vector_resize(&trust->modules, profile->modules.count);
    for (size_t i = 0; i < fold.slices.count; i++) {
        uint32_t stack = fold.slices.items[i].stack;
        uint32_t event = fold_ids(&fold, i)[DIMENSION_EVENT];
        const uint64_t *sums = sums_of(&fold.sums, i);
        add_module_time(trust, &paths.frames.items[paths_innermost_frame(&paths, stack)],
                        fold_ids(&fold, i)[DIMENSION_ACTIVITY], sums[TRUST_SHARE]);
        trust->sampled_ns += event ? sums[TRUST_TIME] : 0;
        event_samples[event] += sums[TRUST_SAMPLES];
        if (event_samples[event] > event_samples[trust->main_event])
            trust->main_event = event;
        uint32_t flags = profile->events.items[event].flags;
        trust->timed_count += flags & EVENT_LACKS_TIME ? 0 : sums[TRUST_SAMPLES];
        if (flags & EVENT_HAS_STACKS && !(flags & EVENT_HAS_CHAINS)) {
            trust->stack_count += sums[TRUST_SAMPLES];
            trust->complete_count += is_complete[stack] ? sums[TRUST_SAMPLES] : 0;
        }
    }
    vector_sort(&trust->modules, compare_module_times);
}

void trust_deinit(struct trust *trust) {
    vector_deinit(&trust->modules);
    fold_deinit(&trust->fold);
}

static bool is_imported(const struct trust *trust) {
    return profile_property(trust->profile, PROPERTY_IMPORTER);
}

/* The kernel looks at CPU timers once a scheduler tick, which is at most this long. */
static bool is_at_timer_limit(const struct trust *trust) {
    const uint64_t longest_tick_ns = 10 * NS_PER_MS;
    const struct profile_event *event = &trust->profile->events.items[trust->main_event];
    return event->flags & EVENT_IS_CPU_TIMER && event->interval_ns <= longest_tick_ns;
}

static double percent_of_time(const struct trust *trust, uint64_t time_ns) {
    return value_percent(time_ns, trust->total).real;
}

static double marker_percent(const struct trust *trust, enum marker marker) {
    uint64_t time_ns = 0;
    vector_each (entry, &trust->modules) {
        const struct profile_module *module = &trust->profile->modules.items[entry->module];
        if (module->role == ROLE_MARKER && module->marker == marker)
            time_ns += entry->time_ns;
    }
    return percent_of_time(trust, time_ns);
}

struct value trust_sampling_rate(const struct trust *trust) {
    if (trust->sampled_ns == 0 || trust->timed_count == 0)
        return (struct value){0};
    return value_integer(UNIT_HERTZ,
                         llround((double)trust->timed_count * NS_PER_S / trust->sampled_ns));
}

void trust_advise_on_run(const struct trust *trust, unsigned level, struct summary *summary) {
    const struct profile *profile = trust->profile;
    const char *hint = "the result shows the run up to that point";
    bool tells_end = profile->has_end && profile->job.parts.count == 0; /* else it is by rank */
    if (tells_end && profile->end.reason == END_TARGET_KILLED)
        summary_advise(summary, level, hint, "the target was killed by signal %u (%s)",
                       profile->end.status, strsignal((int)profile->end.status));
    if (tells_end && profile->end.reason == END_TARGET_EXITED && profile->end.status != 0)
        summary_advise(summary, level, "check that it did the work that you meant to measure",
                       "the target exited with status %u", profile->end.status);
    if (tells_end && profile->end.reason == END_STOPPED)
        summary_advise(summary, level, "", "the recording ended before the target did");
    if (profile->begin_ns > 0)
        summary_advise(summary, level, "", "the ring buffer kept only the run from %.3fs to %.3fs",
                       (double)profile->begin_ns / NS_PER_S,
                       (double)profile->elapsed_ns / NS_PER_S);
    vector_each (problem, &profile->problems)
        summary_advise(summary, level, problem->hint, "%s", problem->message);
    vector_each (notice, &profile->notices)
        summary_advise(summary, level, notice->hint, "%s", notice->message);
}

void trust_advise_on_time(const struct trust *trust, unsigned level, struct summary *summary) {
    if (trust->sample_count == 0) /* which is then the one thing to say */
        return;
    double kernel = marker_percent(trust, MARKER_KERNEL);
    if (kernel >= NOTABLE_PERCENT)
        summary_advise(summary, level,
                       "to see who caused it, collect as root, or after "
                       "`sudo sysctl kernel.perf_event_paranoid=1`",
                       "%.1f%% is [Kernel]: an estimate of time in the kernel, which could not be "
                       "sampled, and counts as effective unless its thread spun around it",
                       kernel);
    double faults = percent_of_time(trust, trust->page_fault_ns);
    if (faults >= PAGE_FAULTS_PERCENT)
        summary_advise(summary, level, "`attune report callstacks` shows which code touched it",
                       "%.1f%% is " KERNEL_ENTRY_PAGE_FAULT ": the kernel supplying memory, "
                       "usually on its first use",
                       faults);
    double unsampled = marker_percent(trust, MARKER_UNSAMPLED);
    if (unsampled >= NOTABLE_PERCENT)
        summary_advise(
            summary, level,
            is_at_timer_limit(trust) ? "CPU timers miss more than perf events do; `attune doctor` "
                                       "says how to allow those"
                                     : "to see more of it, lower `-knob sampling-interval`",
            "%.1f%% is [Unsampled]: time after each thread's last sample, or in switches and exits",
            unsampled);
    double unknown = marker_percent(trust, MARKER_UNKNOWN);
    if (unknown >= NOTABLE_PERCENT)
        summary_advise(summary, level, "", "%.1f%% is [Unknown]: code in no known module", unknown);
}

void trust_advise_on_samples(const struct trust *trust, unsigned level, struct summary *summary) {
    struct metric usual[METRIC_LIMIT];
    metrics_default(trust->profile, usual);
    if (metric_is_of_operations(usual[0])) /* which rest on no samples of time */
        return;
    const char *hint = is_imported(trust) ? "record for longer, or more often"
                       : is_at_timer_limit(trust)
                           ? "run a longer workload"
                           : "run a longer workload, or lower `-knob sampling-interval`";
    if (trust->sample_count == 0) {
        const char *options = profile_property(trust->profile, PROPERTY_TARGET_OPTIONS) ?: "";
        if (strstr(options, "-cpu-mask") || strstr(options, "-strategy"))
            hint = "the program may not have run where `-cpu-mask` or `-strategy` had Attune look";
        if (profile_was_paused(trust->profile))
            hint = "the collection was paused: resume it with `attune command resume`, "
                   "-resume-after or __itt_resume";
        summary_advise(summary, level, hint,
                       "there are no samples of time, so no hotspot can be named");
        return;
    }
    /* The 95% interval of a share of one half, where it is widest. */
    if (trust->sample_count < FEW_SAMPLES)
        summary_advise(summary, level, hint,
                       "with so few samples, a share may be off by %.0f percentage points",
                       98 / sqrt(trust->sample_count));
    uint64_t interval_ns = trust->profile->events.items[trust->main_event].interval_ns;
    double aim = interval_ns > 0 ? (double)NS_PER_S / interval_ns : 0;
    struct value rate = trust_sampling_rate(trust);
    if (rate.unit != UNIT_NONE && 100.0 * rate.integer < SLOW_RATE_PERCENT * aim)
        summary_advise(summary, level, "times are still right, but rest on fewer samples",
                       "the sampler gave %" PRIu64 " samples per CPU second, not the %.0f that "
                       "were asked for",
                       rate.integer, aim);
}

void trust_advise_on_losses(const struct trust *trust, unsigned level, struct summary *summary) {
    if (trust->lost_count > 0 && is_imported(trust))
        summary_advise(summary, level, "to lose fewer, record less often or with larger buffers",
                       "%.1f%% of the samples were lost, and no event's count includes them",
                       100.0 * trust->lost_count / (trust->lost_count + trust->sample_count));
    else if (trust->lost_count > 0)
        summary_advise(summary, level,
                       "to lose fewer, raise `-knob sampling-interval` or lower `-knob stack-size`",
                       "a buffer overflowed, and %.1f%% of the CPU time is shown as [Lost]",
                       marker_percent(trust, MARKER_LOST));
}

void trust_advise_on_stacks(const struct trust *trust, unsigned level, struct summary *summary) {
    struct value complete = value_percent(trust->complete_count, trust->stack_count);
    if (complete.unit != UNIT_NONE && complete.real < COMPLETE_STACKS_PERCENT)
        summary_advise(
            summary, level,
            is_imported(trust)
                ? "outer callers lack that time; unwinding needs each binary, and a stack copy "
                  "that is large enough"
            : trust->profile->events.items[trust->main_event].stack_size == 0
                ? "outer callers lack that time; the usual causes are code without unwind tables, "
                  "and "
                  "a deep stack in a program that is static or short-lived"
                : "outer callers lack that time; stacks have any depth in a program that is "
                  "launched "
                  "without -no-agent, with `-knob stack-size=0`",
            "%.1f%% of the stacks are too deep or could not be unwound, and start at "
            "[Truncated]",
            100 - complete.real);
}

/* What a module lacks, and the time of which that hides something. */
struct gap {
    const struct profile_module *module;
    bool lacks_names; /* or else only lines */
    uint64_t time_ns;
};

static struct gap find_gap(const struct trust *trust, const struct module_time *entry) {
    const struct profile_module *module = &trust->profile->modules.items[entry->module];
    if (module->role != ROLE_MARKER && entry->unnamed_ns > 0 &&
        (module->quality < SYMBOLS_NAMES ||
         percent_of_time(trust, entry->unnamed_ns) >= NOTABLE_PERCENT))
        return (struct gap){module, true, entry->unnamed_ns};
    bool lacks_lines = module->role == ROLE_USER && module->quality < SYMBOLS_LINES;
    return (struct gap){module, false, lacks_lines ? entry->time_ns : 0};
}

static int compare_causes(const struct gap *a, const struct gap *b) {
    return COMPARE(b->lacks_names, a->lacks_names)
               ?: COMPARE(a->module->problem, b->module->problem);
}

static int compare_gaps(const void *left, const void *right) {
    const struct gap *a = left, *b = right;
    return compare_causes(a, b) ?: COMPARE(b->time_ns, a->time_ns) ?: COMPARE(a->module, b->module);
}

/* One note for gaps that have one cause, largest first. */
static void advise_on_gaps(const struct trust *trust, const struct gap *gaps, size_t count,
                           unsigned level, struct summary *summary) {
    const struct profile *profile = trust->profile;
    uint64_t time_ns = 0;
    for (size_t i = 0; i < count; i++)
        time_ns += gaps[i].time_ns;
    double percent = percent_of_time(trust, time_ns);
    if (percent < (gaps->lacks_names ? NOTABLE_PERCENT : NO_LINES_PERCENT))
        return;
    AUTO(buffer) struct buffer names = {0};
    for (size_t i = 0; i < MIN(count, MAX_MODULES_NAMED); i++) {
        buffer_printf(&names, "%s%s",
                      i == 0          ? ""
                      : i + 1 < count ? ", "
                                      : " and ",
                      profile_string(profile, gaps[i].module->name));
        if (count > 1)
            buffer_printf(&names, " (%.1f%%)", percent_of_time(trust, gaps[i].time_ns));
    }
    if (count > MAX_MODULES_NAMED)
        buffer_printf(&names, " and %zu more", count - MAX_MODULES_NAMED);
    const struct profile_module *module = gaps->module;
    summary_advise(summary, level, profile_string(profile, module->hint),
                   "%.1f%% of the %s is in code of %s that has no %s%s%s", percent,
                   trust->metric.event_name ? "count" : "time", buffer_string(&names),
                   gaps->lacks_names ? "symbols" : "source lines or inline frames",
                   module->problem ? ": " : "", profile_string(profile, module->problem));
}

void trust_advise_on_symbols(const struct trust *trust, unsigned level, struct summary *summary) {
    AUTO(vector) VECTOR(struct gap) gaps = {0};
    vector_each (entry, &trust->modules) {
        struct gap gap = find_gap(trust, entry);
        if (gap.time_ns > 0)
            vector_push(&gaps, gap);
    }
    vector_sort(&gaps, compare_gaps);
    for (size_t first = 0, end = 0; first < gaps.count; first = end) {
        while (end < gaps.count && compare_causes(&gaps.items[first], &gaps.items[end]) == 0)
            end++;
        advise_on_gaps(trust, &gaps.items[first], end - first, level, summary);
    }
}
