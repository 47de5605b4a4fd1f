/* The one screen of a snapshot: its verdict, its figures and its recommendations. */
#include "analysis/hardware/ranks.h"
#include "analysis/memory/costs.h"
#include "analysis/snapshot/command.h"
#include "analysis/snapshot/rules.h"
#include "analysis/uarch/uarch.h"
#include "base/size.h"
#include "pmu/cores/cores.h"
#include "trace/property.h"

enum { MOST_RECOMMENDATIONS = 3, LEAST_SAMPLES = 20, MAIN_CORE_PERCENT = 80 };
/* Shares of the time: from which a doubt is told of, and from which loops are judged. */
static const double notable_doubt = 0.10, notable_loops = 0.05;

struct page {
    struct findings *findings;
    const struct profile *profile;
    struct summary *summary;
    const struct figure *figures;
    struct survey survey;
};

/* As a share from 0 to 1, or NaN. Of several types of core, one must speak for the run. */
static double counted_share(const struct figure *figures, const char *name, bool only_if_flagged) {
    const char *core = busiest_core(figures);
    const struct figure *figure = figure_named(figures, core, name);
    if (!figure_is_known(figure) || figure->whole.is_uncertain ||
        (core && core_percent(figures, core) < MAIN_CORE_PERCENT))
        return NAN;
    return only_if_flagged && !figure->whole.is_flagged ? 0 : figure->whole.value.real / 100;
}

static void take_survey(struct page *page) {
    const struct profile *profile = page->profile;
    struct survey *survey = &page->survey;
    survey->fault_count = metric_total(profile, (struct metric){METRIC_PAGE_FAULTS, UNIT_NUMBER});
    survey_schedule(page->findings, &survey->schedule);
    survey_work(page->findings, survey->fault_count, &survey->work);
    survey->pipeline = (struct survey_pipeline){
        counted_share(page->figures, TITLE_MEMORY_BOUND, false),
        counted_share(page->figures, TITLE_FRONT_END_BOUND, true) +
            counted_share(page->figures, TITLE_BAD_SPECULATION, true),
    };
}

static double run_ns(const struct survey *survey) {
    return survey->schedule.busy_ns + survey->schedule.stalled_ns;
}

static double percent(double part, double whole) { return value_percent(part, whole).real; }

static void say_stall(const struct page *page, double time_ns, uint32_t object,
                      struct buffer *text) {
    const struct profile *profile = page->profile;
    buffer_printf(text, "For %.0f%% of the time every thread waited",
                  percent(time_ns, run_ns(&page->survey)));
    if (object)
        buffer_printf(text, ", most of all for %s",
                      profile_string(profile, profile->sync_objects.items[object].label));
}

static void say_far_data(const struct survey *survey, struct buffer *text) {
    const struct survey_work *work = &survey->work;
    if (!isnan(survey->pipeline.memory_bound))
        buffer_printf(text, "%.0f%% of the pipeline's slots wait for memory",
                      100 * survey->pipeline.memory_bound);
    else
        buffer_printf(text, "About %.0f%% of the CPU time waits for data outside the nearer caches",
                      percent(work->far_ns, work->total_ns));
    if (work->far_site)
        buffer_printf(text, ", most in %s", work->far_site);
    if (work->far_bytes > 0) {
        buffer_append_string(text, ", which ranges over ");
        size_append((double)work->far_bytes, text);
    }
}

static void say_computation(const struct survey_work *work, struct buffer *text) {
    buffer_printf(text, "%.0f%% of the CPU time is computation",
                  percent(work->other_ns, work->total_ns));
    if (work->hottest)
        buffer_printf(text, ". The hottest function is %s, with %.0f%%", work->hottest,
                      percent(work->hottest_ns, work->total_ns));
    if (work->scalar_ns > work->total_ns / 2)
        buffer_append_string(text, ", and most of the time is in loops that are not vectorized");
}

