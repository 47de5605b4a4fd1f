/* Says whether MPI takes the time, and whether by waiting for late ranks or by its own cost. */
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/number_list.h"
#include "base/size.h"
#include "query/stack/paths.h"
#include "trace/property.h"

/* In percent: of the ranks' time, from which MPI matters; of the delay, what the ranks that are
 * named must cover; and of the delay or the CPU time, from which a function is more than noise. */
enum { LARGE_SHARE = 10, NAMED_SHARE = 80, CAUSE_SHARE = 4 };
enum { LISTED_RANGE_COUNT = 4, OPEN_SITE_COUNT = 3, SMALL_MESSAGE_BYTES = 4096 };

struct judge {
    struct findings *findings;
    const struct profile *profile;
    const struct mpi_digest *digest;
    struct arena *arena;
    struct buffer text;
    const char *advice, *hint;
    bool is_off_cpu; /* ranks are late mostly for that */
};

static double percent(uint64_t part, uint64_t whole) {
    return MIN(value_percent(part, whole).real, 100);
}

static void step_to(struct judge *judge, const char *report, const char *options,
                    const char *reason) {
    if (judge->findings->has_root_cause)
        return;
    judge->findings->next_command =
        arena_format(judge->arena, "attune report %s -r %s %s", report,
                     quote_for_shell(judge->profile->path, judge->arena), options);
    judge->findings->next_words = NULL;
    judge->findings->next_reason = reason;
}

static void say_ranks(struct judge *judge, number_list *ranks) {
    number_list_tidy(ranks);
    buffer_append_string(&judge->text, ranks->count > 1 ? "Ranks " : "Rank ");
    number_list_write(ranks, LISTED_RANGE_COUNT, &judge->text);
}

static void say_site(struct judge *judge, const struct mpi_site *site) {
    buffer_printf(
        &judge->text, "%s in %s", mpi_callee_name(judge->profile, site->callee),
        mpi_place_text(judge->profile, site->function, site->file, site->line, judge->arena));
}

static struct mpi_site site_of(const struct profile *profile, const struct paths *paths,
                               const struct mpi_open_call *call) {
    const struct frame *frame = paths_blamed_frame(paths, profile, call->stack);
    return (struct mpi_site){call->callee, frame->function, frame->file, frame->line};
}

static void say_absent_ranks(struct judge *judge) {
    const struct profile_mpi *mpi = &judge->profile->mpi;
    AUTO(map) struct map inside = {0};
    vector_each (call, &mpi->open_calls)
        map_put(&inside, profile_thread_rank(judge->profile, call->thread), 1);
    AUTO(vector) number_list ranks = {0};
    vector_each (rank, &mpi->ranks)
        if (!rank->is_cut && !map_get(&inside, rank->rank))
            vector_push(&ranks, rank->rank);
    if (ranks.count == 0)
        return;
    say_ranks(judge, &ranks);
    buffer_append_string(&judge->text, " ended outside MPI. ");
}

static void say_open_calls(struct judge *judge) {
    const struct profile *profile = judge->profile;
    size_t count = profile->mpi.open_calls.count, left_count = count;
    const struct mpi_open_call *calls = profile->mpi.open_calls.items;
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile, judge->findings->query);
    AUTO(free) bool *is_said = NEW_ARRAY(bool, count);
    for (size_t first = 0, site_count = 0; first < count && site_count < OPEN_SITE_COUNT; first++) {
        if (is_said[first])
            continue;
        struct mpi_site site = site_of(profile, &paths, &calls[first]);
        AUTO(vector) number_list ranks = {0};
        for (size_t i = first; i < count; i++) {
            struct mpi_site other = site_of(profile, &paths, &calls[i]);
            if (memcmp(&site, &other, offsetof(struct mpi_site, sum)) != 0)
                continue;
            is_said[i] = true;
            vector_push(&ranks, profile_thread_rank(profile, calls[i].thread));
        }
        left_count -= ranks.count;
        site_count++;
        say_ranks(judge, &ranks);
        buffer_append_string(&judge->text, " never returned from ");
        say_site(judge, &site);
        buffer_append_string(&judge->text, ". ");
    }
    if (left_count > 0)
        buffer_printf(&judge->text, "%zu more calls never returned. ", left_count);
    say_absent_ranks(judge);
}

