/* What limits a program, in a sentence or two, with what to do about it. */
#include "analysis/summary/section.h"
#include "analysis/threading/deadlock.h"
#include "base/clock.h"
#include "base/memory.h"
#include "query/stack/paths.h"
#include "trace/property.h"

/* A limit is named if the program would take this much less time without it. */
static const double notable_gain = 0.10;
/* Of the cores, on average: fewer working threads are too few, and more runnable ones too many. */
static const double few_threads = 0.75, many_threads = 1.75;

/* A shorter run is little but the start and the end of a process. */
#define LEAST_RUN_NS (20 * NS_PER_MS)

enum { NAMED_WAIT_COUNT = 3 };

struct judge {
    struct findings *findings;
    const struct profile *profile;
    const struct usage *usage;
    struct paths paths;
    struct buffer text;
    size_t first_size; /* of the text's sentence on the limit that the remedy is for */
};

struct remedy {
    const char *advice;
    const char *report; /* with its options */
    const char *shows;
};

static const char *function_at(const struct judge *judge, uint32_t stack) {
    uint32_t function = paths_blamed_frame(&judge->paths, judge->profile, stack)->function;
    return profile_function_name(judge->profile, function);
}

/* Names the function that ran most while the limit was in force, if one stands out. */
static void say_what_ran(struct judge *judge, enum limit limit) {
    const struct profile *profile = judge->profile;
    const struct profile_samples *samples = &profile->samples;
    const struct occupancy *occupancy = occupancy_of(profile);
    AUTO(free) double *by_stack = NEW_ARRAY(double, profile->stacks.count);
    for (size_t i = 0; i < samples->count; i++)
        if (sample_id(samples, i, DIMENSION_ACTIVITY) == ACTIVITY_EFFECTIVE)
            by_stack[sample_id(samples, i, DIMENSION_STACK)] +=
                (double)sample_weight_ns(samples, i) *
                occupancy_before(occupancy, sample_time_ns(samples, i))->gains[limit];
    AUTO(free) double *amounts = NEW_ARRAY(double, profile->functions.count);
    uint32_t top = 0;
    double total = 0;
    for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
        if (by_stack[stack] == 0)
            continue;
        uint32_t function = paths_blamed_frame(&judge->paths, profile, stack)->function;
        amounts[function] += by_stack[stack];
        total += by_stack[stack];
        top = amounts[function] > amounts[top] ? function : top;
    }
    if (top && amounts[top] >= total / 4 && profile_is_user_function(profile, top))
        buffer_printf(&judge->text, ", %s in %s", amounts[top] > total / 2 ? "mostly" : "partly",
                      profile_function_name(profile, top));
}

static double gain_percent(const struct judge *judge, enum limit limit) {
    return 100 * judge->usage->gains[limit];
}

/* Locks that one function holds, as those of an array are, count together. */
struct culprit {
    struct ranked_object top;
    size_t other_count; /* of its locks, unless `top` is nearly all of it */
    bool is_alone;      /* other contention hardly matters */
};

static bool is_nearly_all(uint64_t part, uint64_t whole) { return part >= whole / 10 * 9; }

static struct culprit find_culprit(const struct ranking *ranking) {
    AUTO(map) struct map by_blocker = {0};
    uint64_t total_ns = 0, most_ns = 0;
    vector_each (object, &ranking->objects) {
        total_ns += object->idle_core_ns;
        if (object->blocker && object->idle_core_ns > 0)
            map_put(&by_blocker, object->blocker,
                    map_get(&by_blocker, object->blocker) + object->idle_core_ns);
    }
    struct culprit culprit = {0};
    vector_each (object, &ranking->objects) {
        uint64_t cost_ns =
            object->blocker ? map_get(&by_blocker, object->blocker) : object->idle_core_ns;
        if (cost_ns > most_ns) {
            culprit = (struct culprit){*object, 0, is_nearly_all(cost_ns, total_ns)};
            most_ns = cost_ns;
        } else if (object->blocker == culprit.top.blocker && object->idle_core_ns > 0 &&
                   !is_nearly_all(culprit.top.idle_core_ns, most_ns)) {
            culprit.other_count++;
        }
    }
    return culprit;
}

