/* Which data the time goes to, how it is walked, and what to try. */
#include "analysis/hardware/faults.h"
#include "analysis/memory/costs.h"
#include "analysis/summary/section.h"
#include "base/size.h"
#include "metric/hardware.h"
#include "trace/property.h"

enum {
    LEAST_SAMPLES = 20,
    NOTABLE_PERCENT = 15, /* of the CPU time */
    KERNEL_PERCENT = 40,
    PAGE_BYTES = 4096,
};

struct judge {
    const struct findings *findings;
    const struct profile *profile;
    struct memory_costs costs;
    struct caches caches;
    struct buffer text;
    size_t first_size; /* of the text's first sentence, or 0 for all of it */
    const char *advice, *report, *shows;
    uint32_t source_function;
};

static double percent_of_cpu(const struct judge *judge, uint64_t time_ns) {
    return value_percent((double)time_ns, (double)judge->findings->trust.cpu_time_ns).real;
}

static const struct profile_memory_object *object_of(const struct judge *judge, uint32_t object) {
    return &judge->profile->memory.objects.items[object];
}

/* The first cache that holds so much, from 1; one more than there are if none does. */
static unsigned cache_for(const struct judge *judge, uint64_t size) {
    unsigned level = 0;
    while (level < judge->caches.count && size > judge->caches.sizes[level])
        level++;
    return level + 1;
}

static void say_working_set(struct judge *judge, uint64_t size) {
    buffer_append_string(&judge->text, " over about ");
    size_append((double)size, &judge->text);
    if (judge->caches.count == 0)
        return;
    unsigned level = cache_for(judge, size), named = MAX(level - 1, 1);
    buffer_printf(&judge->text, ", which %s the L%u cache (", level == 1 ? "fits in" : "exceeds",
                  named);
    size_append((double)judge->caches.sizes[named - 1], &judge->text);
    buffer_append_string(&judge->text, ")");
}

static void say_walk(struct judge *judge, const struct walk_cost *walk) {
    static const char *const manners[PATTERN_COUNT] = {[PATTERN_UNKNOWN] = "",
                                                       [PATTERN_ONE_PLACE] = " in one place",
                                                       [PATTERN_SEQUENTIAL] = " in order",
                                                       [PATTERN_STRIDED] = " with a stride",
                                                       [PATTERN_RANDOM] = " at random"};
    const struct profile_access_site *site = &walk->site;
    const char *verb = walk->atomic_ns > walk->time_ns / 2    ? "atomically updates"
                       : walk->written_ns > walk->time_ns / 2 ? "writes"
                                                              : "reads";
    buffer_printf(&judge->text, " %s %s %s%s", profile_string(judge->profile, site->label), verb,
                  walk->field ? profile_string(judge->profile, walk->field) : "it",
                  manners[site->pattern]);
    if (site->stride > 0) {
        buffer_append_string(&judge->text, " of ");
        size_append((double)site->stride, &judge->text);
    }
    if (site->working_set > 0 && site->pattern != PATTERN_ONE_PLACE)
        say_working_set(judge, site->working_set);
    bool waits = site->is_chained && site->pattern != PATTERN_ONE_PLACE;
    buffer_append_string(&judge->text,
                         waits ? ", and each address waits for an earlier load." : ".");
}

static const char *advise_on(const struct judge *judge, const struct walk_cost *walk) {
    const struct profile_access_site *site = &walk->site;
    bool is_small = site->working_set > 0 && judge->caches.count > 0 &&
                    cache_for(judge, site->working_set) == 1;
    if (walk->atomic_ns > walk->time_ns / 2)
        return "atomic updates are slow even in the cache: gather them in a local variable, and "
               "publish that less often";
    /* Lines that lie a multiple of a page apart compete for a few places in each cache. */
    if (site->pattern == PATTERN_STRIDED && site->stride > 0 && site->stride % PAGE_BYTES == 0)
        return "swap or tile the loops so that the inner one walks along memory; at this stride "
               "the lines also evict each other, which padding each row by 64 bytes would end";
    if (is_small || site->pattern == PATTERN_ONE_PLACE)
        return "this is small enough to stay in the cache, unless threads share it: look for fewer "
               "accesses, not for a better layout";
    if (site->pattern == PATTERN_STRIDED && site->stride > 0 &&
        (walk->field || site->stride < CACHE_LINE_SIZE))
        return "the loop uses a small part of the bytes that it fetches: keep what it needs in an "
               "array of its own";
    if (site->pattern == PATTERN_STRIDED)
        return "each step fetches a cache line for one element: swap or tile the loops so that the "
               "inner one walks along memory, or transpose the data";
    if (site->pattern == PATTERN_SEQUENTIAL && !site->is_chained)
        return "the order is already the best: use smaller elements, or do more with each while "
               "it is in the cache by merging or tiling passes";
    if (site->is_chained)
        return "the processor can wait for only one of these at a time: make the data smaller or "
               "contiguous, or interleave several independent walks";
    if (site->pattern == PATTERN_RANDOM)
        return "make the data smaller, sort or batch the accesses, or prefetch some steps ahead; "
               "for many megabytes, try huge pages too";
    return NULL;
}

