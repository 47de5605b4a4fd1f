#include "analysis/analysis.h"

const struct analysis analysis_memory_access = {
    .name = "memory-access",
    .code = "macc",
    .old_names = (const char *const[]){"snb-memory-access", "nehalem-memory-access",
                                       "snb-bandwidth", "knc-bandwidth", NULL},
    .summary = "Which data the time goes to: arrays, fields and shared cache lines",
    .description =
        "Works out the address that each sample was waiting for, and charges the time to the "
        "variable or the allocation that holds it. It needs no hardware counters.",
    .focus = FOCUS_ACCESSES,
    .knobs =
        (const struct knob *const[]){
            &knob_sampling_mode,
            &knob_sampling_interval,
            &knob_stack_size,
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_TOTALS,
            SECTION_TIMED,
            SECTION_PLATFORM,
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};