/* The wait, for no lock, that has the most time on the critical path. NULL if it has no name. */
static const struct ranked_object *find_critical_wait(const struct judge *judge) {
    const struct ranked_object *cause = NULL;
    vector_each (object, &findings_ranking(judge->findings)->objects)
        if (object->role != WAIT_FOR_HOLDER &&
            judge->profile->sync_objects.items[object->id].kind != SYNC_RUNTIME_IDLE &&
            object->critical_ns > (cause ? cause->critical_ns : 0))
            cause = object;
    return cause && cause->id ? cause : NULL;
}

/* Slow wake-ups also leave contenders with nobody at work, but put no other wait on the path. */
static bool holder_blocks(const struct judge *judge) {
    const struct usage *usage = judge->usage;
    const struct ranked_object *cause = find_critical_wait(judge);
    return usage->stalled_contention > usage->gains[LIMIT_CONTENTION] / 2 && cause &&
           (double)cause->critical_ns > usage->stalled_contention * usage->time_ns / 2;
}

static struct remedy say_contention(struct judge *judge) {
    const struct profile *profile = judge->profile;
    struct culprit culprit = find_culprit(findings_ranking(judge->findings));
    struct ranked_object top = culprit.top;
    bool is_gil = profile->sync_objects.items[top.id].kind == SYNC_GIL;
    bool names_blocker = top.blocker;
    buffer_printf(&judge->text, "Contention%s on %s", culprit.is_alone ? "" : ", most of all",
                  is_gil   ? "Python's global interpreter lock (GIL)"
                  : top.id ? profile_string(profile, top.label)
                           : "an unnamed lock");
    if (names_blocker && culprit.other_count > 0 && !is_gil)
        buffer_printf(&judge->text, " and %zu more", culprit.other_count);
    if (names_blocker)
        buffer_printf(&judge->text, ", held %sby %s", is_gil ? "most " : "",
                      profile_string(profile, top.blocker));
    else if (top.waiter && !is_gil)
        buffer_printf(&judge->text, " in %s", profile_string(profile, top.waiter));
    buffer_printf(&judge->text, "%s costs up to %.0f%% of the time.",
                  names_blocker || !culprit.is_alone ? "," : "",
                  gain_percent(judge, LIMIT_CONTENTION));
    const char *advice = is_gil ? "only one thread can run Python code at a time: use processes, "
                                  "or do the work in native code that releases the lock"
                         : holder_blocks(judge)
                             ? "the holder itself waits: move sleeps and I/O out of the lock"
                             : "do less while holding the lock, or split it";
    if (!top.id)
        return (struct remedy){advice, "top-down", "the code that takes the lock"};
    return (struct remedy){
        advice, "hotspots -group-by sync-object,blocker,function -sort-desc 'Idle Core Time'",
        "who held it and who waited"};
}

static struct remedy say_imbalance(struct judge *judge) {
    buffer_printf(&judge->text,
                  "Imbalance costs up to %.0f%% of the time: threads were done while others still "
                  "worked",
                  gain_percent(judge, LIMIT_IMBALANCE));
    say_what_ran(judge, LIMIT_IMBALANCE);
    buffer_append_string(&judge->text, ".");
    const char *advice = "share the work more evenly, or hand it out in smaller pieces";
    if (judge->profile->timed.regions.count > 1)
        return (struct remedy){advice, "hotspots -group-by region", "each region's imbalance"};
    return (struct remedy){advice, "hotspots -group-by thread", "what each thread did"};
}

static struct remedy say_serial(struct judge *judge) {
    buffer_printf(&judge->text, "Serial code: for %.0f%% of the time only one thread had work",
                  gain_percent(judge, LIMIT_SERIAL) / (1 - 1 / judge->usage->cores));
    say_what_ran(judge, LIMIT_SERIAL);
    buffer_append_string(&judge->text, ".");
    return (struct remedy){"make that part faster, or share it among threads", "critical-path",
                           "the code that set the elapsed time"};
}

static bool is_input(enum sync_kind kind) {
    return kind == SYNC_FILE || kind == SYNC_SOCKET || kind == SYNC_PIPE || kind == SYNC_POLL;
}

