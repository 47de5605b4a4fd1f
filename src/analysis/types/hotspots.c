#include "analysis/analysis.h"

const struct analysis analysis_hotspots = {
    .name = "hotspots",
    .code = "hs",
    .old_names = (const char *const[]){"advanced-hotspots", "lightweight-hotspots", NULL},
    .summary = "Where the CPU time goes: functions, lines and call stacks",
    .description =
        "Samples every thread of the program and of its child processes, and unwinds each stack "
        "while recording. It needs no frame pointers and no special build; compile with -g to "
        "see source lines and inlined functions.",
    .knobs =
        (const struct knob *const[]){
            &knob_sampling_mode,
            &knob_sampling_interval,
            &knob_enable_stack_collection,
            &knob_stack_size,
            &knob_trace_runtimes,
            &knob_collection_detail,
            &knob_enable_call_counts,
            &knob_count_calls,
            &(const struct knob){.name = "enable-characterization-insights"},
            &(const struct knob){.name = "enable-user-tasks"},
            &(const struct knob){.name = "event-mode"},
            &knob_openmp_off,
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_TOTALS,
            SECTION_TOP_HOTSPOTS,
            SECTION_MANAGED_LINES,
            SECTION_CALLS,
            SECTION_EVENTS,
            SECTION_OWN_METRICS,
            SECTION_OPENMP,
            SECTION_TIMED,
            SECTION_UTILIZATION,
            SECTION_HISTOGRAMS,
            SECTION_HOT_LOOP,
            SECTION_PLATFORM,
            SECTION_HOT_VERDICT, /* not first, where scripts for VTune look for Elapsed Time */
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};
