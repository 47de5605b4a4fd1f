#include "analysis/analysis.h"

const struct analysis analysis_threading = {
    .name = "threading",
    .code = "tr",
    .old_names = (const char *const[]){"concurrency", "locksandwaits", NULL},
    .summary = "Who waited, on what, because of whom, and what fixing it would gain",
    .description =
        "Samples as hotspots does, and records every stretch in which a thread spun, was blocked "
        "or was preempted, with its stack, the object that it waited for, and the code that held "
        "or signalled it. OpenMP regions get their serial time, imbalance and potential gain.",
    .waits = WAITS_HOOKED,
    .knobs =
        (const struct knob *const[]){
            &knob_sampling_mode,
            &knob_sampling_interval,
            &knob_enable_stack_collection,
            &knob_stack_size,
            &knob_trace_runtimes,
            &knob_enable_call_counts,
            &knob_count_calls,
            &(const struct knob){.name = "sampling-and-waits"},
            &(const struct knob){.name = "enable-user-tasks"},
            &(const struct knob){.name = "enable-user-sync"},
            &knob_openmp_on,
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_VERDICT,
            SECTION_TOTALS,
            SECTION_OBJECTS,
            SECTION_CRITICAL_PATH,
            SECTION_OPENMP,
            SECTION_HISTOGRAMS,
            SECTION_TOP_HOTSPOTS,
            SECTION_CALLS,
            SECTION_EVENTS,
            SECTION_TIMED,
            SECTION_PLATFORM,
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};