static void say_problem(const struct page *page, enum problem problem, struct buffer *text) {
    const struct survey *survey = &page->survey;
    const struct survey_schedule *schedule = &survey->schedule;
    const struct survey_work *work = &survey->work;
    const struct {
        double time_ns;
        const char *words;
    } plain[PROBLEM_COUNT] = {
        [PROBLEM_IO_CALLS] = {work->io_ns, "calls that read and write"},
        [PROBLEM_SHARING] = {work->shared_ns, "cache lines that threads take from each other"},
        [PROBLEM_FAULTS] = {work->fault_ns, "page faults, as memory is first touched"},
        [PROBLEM_ALLOCATOR] = {work->allocator_ns, "allocating and freeing memory"},
    };
    if (plain[problem].words) {
        buffer_printf(text, "About %.0f%% of the CPU time goes to %s",
                      percent(plain[problem].time_ns, work->total_ns), plain[problem].words);
    } else if (problem == PROBLEM_IDLE_CORES) {
        buffer_printf(text,
                      "The threads did useful work on %.1f of the %g core%s that they could use",
                      MIN((work->total_ns - work->spin_ns) / schedule->busy_ns, schedule->width),
                      schedule->width, schedule->width == 1 ? "" : "s");
        if (work->spin_ns >= work->total_ns / 20)
            buffer_printf(text, ", and %.0f%% of the CPU time is spinning or overhead",
                          percent(work->spin_ns, work->total_ns));
    } else if (problem == PROBLEM_WAITING) {
        say_stall(page, schedule->stalled_ns - schedule->io_ns, schedule->other_object, text);
    } else if (problem == PROBLEM_IO_WAITS) {
        say_stall(page, schedule->io_ns, schedule->io_object, text);
    } else if (problem == PROBLEM_FAR_DATA) {
        say_far_data(survey, text);
    } else if (problem == PROBLEM_PIPELINE) {
        buffer_printf(text, "%.0f%% of the pipeline's slots go to fetching and to wrong guesses",
                      100 * survey->pipeline.starved);
    } else if (page->findings->trust.sample_count < LEAST_SAMPLES) {
        buffer_append_string(text, "It ran for most of the time, but too few samples say where");
    } else {
        say_computation(work, text);
    }
    buffer_append_string(text, ".");
}

static void give_verdict(const struct page *page, const struct recommendation *first) {
    static const char *const verdicts[PROBLEM_COUNT] = {
        [PROBLEM_IDLE_CORES] = "The threads keep each other from using the cores.",
        [PROBLEM_WAITING] = "The program waits, which faster code will not shorten.",
        [PROBLEM_IO_WAITS] = "The program waits for input and output.",
        [PROBLEM_IO_CALLS] = "The program spends its time on input and output.",
        [PROBLEM_FAR_DATA] = "The program waits for memory.",
        [PROBLEM_SHARING] = "The threads slow each other down by sharing cache lines.",
        [PROBLEM_FAULTS] = "The program spends its time getting new pages of memory.",
        [PROBLEM_ALLOCATOR] = "The program spends its time in the memory allocator.",
        [PROBLEM_PIPELINE] = "The processor is short of instructions to run.",
        [PROBLEM_COMPUTATION] =
            "The program computes, and no other problem that was seen costs as much.",
    };
    page->summary->purpose = PURPOSE_VERDICT;
    bool is_blind = !first || (first->problem == PROBLEM_COMPUTATION &&
                               page->findings->trust.sample_count < LEAST_SAMPLES);
    if (page->findings->query->filter.condition_count == 0)
        summary_add_metric(page->summary, 0, "Verdict",
                           value_text(is_blind ? "Too little of the program was seen to judge it."
                                               : verdicts[first->problem]));
}

static struct summary_item *add_time(const struct page *page, unsigned level, const char *name,
                                     double time_ns) {
    return summary_add_metric(page->summary, level, name, value_of_ns((uint64_t)llround(time_ns)));
}

static void add_crowding(const struct page *page) {
    const struct survey *survey = &page->survey;
    double crowded_ns = survey->schedule.crowded_ns;
    if (crowded_ns == 0 || crowded_ns < notable_doubt * (crowded_ns + run_ns(survey)))
        return;
    add_time(page, 1, "Crowded Time", crowded_ns);
    summary_advise(page->summary, 2, "",
                   "threads were kept off the cores%s, which the ranking leaves out",
                   profile_saw_waits_by(page->profile, "switches") ? "" : " or waited unseen");
}