static struct remedy say_stall(struct judge *judge) {
    const struct profile *profile = judge->profile;
    const struct ranked_object *cause = find_critical_wait(judge);
    buffer_printf(&judge->text, "%s: for %.0f%% of the time no thread had work",
                  cause && is_input(profile->sync_objects.items[cause->id].kind) ? "I/O"
                                                                                 : "Waiting",
                  gain_percent(judge, LIMIT_STALL));
    if (cause)
        buffer_printf(&judge->text, ", and the program waited most for %s",
                      profile_string(profile, cause->label));
    if (cause && cause->waiter)
        buffer_printf(&judge->text, " in %s", profile_string(profile, cause->waiter));
    buffer_append_string(&judge->text, ".");
    return (struct remedy){"faster code will not shorten that: wait less, or work meanwhile",
                           "critical-path", "the waits that set the elapsed time"};
}

static struct remedy say_overhead(struct judge *judge) {
    buffer_printf(&judge->text, "Overhead in the parallel runtime costs %.0f%% of the time.",
                  gain_percent(judge, LIMIT_OVERHEAD));
    return (struct remedy){overhead_hint(&judge->findings->trust),
                           "hotspots -sort-desc 'CPU Time:Overhead Time'", "where it arises"};
}

static struct remedy say_crowding(struct judge *judge) {
    const struct profile *profile = judge->profile;
    double percent = gain_percent(judge, LIMIT_CROWDING), throttled_ns = 0;
    vector_each (hindrance, &profile->hindrances)
        throttled_ns += (double)hindrance->throttled_ns;
    const char *shown = "which threads had to wait";
    if (throttled_ns >= notable_gain * judge->usage->time_ns) {
        buffer_printf(&judge->text, "The CPU quota held threads back for %.0f%% of the time.",
                      percent);
        return (struct remedy){"raise the quota", "timeline", "when"};
    }
    bool is_first = judge->text.size == 0;
    const char *doubt = is_first ? "hide other limits" : "distort this verdict";
    if (!profile_saw_waits_by(profile, "switches")) {
        buffer_printf(&judge->text,
                      "Time off the CPU, from other programs or from waits that were not seen, "
                      "costs %.0f%% of the time, and may %s.",
                      percent, doubt);
        return (struct remedy){"measure on a quiet machine, or with perf events",
                               "hotspots -group-by thread -column 'Other Off-CPU Time'", shown};
    }
    buffer_printf(&judge->text, "Competition for cores%s costs %.0f%% of the time, and may %s.",
                  is_first ? ", from other programs or through affinity," : "", percent, doubt);
    return (struct remedy){"measure on a quiet machine, and check what the threads are pinned to",
                           "hotspots -group-by thread -column 'Preemption Wait Time'", shown};
}

static struct remedy say_oversubscription(struct judge *judge) {
    buffer_printf(&judge->text, "Oversubscription: on average %.1f threads were ready to run.",
                  judge->usage->runnable.mean);
    return (struct remedy){"more busy threads than cores add only switches and cache misses: start "
                           "fewer",
                           "hotspots -group-by thread -column 'Preemption Wait Time'",
                           "which threads had to wait"};
}

static struct remedy say_few_threads(struct judge *judge) {
    buffer_append_string(&judge->text, "Too few threads had work at once.");
    return (struct remedy){"start more threads, or split the work further",
                           "hotspots -group-by thread", "what each thread did"};
}

static struct remedy say_deadlock(struct judge *judge, const struct deadlock *deadlock) {
    const struct profile *profile = judge->profile;
    buffer_printf(&judge->text, "Deadlock%s, since %.3fs:", deadlock->is_cycle ? "" : ", it seems",
                  (double)deadlock->since_ns / NS_PER_S);
    for (size_t i = 0; i < MIN(deadlock->waits.count, NAMED_WAIT_COUNT); i++) {
        const struct record_wait *wait = deadlock->waits.items[i];
        buffer_printf(
            &judge->text, "%s thread %u waits in %s for %s", i > 0 ? ";" : "",
            profile->threads.items[wait->thread].tid, function_at(judge, wait->stack),
            profile_string(profile, profile->sync_objects.items[wait->sync_object].label));
        if (deadlock->is_cycle)
            buffer_printf(&judge->text, ", held by thread %u",
                          profile->threads.items[wait->blocker_thread].tid);
    }
    if (deadlock->waits.count > NAMED_WAIT_COUNT)
        buffer_printf(&judge->text, "; and %zu more", deadlock->waits.count - NAMED_WAIT_COUNT);
    buffer_append_string(&judge->text, ".");
    return (struct remedy){"take locks in the same order in every thread",
                           "top-down -group-by sync-object", "the stack of each wait"};
}

