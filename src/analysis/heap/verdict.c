/* Says what made the peak, what looks like a leak, and what churns through short-lived blocks. */
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/size.h"
#include "base/text.h"
#include "profile/python.h"
#include "trace/property.h"

#include <inttypes.h>

/* A leak is of many blocks, and a notable part of the peak. One table that is left to the end of
 * the program is none. */
enum { LEAK_BYTES = 256 << 10, LEAK_BLOCKS = 16, LEAK_PERCENT = 10 };
/* At some 50 ns for a block, this many in a CPU second take 1% of it. */
enum { CHURN_PER_S = 200000, CHURN_BLOCKS = 50000 };
#define SHORT_LIFE_NS NS_PER_MS

struct judge {
    struct findings *findings;
    const struct profile *profile;
    const struct allocators *allocators;
    struct arena *arena;
};

struct finding {
    const char *text; /* NULL if there is none */
    const char *advice;
    const char *order, *shows; /* of the report to read next */
};

static const char *name_of(const struct judge *judge, const struct allocator *allocator,
                           enum heap_measure measure) {
    const struct profile *profile = judge->profile;
    const struct profile_function *function = &profile->functions.items[allocator->function];
    const char *name = profile_string(profile, function->name);
    const char *place = allocator_line(allocator, profile, measure, judge->arena);
    if (!place && text_starts_with(name, "func@"))
        place = profile_string(profile, profile->modules.items[function->module].name);
    return place ? arena_format(judge->arena, "%s (%s)", name, place) : name;
}

/* Go's runtime maps all its arenas through this, and keeps them whatever becomes of the objects. */
static bool maps_go_arenas(const struct judge *judge, const struct allocator *allocator) {
    const struct profile *profile = judge->profile;
    return strcmp(profile_function_name(profile, allocator->function), "x_cgo_mmap") == 0;
}

static const char *size_of(const struct judge *judge, uint64_t bytes) {
    return size_text((double)bytes, judge->arena);
}

static const char *count_of(const struct judge *judge, uint64_t count) {
    return count >= 1000000 ? arena_format(judge->arena, "%.1f million", (double)count / 1e6)
                            : arena_format(judge->arena, "%s%" PRIu64,
                                           judge->allocators->has_estimates ? "about " : "", count);
}

/* A process has a heap for each program that it runs. */
static size_t count_processes(const struct profile *profile) {
    AUTO(map) struct map pids = {0};
    vector_each (heap, &profile->heaps)
        map_put(&pids, (uint64_t)profile->processes.items[heap->process].job_pid + 1, true);
    return pids.count;
}

static const char *say_whole(const struct judge *judge, enum heap_measure measure) {
    const struct allocators *allocators = judge->allocators;
    const char *total = size_of(judge, allocators->total.amounts[measure]);
    if (measure == MEASURE_ALLOCATED)
        return arena_format(judge->arena, "The allocations come to %s", total);
    if (filter_is_set(&judge->findings->query->filter) || profile_was_paused(judge->profile))
        return arena_format(judge->arena, "This part of the run has %s of the heap's peak", total);
    size_t process_count = count_processes(judge->profile);
    if (process_count > 1)
        return arena_format(judge->arena, "The peaks of %zu processes add up to %s", process_count,
                            total);
    if (judge->profile->heaps.count > 1)
        return arena_format(judge->arena, "The peaks of %zu programs in one process add up to %s",
                            judge->profile->heaps.count, total);
    /* A few bytes more, much later, do not make that the time of the peak. */
    uint64_t time_ns = gauge_summit(judge->profile, GAUGE_HEAP, 0, 0.001).time_ns;
    return time_ns == 0 || judge->profile->begin_ns > 0
               ? arena_format(judge->arena, "The heap peaked at %s", total)
               : arena_format(judge->arena, "The heap peaked at %s after %.3fs", total,
                              (double)time_ns / NS_PER_S);
}

static struct finding judge_peak(const struct judge *judge) {
    const struct allocators *allocators = judge->allocators;
    const uint64_t *totals = allocators->total.amounts;
    bool has_peak = totals[MEASURE_PEAK] > 0 && profile_has_whole_heaps(judge->profile);
    enum heap_measure measure = has_peak ? MEASURE_PEAK : MEASURE_ALLOCATED;
    AUTO(vector) allocator_list list = allocators_rank(allocators, measure);
    if (list.count == 0)
        return (struct finding){allocators->is_partial ? "No allocation is in this part of the run."
                                                       : "The program allocated nothing."};
    return (struct finding){
        arena_format(judge->arena, "%s, %.1f%% of it from %s.", say_whole(judge, measure),
                     value_percent(list.items[0]->amounts[measure], totals[measure]).real,
                     name_of(judge, list.items[0], measure)),
        .advice = maps_go_arenas(judge, list.items[0])
                      ? "these are the arenas that Go's runtime has mapped, used or not: for the "
                        "objects in them, take a heap profile with runtime/pprof"
                      : NULL,
        .order = has_peak ? "Peak Size" : "Allocation Size", .shows = "the stacks behind that"};
}

