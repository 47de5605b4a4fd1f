#include "analysis/snapshot/rules.h"

#include "base/clock.h"

/* Of the run's time. A smaller gain is named only if there is no other. */
static const double notable_gain = 0.05;
/* A shorter run is little but the start and the end of a process. */
#define LEAST_RUN_NS (20 * NS_PER_MS)

/* Waits can go altogether. Of work that has a known fault, half is taken to be needless, and a
 * quarter of any other: so a fault comes before plain computation from a fifth of the time on. */
static const struct {
    const struct analysis *analysis;
    double avoidable;
} problems[PROBLEM_COUNT] = {
    [PROBLEM_IDLE_CORES] = {&analysis_threading, 1},
    [PROBLEM_WAITING] = {&analysis_threading, 1},
    [PROBLEM_IO_WAITS] = {&analysis_io, 1},
    [PROBLEM_IO_CALLS] = {&analysis_io, 0.5},
    [PROBLEM_FAR_DATA] = {&analysis_memory_access, 1},
    [PROBLEM_SHARING] = {&analysis_memory_access, 1},
    [PROBLEM_FAULTS] = {&analysis_memory_access, 0.5},
    [PROBLEM_ALLOCATOR] = {&analysis_memory_consumption, 0.5},
    [PROBLEM_PIPELINE] = {&analysis_uarch, 0.5},
    [PROBLEM_COMPUTATION] = {&analysis_hotspots, 0.25},
};

/* The elapsed time of each problem. They add up to the busy and the stalled time. */
static void divide_run(const struct survey *survey, double *times_ns) {
    const struct survey_schedule *schedule = &survey->schedule;
    const struct survey_work *work = &survey->work;
    times_ns[PROBLEM_IO_WAITS] = schedule->io_ns;
    times_ns[PROBLEM_WAITING] = schedule->stalled_ns - schedule->io_ns;
    double effective_ns = work->total_ns - work->spin_ns;
    /* What the work would take if it were spread evenly. One thread's idle cores are no fault. */
    double needed_ns = schedule->width > 1
                           ? MIN(effective_ns / schedule->width, schedule->busy_ns)
                           : schedule->busy_ns * (1 - work->spin_ns / MAX(work->total_ns, 1));
    times_ns[PROBLEM_IDLE_CORES] = schedule->busy_ns - needed_ns;

    /* Counters know better than samples how much of the program's own code waits for memory. */
    double code_ns = work->far_ns + work->other_ns, far_ns = work->far_ns;
    if (!isnan(survey->pipeline.memory_bound))
        far_ns =
            MAX(survey->pipeline.memory_bound * (code_ns + work->shared_ns) - work->shared_ns, 0);
    double starved_ns = fmin(fmax(survey->pipeline.starved, 0) * code_ns, code_ns - far_ns);

    double scale = needed_ns / MAX(effective_ns, 1);
    times_ns[PROBLEM_IO_CALLS] = scale * work->io_ns;
    times_ns[PROBLEM_FAR_DATA] = scale * far_ns;
    times_ns[PROBLEM_SHARING] = scale * work->shared_ns;
    times_ns[PROBLEM_FAULTS] = scale * work->fault_ns;
    times_ns[PROBLEM_ALLOCATOR] = scale * work->allocator_ns;
    times_ns[PROBLEM_PIPELINE] = scale * starved_ns;
    times_ns[PROBLEM_COMPUTATION] = scale * (code_ns - far_ns - starved_ns);
}

double snapshot_hpc_gain_ns(const struct survey *survey, bool is_parallel) {
    const struct survey_work *work = &survey->work;
    double times_ns[PROBLEM_COUNT];
    divide_run(survey, times_ns);
    double scalar_share = MIN(work->scalar_ns / MAX(work->other_ns + work->far_ns, 1), 1);
    return (is_parallel ? times_ns[PROBLEM_IDLE_CORES] : 0) +
           times_ns[PROBLEM_COMPUTATION] * problems[PROBLEM_COMPUTATION].avoidable * scalar_share;
}

static int compare_gains(const void *left, const void *right) {
    const struct recommendation *a = left, *b = right;
    return COMPARE(b->gain_ns, a->gain_ns) ?: COMPARE(a->problem, b->problem);
}

size_t snapshot_recommend(const struct survey *survey, struct recommendation out[PROBLEM_COUNT]) {
    double run_ns = survey->schedule.busy_ns + survey->schedule.stalled_ns;
    if (run_ns < LEAST_RUN_NS)
        return 0;
    double gains_ns[PROBLEM_COUNT];
    divide_run(survey, gains_ns);
    size_t count = 0;
    for (enum problem problem = 0; problem < PROBLEM_COUNT; problem++) {
        gains_ns[problem] *= problems[problem].avoidable;
        if (count == 0 || out[count - 1].analysis != problems[problem].analysis)
            out[count++] = (struct recommendation){problems[problem].analysis, 0, problem};
        struct recommendation *last = &out[count - 1];
        last->gain_ns += gains_ns[problem];
        last->problem = gains_ns[problem] > gains_ns[last->problem] ? problem : last->problem;
    }
    qsort(out, count, sizeof *out, compare_gains);
    while (count > 1 && out[count - 1].gain_ns < notable_gain * run_ns)
        count--;
    return count;
}