/* A rank that was late because it waited for another is not at fault. */
static uint64_t own_fault_ns(const struct mpi_rank_sum *rank) {
    return rank->caused_ns - rank->passed_on_ns;
}

static int compare_faults(const void *left, const void *right) {
    const struct mpi_rank_sum *a = left, *b = right;
    return COMPARE(own_fault_ns(b), own_fault_ns(a)) ?: COMPARE(a->rank, b->rank);
}

/* Returns whether it is always the same few. */
static bool say_late_ranks(struct judge *judge) {
    const struct mpi_digest *digest = judge->digest;
    size_t count = digest->ranks.count;
    AUTO(free) struct mpi_rank_sum *ranks = NEW_ARRAY(struct mpi_rank_sum, count);
    memcpy(ranks, digest->ranks.items, count * sizeof *ranks);
    qsort(ranks, count, sizeof *ranks, compare_faults);
    uint64_t all_ns = 0, named_ns = 0, least_wait_ns = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        all_ns += own_fault_ns(&ranks[i]);
        least_wait_ns = MIN(least_wait_ns, ranks[i].sum.waiting_ns);
    }
    AUTO(vector) number_list late = {0};
    for (size_t i = 0; i < count && (i == 0 || percent(named_ns, all_ns) < NAMED_SHARE ||
                                     own_fault_ns(&ranks[i]) > own_fault_ns(ranks) / 2);
         i++) {
        vector_push(&late, ranks[i].rank);
        named_ns += own_fault_ns(&ranks[i]);
    }
    /* Where every rank waits, each has its turn at being late. */
    bool is_steady =
        late.count <= count / 2 && least_wait_ns * count < digest->total.waiting_ns / 2;
    if (late.count == 1 || is_steady || late.count <= count / 4) {
        say_ranks(judge, &late);
        buffer_printf(&judge->text, " %s late%s, and caused %.0f%% of that. ",
                      late.count > 1 ? "are" : "is", is_steady || late.count == 1 ? "" : " in turn",
                      percent(named_ns, all_ns));
        return is_steady || late.count == 1;
    }
    buffer_printf(&judge->text,
                  "The late rank changes from call to call: none caused more than %.0f%% of that. ",
                  percent(own_fault_ns(ranks), all_ns));
    return false;
}

/* CPU time in calls that wait, and in the user's code that MPI called back. */
struct inner_time {
    uint64_t polling_ns, callback_ns;
};

static struct inner_time find_inner_time(const struct trust *trust) {
    const struct profile *profile = trust->profile;
    AUTO(free) bool *is_under_mpi = NEW_ARRAY(bool, profile->stacks.count);
    for (size_t id = 1; id < profile->stacks.count; id++)
        is_under_mpi[id] = profile->stacks.items[id].mpi_depth >= MPI_ENTRY ||
                           is_under_mpi[profile->stacks.items[id].parent];
    struct inner_time time = {0};
    for (size_t i = 0; i < trust->fold.slices.count; i++) {
        const uint32_t *ids = fold_ids(&trust->fold, i);
        uint64_t time_ns = sums_of(&trust->fold.sums, i)[TRUST_TIME];
        if (ids[DIMENSION_ACTIVITY] == ACTIVITY_SPIN_MPI)
            time.polling_ns += time_ns;
        else if (ids[DIMENSION_ACTIVITY] == ACTIVITY_EFFECTIVE &&
                 is_under_mpi[ids[DIMENSION_STACK]])
            time.callback_ns += time_ns;
    }
    return time;
}

