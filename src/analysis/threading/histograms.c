#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/memory.h"

/* Below this, the start and the end of a program are most of it. */
#define LEAST_JUDGED_NS (200 * NS_PER_MS)
enum { POOR_PERCENT = 60 };

/* Every number up to the cores has a bin. Beyond twice as many, bins grow wider. */
static void add_histogram(const struct usage *usage, const struct tally *tally, const char *name,
                          const char *axis, struct summary *summary) {
    size_t cores = (size_t)ceil(usage->cores), end = tally->times_ns.count;
    while (end > 0 && tally->times_ns.items[end - 1] < 1)
        end--;
    size_t last = MAX(end, cores + 1) - 1;
    struct histogram *histogram = summary_add_histogram(summary, 0, name, last + 1);
    histogram->axis = axis;
    histogram->measure = "Elapsed Time";
    histogram->unit = UNIT_NANOSECONDS;
    histogram->target = usage->cores;
    histogram->mean = tally->mean;
    for (size_t low = 0, high; low <= last; low = high + 1) {
        high = MIN(low <= 2 * cores ? low : 2 * (low - 1), last);
        double time_ns = 0;
        for (size_t threads = low; threads <= high && threads < end; threads++)
            time_ns += tally->times_ns.items[threads];
        histogram->bins[histogram->count++] = (struct histogram_bin){
            (double)low, (double)high, llround(time_ns), band_of(low, usage->cores)};
    }
    vector_last(&summary->items)->remark =
        arena_format(&summary->arena, "on average, for %g core%s%s", usage->cores,
                     usage->cores == 1 ? "" : "s", usage->is_estimate ? " (an estimate)" : "");
}

/* The threads that did more than start and end. */
static size_t count_busy_threads(const struct findings *findings) {
    const struct profile *profile = findings->profile;
    AUTO(free) uint64_t *of_thread = NEW_ARRAY(uint64_t, profile->threads.count);
    for (size_t i = 0; i < profile->samples.count; i++)
        of_thread[sample_id(&profile->samples, i, DIMENSION_THREAD)] +=
            sample_weight_ns(&profile->samples, i);
    AUTO(map) struct map times_ns = {0};
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct profile_thread *thread = &profile->threads.items[i];
        if (!thread_is_stand_in(thread) && of_thread[i] > 0)
            map_put(&times_ns, thread->job_tid, map_get(&times_ns, thread->job_tid) + of_thread[i]);
    }
    uint64_t total_ns = 0, most_ns = 0;
    map_each (entry, &times_ns) {
        total_ns += entry->value;
        most_ns = MAX(most_ns, entry->value);
    }
    return most_ns < total_ns / 20 * 19 ? times_ns.count : 1;
}

static void suggest_threading(struct findings *findings, struct summary *summary) {
    const struct usage *usage = findings_usage(findings);
    size_t thread_count = count_busy_threads(findings);
    double usable = MIN(usage->cores, (double)thread_count);
    if (thread_count > 1 && usable > 1 && usage->time_ns >= LEAST_JUDGED_NS &&
        100 * usage->effective.mean < POOR_PERCENT * usable)
        summary_advise(summary, 1, "`attune collect threading` shows what they waited for",
                       "%zu threads kept only %.1f cores busy on average", thread_count,
                       usage->effective.mean);
}

struct error *section_histograms(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    size_t thread_count = 0;
    vector_each (thread, &profile->threads)
        thread_count += thread->is_new;
    if (thread_count < 2 || findings->trust.metric.id != METRIC_CPU_TIME ||
        findings_usage(findings)->time_ns == 0)
        return NULL;
    const struct usage *usage = findings_usage(findings);
    add_histogram(usage, &usage->effective, "CPU Utilization Histogram", "Busy Cores", summary);
    if (!findings->has_verdict)
        suggest_threading(findings, summary);
    if (profile_saw_waits_by(profile, "switches"))
        add_histogram(usage, &usage->runnable, "Thread Concurrency Histogram", "Runnable Threads",
                      summary);
    return NULL;
}