typedef struct remedy finding(struct judge *judge);

/* The program's own limits come by their gain, and before what only this run may suffer from. */
static size_t list_findings(const struct judge *judge, finding **out) {
    static finding *const by_limit[] = {
        [LIMIT_CONTENTION] = say_contention, [LIMIT_IMBALANCE] = say_imbalance,
        [LIMIT_SERIAL] = say_serial,         [LIMIT_STALL] = say_stall,
        [LIMIT_OVERHEAD] = say_overhead,
    };
    const struct usage *usage = judge->usage;
    double gains[COUNT_OF(by_limit)];
    memcpy(gains, usage->gains, sizeof gains);
    size_t count = 0;
    double crowding = usage->gains[LIMIT_CROWDING];
    for (;; count++) {
        size_t top = 0;
        for (size_t limit = 1; limit < COUNT_OF(gains); limit++)
            top = gains[limit] > gains[top] ? limit : top;
        if (gains[top] < notable_gain || (count > 0 && gains[top] < crowding))
            break;
        out[count] = by_limit[top];
        gains[top] = 0;
    }
    if (usage->runnable.mean >= many_threads * ceil(usage->cores))
        out[count++] = say_oversubscription;
    if (count == 0 && usage->working < few_threads * floor(usage->cores))
        out[count++] = say_few_threads;
    if (crowding >= notable_gain)
        out[count++] = say_crowding;
    return count;
}

static struct remedy judge_run(struct judge *judge) {
    const struct usage *usage = judge->usage;
    if (judge->profile->elapsed_ns < LEAST_RUN_NS) {
        buffer_append_string(&judge->text, "The run is too short to judge.");
        return (struct remedy){0};
    }
    AUTO(deadlock) struct deadlock deadlock;
    deadlock_find(&deadlock, judge->profile);
    if (deadlock.waits.count > 0 &&
        filter_overlap_ns(&judge->findings->query->filter, deadlock.since_ns, UINT64_MAX) > 0) {
        struct remedy remedy = say_deadlock(judge, &deadlock);
        judge->first_size = judge->text.size;
        return remedy;
    }

    finding *found[LIMIT_COUNT + 1];
    size_t count = list_findings(judge, found);
    struct remedy remedy = {0};
    if (count > 0)
        remedy = found[0](judge);
    else
        buffer_append_string(&judge->text, "Nothing in its threading limits this program.");
    judge->first_size = judge->text.size;
    if (count > 1) {
        buffer_append_string(&judge->text, " ");
        found[1](judge);
    }
    buffer_printf(&judge->text, " It kept %.1f of %g core%s busy.",
                  MIN(usage->effective.mean, usage->cores), usage->cores,
                  usage->cores == 1 ? "" : "s");
    return remedy;
}

struct error *section_verdict(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    if (!profile_property(profile, PROPERTY_WAITS) || findings_usage(findings)->time_ns == 0)
        return NULL;
    struct judge judge = {findings, profile, findings_usage(findings)};
    paths_init(&judge.paths, profile,
               &(struct query){.call_stack_mode = findings->query->call_stack_mode,
                               .shows_inlines = findings->query->shows_inlines});
    struct remedy remedy = judge_run(&judge);
    struct arena *arena = &summary->arena;
    summary_add_metric(summary, 0, "Verdict",
                       value_text(arena_string(arena, buffer_string(&judge.text))));
    findings->has_verdict = true;
    if (remedy.advice) {
        findings->next_command = arena_format(arena, "attune report %s -r %s", remedy.report,
                                              quote_for_shell(profile->path, arena));
        findings->next_reason =
            arena_format(arena, "%.*s The report shows %s.", (int)judge.first_size,
                         buffer_string(&judge.text), remedy.shows);
        summary_advise(summary, 1, "", "%s", remedy.advice);
    }
    paths_deinit(&judge.paths);
    buffer_deinit(&judge.text);
    return NULL;
}
