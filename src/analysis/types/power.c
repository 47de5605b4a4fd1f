#include "analysis/analysis.h"

const struct analysis analysis_power = {
    .name = "power",
    .code = "pw",
    .summary = "Energy, frequency and C-states over time, and the code that wakes the CPU",
    .description =
        "Follows the energy of the whole machine, and each CPU's frequency and idle states, as far "
        "as the machine tells them. Counts the wake-ups of each thread, with their stacks and what "
        "was waited for. Attune itself wakes seldom meanwhile.",
    .waits = WAITS_HOOKED,
    .focus = FOCUS_POWER,
    .knobs =
        (const struct knob *const[]){
            &knob_sampling_mode,
            &knob_long_sampling_interval,
            &knob_enable_stack_collection,
            &knob_stack_size,
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_POWER_VERDICT,
            SECTION_POWER_TOTALS,
            SECTION_POWER_CPUS,
            SECTION_WAKERS,
            SECTION_TOTALS,
            SECTION_TIMED,
            SECTION_PLATFORM,
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};
