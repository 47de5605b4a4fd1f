#include "analysis/analysis.h"

const struct analysis analysis_system_overview = {
    .name = "system-overview",
    .code = "so",
    .summary = "What the whole machine is busy with: CPUs, processes, memory, disks, network",
    .description =
        "Follows every CPU's time by process, kernel and interrupt, with memory, disks and "
        "network on the same timeline: for -duration, until Ctrl-C, or while a program runs. With "
        "root or CAP_PERFMON it samples every process. Without, it samples the program, and reads "
        "the other processes' CPU time from /proc.",
    .focus = FOCUS_SYSTEM,
    .knobs =
        (const struct knob *const[]){
            &knob_sampling_mode,
            &knob_long_sampling_interval,
            &knob_enable_stack_collection,
            &(const struct knob){.name = "collecting-mode"},
            &(const struct knob){.name = "analyze-power-usage"},
            &(const struct knob){.name = "analyze-throttling-reasons"},
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_SYSTEM_VERDICT,
            SECTION_SYSTEM_TOTALS,
            SECTION_SYSTEM_CPUS,
            SECTION_SYSTEM_MEMORY,
            SECTION_DISKS,
            SECTION_NETWORK,
            SECTION_TIMED,
            SECTION_PLATFORM,
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};