static void add_times(const struct page *page) {
    const struct trust *trust = &page->findings->trust;
    const struct filter *filter = &page->findings->query->filter;
    const struct survey *survey = &page->survey;
    struct summary *summary = page->summary;
    summary->purpose = PURPOSE_TOTAL;
    add_time(page, 0, "Elapsed Time", (double)filter_elapsed_ns(filter, page->profile));
    summary->purpose = PURPOSE_TRUST;
    trust_advise_on_run(trust, 1, summary);
    summary->purpose = PURPOSE_TOTAL;
    add_time(page, 1, "CPU Time", survey->work.total_ns);
    if (isnan(survey->work.kernel_ns))
        summary_add_absence(summary, 2, "Kernel Time", "of whole runs only");
    else
        add_time(page, 2, "Kernel Time", survey->work.kernel_ns)->remark =
            page->profile->events.items[trust->main_event].flags & EVENT_SEES_KERNEL ? NULL
                                                                                     : "(estimate)";
    add_time(page, 2, "Spin and Overhead Time", survey->work.spin_ns);
    if (run_ns(survey) > 0) {
        add_time(page, 1, "Idle Time", survey->schedule.stalled_ns)->remark =
            "(in which no thread had work)";
        add_time(page, 2, "I/O Wait Time", survey->schedule.io_ns)->remark = "(estimate)";
    }
    add_crowding(page);
    if (filter_paused_ns(filter, page->profile) > 0)
        add_time(page, 1, "Paused Time", (double)filter_paused_ns(filter, page->profile));
    summary->purpose = PURPOSE_TRUST;
    summary_add_metric(summary, 1, "Sample Count", value_integer(UNIT_NUMBER, trust->sample_count));
    if (survey->schedule.busy_ns > survey->schedule.stalled_ns)
        trust_advise_on_samples(trust, 2, summary);
    trust_advise_on_losses(trust, 2, summary);
    summary->purpose = PURPOSE_TOTAL;
}

static void add_memory(const struct page *page) {
    const struct profile *profile = page->profile;
    const struct survey *survey = &page->survey;
    double bytes = gauge_summit(profile, GAUGE_RESIDENT, 0, 0).value;
    if (bytes > 0)
        summary_add_metric(page->summary, 0, "Memory Footprint",
                           value_integer(UNIT_BYTES, (uint64_t)bytes))
            ->remark = filter_is_set(&page->findings->query->filter) ? "(of the whole run)" : NULL;
    else
        summary_add_absence(page->summary, 0, "Memory Footprint", "it was never read");
    if (profile_property(profile, PROPERTY_FAULTS) &&
        page->findings->query->filter.condition_count == 0)
        summary_add_metric(page->summary, 1, "Page Faults",
                           value_integer(UNIT_NUMBER, survey->fault_count));
}

/* What the sampled instructions say of the processor. */
static void add_estimates(const struct page *page) {
    const struct survey_work *work = &page->survey.work;
    struct summary *summary = page->summary;
    const char *lack =
        page->findings->trust.sample_count < LEAST_SAMPLES ? "too few samples" : NULL;
    summary_add(summary, SUMMARY_HEADING, 0, "Processor");
    if (isnan(page->survey.pipeline.memory_bound) && (lack || caches_of(page->profile).count == 0))
        summary_add_absence(summary, 1, "Memory-Boundness",
                            lack ?: "the caches' sizes are unknown");
    else if (isnan(page->survey.pipeline.memory_bound))
        summary_add_metric(summary, 1, "Memory-Boundness",
                           value_percent(work->far_ns + work->shared_ns, work->total_ns))
            ->remark =
            work->unjudged_ns < notable_doubt * work->total_ns
                ? "of CPU time (estimate)"
                : arena_format(
                      &summary->arena,
                      "of CPU time (estimate; %.0f%% more is at accesses too scattered to judge)",
                      percent(work->unjudged_ns, work->total_ns));
    double loops_ns = work->vector_ns + work->scalar_ns;
    if (lack || loops_ns < notable_loops * work->total_ns)
        summary_add_absence(summary, 1, "Vectorization",
                            lack ?: "hardly any time is in floating-point or vector loops");
    else
        summary_add_metric(summary, 1, "Vectorization", value_percent(work->vector_ns, loops_ns))
            ->remark = "of the time in floating-point and vector loops (estimate)";
}