static void say_causes(struct judge *judge, bool is_steady) {
    const struct profile *profile = judge->profile;
    const struct mpi_cause *code = NULL;
    uint64_t all_ns = 0, unsampled_ns = 0;
    vector_each (cause, &judge->digest->causes) {
        all_ns += cause->kind != CAUSE_MPI ? cause->caused_ns : 0;
        unsampled_ns += cause->kind == CAUSE_UNSAMPLED ? cause->caused_ns : 0;
        code = code ?: cause->kind == CAUSE_CODE ? cause : NULL;
    }
    /* On a crowded machine nearly all of a delay is waiting for a CPU. */
    const struct trust *trust = &judge->findings->trust;
    uint64_t working_ns = trust->cpu_time_ns - find_inner_time(trust).polling_ns;
    uint64_t whole_ns = MIN(all_ns, MAX(working_ns, all_ns / 4));
    if (code && percent(code->caused_ns, whole_ns) >= CAUSE_SHARE) {
        const char *name = profile_function_name(profile, code->function);
        buffer_printf(&judge->text, "%.0f%% of the delay is time that %s took longer on ",
                      percent(code->caused_ns, all_ns), name);
        /* Its work may lie on one rank, while a lack of CPUs holds up each in turn. */
        bool is_of_one = percent(code->main_ns, code->caused_ns) >= NAMED_SHARE;
        is_steady |= is_of_one;
        if (is_steady)
            buffer_printf(&judge->text, "rank %u%s", code->main_rank,
                          is_of_one ? "" : " and other late ranks");
        else
            buffer_append_string(&judge->text, "the late rank");
        buffer_append_string(&judge->text, " than on those that waited. ");
        judge->advice = arena_format(judge->arena, "the work of %s is %s", name,
                                     is_steady ? "shared unevenly" : "uneven in each step");
        judge->hint = is_steady ? "give the late ranks less of it, or make it faster"
                                : "balance each step, or synchronize less often so that the "
                                  "differences even out";
    }
    if (percent(unsampled_ns, all_ns) >= 25)
        buffer_printf(&judge->text,
                      "For %.0f%% of the delay the late rank was not seen to run: it slept, did "
                      "I/O, or had no CPU. ",
                      percent(unsampled_ns, all_ns));
    judge->is_off_cpu = unsampled_ns > all_ns / 2;
    step_to(judge, "callstacks", "-sort-desc 'MPI Delay Caused'",
            "It shows the code that the other ranks waited for");
}

static void say_imbalance(struct judge *judge) {
    const struct mpi_digest *digest = judge->digest;
    const struct mpi_site *site = digest->sites.items;
    vector_each (other, &digest->sites)
        site = other->sum.waiting_ns > site->sum.waiting_ns ? other : site;
    buffer_printf(
        &judge->text, "%.0f%% of it is waiting for a late rank, longest at ",
        percent(digest->total.waiting_ns, digest->total.time_ns - digest->lifetime.time_ns));
    say_site(judge, site);
    buffer_append_string(&judge->text, ". ");
    if (digest->caused_ns < digest->total.waiting_ns / 2 || digest->caused_ns == 0) {
        buffer_append_string(&judge->text,
                             "Even the last of the profiled ranks waited, so the late one is "
                             "probably among the others. ");
        return;
    }
    if (judge->profile->mpi.ranks.count < judge->profile->mpi.size)
        buffer_append_string(&judge->text, "Judged by the profiled ranks alone: ");
    say_causes(judge, say_late_ranks(judge));
}

static uint64_t own_cost_ns(const struct mpi_site *site) {
    return site->sum.time_ns - MIN(site->sum.waiting_ns, site->sum.time_ns);
}

static void advise_on_cost(struct judge *judge, const struct mpi_site *site) {
    enum callee_kind kind = judge->profile->callees.items[site->callee].kind;
    bool is_small = site->sum.bytes / MAX(site->sum.call_count, 1) < SMALL_MESSAGE_BYTES;
    struct inner_time inner = find_inner_time(&judge->findings->trust);
    if (inner.callback_ns > inner.polling_ns) {
        judge->advice =
            "most CPU time in MPI is in your own code that it calls, such as an operator";
        judge->hint = "`attune report top-down` shows which";
    } else if (kind == CALLEE_MPI_FILE) {
        judge->advice = "the time goes into files";
        judge->hint = "read and write in larger pieces, with the collective calls";
    } else if (kind == CALLEE_MPI_COMMUNICATOR) {
        judge->advice = "the time goes into making communicators";
        judge->hint = "make each once, and keep it";
    } else if (inner.polling_ns > 0 && inner.polling_ns < site->sum.time_ns / 3) {
        judge->advice = "the ranks were off their CPUs for most of their time in MPI";
        judge->hint = "if they share cores, that cost is waiting for one";
    } else if (kind == CALLEE_MPI_COMPLETION) {
        judge->advice = "requests are waited for or polled before they are done";
        judge->hint = "start transfers earlier, and compute while they run";
    } else {
        judge->advice = is_small ? "the calls are small, so their number sets the time"
                                 : "the calls are large, so their volume sets the time";
        judge->hint = is_small ? "make fewer, by joining them or by synchronizing less often"
                               : "send less, or compute meanwhile with non-blocking calls";
    }
}

