#include "analysis/analysis.h"

const struct analysis analysis_memory_consumption = {
    .name = "memory-consumption",
    .code = "mc",
    .summary = "Who allocates memory, what the peak is made of, and what is never freed",
    .description = "Counts every allocation of the program and of its child processes, and follows "
                   "the heap over time.",
    .focus = FOCUS_HEAP,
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