/* IPC, and one line for what could not be counted. */
static void add_counted(const struct page *page) {
    struct summary *summary = page->summary;
    bool has_ipc = false, has_top_down = false;
    for (const struct figure *figure = page->figures; figure->ratio; figure++) {
        if (!figure_is_known(figure))
            continue;
        has_top_down |= figure_is_level_1(figure);
        if (strcmp(figure->ratio->name, TITLE_CPI_RATE) != 0 || figure->whole.value.real <= 0)
            continue;
        has_ipc = true;
        const char *core = figure->ratio->core;
        summary_add_metric(summary, 1, core ? arena_format(&summary->arena, "%s:IPC", core) : "IPC",
                           value_real(UNIT_QUOTIENT, 1 / figure->whole.value.real))
            ->remark = figure->whole.is_uncertain ? "(uncertain)" : NULL;
    }
    const char *reason = filter_is_set(&page->findings->query->filter)
                             ? "counts are of the whole run"
                             : "its events were not counted on this CPU";
    if (!has_ipc || !has_top_down)
        summary_add_absence(summary, 1,
                            has_ipc        ? "Top-down"
                            : has_top_down ? "IPC"
                                           : "IPC and Top-down",
                            profile_property(page->profile, PROPERTY_NO_COUNTERS) ?: reason);
}

static void add_recommendation(const struct page *page, const struct recommendation *advice,
                               const char *reason) {
    const struct profile *profile = page->profile;
    struct summary *summary = page->summary;
    struct arena *arena = &summary->arena;
    add_time(page, 1, advice->analysis->name, advice->gain_ns)->remark = arena_format(
        arena, "to gain, or %.0f%% (estimate)", percent(advice->gain_ns, run_ns(&page->survey)));
    summary_add_metric(summary, 2, "Reason", value_text(arena_string(arena, reason)));
    struct command_target target = {profile_property(profile, PROPERTY_TARGET_OPTIONS),
                                    profile_property(profile, PROPERTY_PROGRAM),
                                    profile_property(profile, PROPERTY_ARGUMENTS)};
    const char *const *words = command_words(advice->analysis->name, target, arena);
    struct summary_item *item =
        summary_add_metric(summary, 2, "Command", value_text(command_line(words, arena)));
    item->is_command = true;
    item->words = words;
}

static bool uses_openmp(const struct trust *trust) {
    vector_each (module, &trust->profile->modules)
        if (module->runtime == RUNTIME_OPENMP)
            return true;
    return false;
}

/* It looks at several of the problems together, so it follows their ranking and is no part of it.
 */
static void recommend_hpc(const struct page *page) {
    const struct survey *survey = &page->survey;
    const struct survey_work *work = &survey->work;
    bool is_job = page->profile->job.size > 1 || page->profile->job.ranks.count > 1;
    bool is_parallel = is_job || uses_openmp(&page->findings->trust);
    if (!is_job &&
        work->vector_ns + work->scalar_ns < (is_parallel ? notable_loops : 0.5) * work->total_ns)
        return;
    double gain_ns = snapshot_hpc_gain_ns(survey, is_parallel);
    if (!is_job && gain_ns < notable_loops * run_ns(survey))
        return;
    const char *reason = is_job
                             ? "It is an MPI job: one page shows what MPI, OpenMP, pinning, memory "
                               "and scalar loops cost it. Start it as this run was started."
                         : is_parallel ? "It computes in OpenMP: one page shows what its regions, "
                                         "pinning, memory and scalar loops cost it."
                                       : "Much of the time is in floating-point loops that are not "
                                         "vectorized, and it names them.";
    add_recommendation(page, &(struct recommendation){&analysis_hpc, gain_ns}, reason);
}

struct error *section_snapshot(struct findings *findings, struct summary *summary) {
    struct page page = {findings, findings->profile, summary,
                        findings_figures(findings, &summary->arena)};
    take_survey(&page);
    struct recommendation ranking[PROBLEM_COUNT];
    size_t count = snapshot_recommend(&page.survey, ranking);
    give_verdict(&page, count > 0 ? ranking : NULL);
    add_times(&page);
    TRY(section_utilization(findings, summary));
    add_memory(&page);
    summary->purpose = PURPOSE_DETAIL;
    add_estimates(&page);
    add_counted(&page);
    summary->purpose = PURPOSE_PIPELINE;
    summary_add_pipeline(findings, true, summary);
    summary->purpose = PURPOSE_RECOMMENDATION;
    if (count > 0)
        summary_add(summary, SUMMARY_HEADING, 0, "Recommendations");
    for (size_t i = 0; i < MIN(count, MOST_RECOMMENDATIONS); i++) {
        AUTO(buffer) struct buffer reason = {0};
        say_problem(&page, ranking[i].problem, &reason);
        add_recommendation(&page, &ranking[i], buffer_string(&reason));
    }
    if (count > 0)
        recommend_hpc(&page);
    return NULL;
}
