#include "analysis/analysis.h"

const struct knob knob_analyze_mem_objects = {
    .name = "analyze-mem-objects",
    .kind = KNOB_SWITCH,
    .default_value = true,
    .help = "Whether to name heap blocks and mappings by the code that made them. It loads a "
            "library into the program, which slows each allocation.",
};

static const struct knob knob_smallest_named_block = {
    .name = "mem-object-size-min-thres",
    .kind = KNOB_INTEGER,
    .unit = "bytes",
    .maximum = INT32_MAX,
    .help = "The smallest heap block to name. Smaller ones count as [Unnamed heap], and cost the "
            "program almost nothing.",
};

const struct knob knob_dram_bandwidth_limits = {
    .name = "dram-bandwidth-limits",
    .kind = KNOB_SWITCH,
    .default_value = true,
    .help =
        "Whether to measure the peak bandwidth of memory before the program starts, where there "
        "are counters for it, and the roofs of a roofline after it ends. That keeps every allowed "
        "CPU busy for some tenths of a second.",
};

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
            &knob_dram_bandwidth_limits,
            &knob_analyze_mem_objects,
            &knob_smallest_named_block,
            &knob_openmp_off,
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_MEMORY_VERDICT,
            SECTION_TOTALS,
            SECTION_MEMORY_TIME,
            SECTION_SHARING,
            SECTION_FAULTS,
            SECTION_PRECISE,
            SECTION_BANDWIDTH,
            SECTION_PLACEMENT,
            SECTION_EVENTS,
            SECTION_OPENMP,
            SECTION_TIMED,
            SECTION_PLATFORM,
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};