static void say_object(struct judge *judge, const struct profile_memory_object *object) {
    const struct profile *profile = judge->profile;
    if (!object->place)
        buffer_append_string(&judge->text, profile_string(profile, object->label));
    else if (object->variable)
        buffer_printf(&judge->text, "%s, allocated in %s",
                      profile_string(profile, object->variable),
                      profile_string(profile, object->place));
    else
        buffer_printf(&judge->text, "memory allocated in %s",
                      profile_string(profile, object->place));
}

static void judge_object(struct judge *judge, const struct object_cost *cost) {
    buffer_printf(&judge->text, "%s%.1f%% of the CPU time goes to accessing ",
                  cost->estimated_ns > cost->time_ns / 2 ? "An estimated " : "",
                  percent_of_cpu(judge, cost->time_ns));
    say_object(judge, object_of(judge, cost->object));
    buffer_append_string(&judge->text, ".");
    judge->first_size = judge->text.size;
    const struct walk_cost *walk = judge->costs.walks.items;
    while (walk->site.object != cost->object)
        walk++;
    if (walk->time_ns < cost->time_ns / 4) {
        buffer_append_string(&judge->text, " No one line stands out.");
        return;
    }
    say_walk(judge, walk);
    judge->advice = advise_on(judge, walk);
    const struct profile *profile = judge->profile;
    const struct profile_location *location = &profile->locations.items[walk->site.location];
    uint32_t function = profile->scopes.items[location->scope].function;
    if (location->line && profile_is_user_function(profile, function))
        judge->source_function = function;
}

/* Little Memory Time clears the data only if most of the time could have shown some. */
static void judge_the_rest(struct judge *judge, double percent) {
    double undecoded = percent_of_cpu(judge, judge->costs.undecoded_ns);
    double kernel = percent_of_cpu(judge, judge->costs.kernel_ns);
    judge->report = "hotspots -sort-desc 'CPU Time'";
    judge->shows = "where the rest goes";
    if (undecoded >= NOTABLE_PERCENT) {
        buffer_printf(&judge->text,
                      "%.1f%% of the CPU time is in generated or 32-bit code, whose accesses "
                      "cannot be seen. Those of other code take %.1f%%.",
                      undecoded, percent);
        return;
    }
    buffer_printf(&judge->text, "Accesses to data take only %.1f%% of the CPU time", percent);
    if (kernel < KERNEL_PERCENT) {
        buffer_append_string(&judge->text, ".");
        judge->advice = "another layout will gain little: look at the computation";
    } else if (faults_are_many(judge->findings)) {
        buffer_printf(&judge->text, ", but the kernel takes %.1f%%, with many page faults.",
                      kernel);
        judge->advice = FAULTS_REMEDY;
        if (hardware_has_fault_sites(judge->profile)) {
            judge->report = "hotspots -group-by function,memory-object -sort-desc 'Page Faults'";
            judge->shows = "who touches new pages";
        }
    } else {
        buffer_printf(&judge->text, ", and the kernel takes %.1f%%.", kernel);
        judge->advice = "look at the system calls: `attune collect io` times those on files and "
                        "sockets";
    }
}

static void judge_run(struct judge *judge) {
    const struct object_cost *top = NULL;
    vector_each (cost, &judge->costs.objects)
        if (!top && cost->object >= MEMORY_OBJECT_FIRST_NAMED)
            top = cost;
    double percent = percent_of_cpu(judge, judge->costs.time_ns);
    judge->report = "hotspots -group-by memory-access";
    judge->shows = "each instruction, and how it walks its object";
    if (percent < NOTABLE_PERCENT) {
        judge_the_rest(judge, percent);
    } else if (top && percent_of_cpu(judge, top->time_ns) >= NOTABLE_PERCENT) {
        judge_object(judge, top);
    } else {
        buffer_printf(&judge->text,
                      "Accesses to data take %.1f%% of the CPU time, but no object stands out.",
                      percent);
        if (top)
            buffer_printf(&judge->text, " The costliest, %s, takes %.1f%%.",
                          profile_string(judge->profile, object_of(judge, top->object)->label),
                          percent_of_cpu(judge, top->time_ns));
        judge->report = "hotspots -group-by function,memory-object";
        judge->shows = "what each function touches";
    }
}

struct error *section_memory_verdict(struct findings *findings, struct summary *summary) {
    if (sharing_verdict(findings, summary))
        return NULL;
    const struct profile *profile = findings->profile;
    if (!profile_property(profile, PROPERTY_ACCESSES) ||
        findings->trust.sample_count < LEAST_SAMPLES)
        return NULL;
    struct judge judge = {findings, profile, .caches = caches_of(profile)};
    memory_costs_init(&judge.costs, profile);
    judge_run(&judge);
    struct arena *arena = &summary->arena;
    const char *text = arena_string(arena, buffer_string(&judge.text));
    summary_add_metric(summary, 0, "Verdict", value_text(text));
    if (judge.advice)
        summary_advise(summary, 1, "", "%s", judge.advice);
    findings->has_verdict = true;
    findings->source_function = judge.source_function;
    findings->next_command = arena_format(arena, "attune report %s -r %s", judge.report,
                                          quote_for_shell(profile->path, arena));
    findings->next_reason =
        arena_format(arena, "%.*s The report shows %s.", (int)(judge.first_size ?: judge.text.size),
                     text, judge.shows);
    memory_costs_deinit(&judge.costs);
    buffer_deinit(&judge.text);
    return NULL;
}
