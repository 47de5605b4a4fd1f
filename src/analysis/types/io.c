#include "analysis/analysis.h"

const struct analysis analysis_io = {
    .name = "io",
    .code = "io",
    .old_names = (const char *const[]){"disk-io", NULL},
    .summary = "The time and the bytes of each file and socket, and the code behind them",
    .description =
        "Times every call on a file, a pipe or a socket, and follows the disks over time.",
    .focus = FOCUS_IO,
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