/* In most parts of the run, and by more than the noise of sampling. */
static bool grows_steadily(const struct allocator *allocator) {
    size_t count = 0;
    for (size_t i = 0; i < GROWTH_PERIOD_COUNT; i++)
        count += allocator->growth[i] > (double)allocator->amounts[MEASURE_LIVE] / 64;
    return count >= GROWTH_PERIOD_COUNT * 3 / 4;
}

static struct finding judge_leak(const struct judge *judge) {
    const struct allocators *allocators = judge->allocators;
    if (!profile_has_whole_heaps(judge->profile))
        return (struct finding){0};
    AUTO(vector) allocator_list list = allocators_rank(allocators, MEASURE_LIVE);
    uint64_t least = MAX(allocators->total.amounts[MEASURE_PEAK] / 100 * LEAK_PERCENT, LEAK_BYTES);
    vector_each (entry, &list) {
        const struct allocator *allocator = *entry;
        uint64_t live = allocator->amounts[MEASURE_LIVE];
        if (live < least || allocator->live_count < LEAK_BLOCKS || maps_go_arenas(judge, allocator))
            continue;
        bool grows = grows_steadily(allocator);
        return (struct finding){
            arena_format(judge->arena, "%s %s %s in %s blocks%s.",
                         name_of(judge, allocator, MEASURE_LIVE),
                         allocators->ran_on ? "had not yet freed" : "never freed",
                         size_of(judge, live), count_of(judge, allocator->live_count),
                         grows ? ", which grew throughout the run" : ""),
            grows ? "steady growth looks like a leak, or a cache without a limit: free these "
                    "blocks once they are of no more use"
                  : "blocks that are never freed are a leak if a longer run makes more of them; "
                    "those that the program needs to its end do no harm",
            "Allocation/Deallocation Delta", "the stacks of what was not freed"};
    }
    return (struct finding){0};
}

static struct finding judge_churn(const struct judge *judge) {
    double cpu_s = (double)judge->findings->trust.cpu_time_ns / NS_PER_S;
    AUTO(vector) allocator_list list = allocators_rank(judge->allocators, MEASURE_CALLS);
    vector_each (entry, &list) {
        const struct allocator *allocator = *entry;
        uint64_t count = allocator->amounts[MEASURE_CALLS];
        if (count < CHURN_BLOCKS || (double)count < CHURN_PER_S * cpu_s ||
            allocator->free_count < count / 2 ||
            allocator->lifetime_ns > (double)allocator->free_count * SHORT_LIFE_NS)
            continue;
        return (struct finding){
            arena_format(judge->arena, "%s allocated %s short-lived blocks, %s in all.",
                         name_of(judge, allocator, MEASURE_CALLS), count_of(judge, count),
                         size_of(judge, allocator->amounts[MEASURE_ALLOCATED])),
            profile_python_origin(judge->profile, allocator->function)
                ? "every temporary object costs time: work on whole arrays, or make fewer in the "
                  "loop"
                : "every short-lived block costs time in the allocator: use one buffer again, "
                  "reserve room ahead, or keep them on the stack or in an arena",
            "Allocations", "the stacks that allocate most often"};
    }
    return (struct finding){0};
}

struct error *section_heap_verdict(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    struct arena *arena = &summary->arena;
    findings->has_verdict = true;
    if (!profile_property(profile, PROPERTY_HEAP)) {
        summary_add_metric(summary, 0, "Verdict", value_text("No program's heap was followed."));
        if (profile->notices.count == 0)
            summary_advise(summary, 1, "",
                           "a program that is static, 32-bit or linked to musl loads no hooks");
        return NULL;
    }
    struct judge judge = {findings, profile, findings_allocators(findings), arena};
    struct finding peak = judge_peak(&judge), leak = judge_leak(&judge),
                   churn = judge_churn(&judge);
    summary_add_metric(
        summary, 0, "Verdict",
        value_text(arena_format(arena, "%s%s%s%s%s", peak.text, leak.text ? " " : "",
                                leak.text ?: "", churn.text ? " " : "", churn.text ?: "")));
    if (peak.advice)
        summary_advise(summary, 1, "", "%s", peak.advice);
    if (leak.text)
        summary_advise(summary, 1, "", "%s", leak.advice);
    if (churn.text)
        summary_advise(summary, 1, "", "%s", churn.advice);
    const struct finding *first = leak.text ? &leak : churn.text ? &churn : &peak;
    if (!first->order)
        return NULL;
    findings->next_command =
        arena_format(arena, "attune report callstacks -r %s -sort-desc %s",
                     quote_for_shell(profile->path, arena), quote_for_shell(first->order, arena));
    findings->next_reason =
        arena_format(arena, "%s The report shows %s.", first->text, first->shows);
    return NULL;
}