static void say_cost(struct judge *judge, uint64_t cost_ns) {
    const struct profile_mpi *mpi = &judge->profile->mpi;
    const struct mpi_site *site = judge->digest->sites.items;
    vector_each (other, &judge->digest->sites)
        site = own_cost_ns(other) > own_cost_ns(site) ? other : site;
    bool is_unknown = mpi->unmatched_ns + mpi->unaligned_ns > cost_ns / 2 ||
                      (mpi->ranks.count == 1 && mpi->size > 1);
    buffer_printf(&judge->text,
                  is_unknown
                      ? "Whether %.3fs is waiting or the calls' own cost is not known. The "
                        "most is at "
                      : "%.3fs is the calls' own cost, with no late rank seen. The most is at ",
                  in_seconds(cost_ns));
    say_site(judge, site);
    if (site->sum.call_count > 0)
        buffer_printf(&judge->text, ", in %llu calls", (unsigned long long)site->sum.call_count);
    if (site->sum.call_count > 0 && site->sum.bytes > 0)
        buffer_printf(
            &judge->text, " of %s each",
            size_text((double)site->sum.bytes / (double)site->sum.call_count, judge->arena));
    buffer_append_string(&judge->text, ". ");
    if (!is_unknown && !judge->advice && mpi->open_calls.count == 0)
        advise_on_cost(judge, site);
}

static void judge_time(struct judge *judge) {
    const struct mpi_digest *digest = judge->digest;
    const struct profile_mpi *mpi = &judge->profile->mpi;
    double share = percent(digest->span_ns - digest->useful_ns, digest->span_ns);
    if (mpi->ranks.count < mpi->size)
        buffer_printf(&judge->text, "Only %zu of %u ranks %s profiled. ", mpi->ranks.count,
                      mpi->size, mpi->ranks.count > 1 ? "were" : "was");
    if (share < LARGE_SHARE || digest->sites.count == 0) {
        buffer_printf(&judge->text,
                      "MPI is not what takes the time: the ranks spent %.1f%% of theirs in it. ",
                      share);
        return;
    }
    buffer_printf(&judge->text, "The ranks spent %.0f%% of their time in MPI. ", share);
    step_to(judge, "callstacks", "-sort-desc 'MPI Time'",
            "It shows the code behind the calls of MPI");
    uint64_t time_ns = digest->total.time_ns - digest->lifetime.time_ns;
    uint64_t waiting_ns = MIN(digest->total.waiting_ns, time_ns);
    if (waiting_ns > MIN(time_ns / 3, digest->span_ns / 20))
        say_imbalance(judge);
    if (time_ns - waiting_ns > time_ns / 3 && mpi->open_calls.count == 0)
        say_cost(judge, time_ns - waiting_ns);
}

/* What a filter leaves of one rank or call cannot say who is late. */
struct error *section_mpi_verdict(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    if (!profile_property(profile, PROPERTY_MPI) || findings->query->filter.condition_count > 0)
        return NULL;
    struct judge judge = {findings, profile, findings_mpi(findings), &summary->arena};
    if (profile->mpi.open_calls.count > 0)
        say_open_calls(&judge);
    if (judge.digest->span_ns > 0)
        judge_time(&judge);
    if (judge.text.size == 0)
        return NULL;
    judge.text.size--;
    summary_add_metric(summary, 0, "MPI Verdict",
                       value_text(arena_string(judge.arena, buffer_string(&judge.text))));
    buffer_deinit(&judge.text);
    if (judge.advice)
        summary_advise(summary, 1, judge.hint, "%s", judge.advice);
    if (judge.is_off_cpu)
        summary_advise(summary, 1,
                       "give each rank a core of its own; `attune collect threading` shows what "
                       "else they wait for",
                       "ranks are late mostly while they are off their CPUs");
    return NULL;
}
