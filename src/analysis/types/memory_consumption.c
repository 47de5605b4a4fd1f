#include "analysis/analysis.h"

const struct knob knob_all_allocations = {
    .name = "record-all-allocations",
    .kind = KNOB_SWITCH,
    .help = "Whether every allocation gets its stack, so that all rows are exact. Otherwise the "
            "totals are, and rows come from a sample. It can make the program much slower.",
};

static const struct knob knob_smallest_block = {
    .name = "mem-object-size-min-thres",
    .kind = KNOB_INTEGER,
    .unit = "bytes",
    .maximum = 1 << 30,
    .help = "Smaller blocks get no stack. They still count, in the row [Small Blocks].",
};

const struct analysis analysis_memory_consumption = {
    .name = "memory-consumption",
    .code = "mc",
    .summary = "Who allocates memory, what the peak is made of, and what is never freed",
    .description =
        "Counts every malloc, new and anonymous mmap of the program and of its child processes, "
        "takes the stacks of a sample of them, and follows the heap and the resident size over "
        "time. It works with glibc's allocator and with shared ones such as jemalloc.",
    .focus = FOCUS_HEAP,
    .knobs =
        (const struct knob *const[]){
            &knob_all_allocations,
            &knob_smallest_block,
            &knob_sampling_mode,
            &knob_long_sampling_interval,
            &knob_stack_size,
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_HEAP_VERDICT,
            SECTION_HEAP_TOTALS,
            SECTION_TOTALS,
            SECTION_HEAP_TABLES,
            SECTION_TIMED,
            SECTION_PLATFORM,
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};
