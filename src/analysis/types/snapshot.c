#include "analysis/analysis.h"

#include "collect/counters/request.h"
#include "pmu/cores/cores.h"

static struct error *request_counters(const struct knob_setting *knobs, size_t count,
                                      struct arena *arena, struct counter_request *out) {
    (void)knobs, (void)count, (void)arena;
    static const char *const metrics[] = {
        TITLE_CPI_RATE,       TITLE_RETIRING,     TITLE_FRONT_END_BOUND, TITLE_BAD_SPECULATION,
        TITLE_BACK_END_BOUND, TITLE_MEMORY_BOUND, TITLE_SMT_CONTENTION,  NULL};
    *out = (struct counter_request){.metrics = metrics, .only_counts = true};
    return NULL;
}

const struct analysis analysis_snapshot = {
    .name = "performance-snapshot",
    .code = "ps",
    .summary = "Start here: what holds the program back, and which analysis to run next",
    .description =
        "One cheap run that weighs threading, waiting, I/O, memory and computation against each "
        "other, ranks them by the time that each may cost, and gives the command that looks into "
        "it. It hooks no calls, and needs no hardware counters.",
    .waits = WAITS_SWITCHES,
    .focus = FOCUS_SNAPSHOT,
    .request_counters = request_counters,
    .knobs = (const struct knob *const[]){&knob_sampling_interval, &knob_stack_size, NULL},
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_SNAPSHOT,
            SECTION_END,
        },
};
