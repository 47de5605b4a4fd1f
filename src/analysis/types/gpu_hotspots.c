#include "analysis/analysis.h"

const struct analysis analysis_gpu_hotspots = {
    .name = "gpu-hotspots",
    .code = "gh",
    .summary = "How busy a GPU's engines and execution units are, and its memory traffic",
    .description =
        "Records all that gpu-offload does, and what the driver tells over time: the activity of "
        "each engine, the program's memory on the device, and where the counters can be read, "
        "how active, stalled and idle the execution units were, with bandwidth and cache misses.",
    .waits = WAITS_HOOKED,
    .focus = FOCUS_GPU_INSIDE,
    .knobs =
        (const struct knob *const[]){
            &knob_sampling_mode,
            &knob_sampling_interval,
            &knob_enable_stack_collection,
            &knob_stack_size,
            &(const struct knob){.name = "collect-programming-api"},
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_FRAME_VERDICT,
            SECTION_GPU_INSIDE_VERDICT,
            SECTION_TOTALS,
            SECTION_FRAMES,
            SECTION_GPU_DEVICES,
            SECTION_GPU_INSIDE,
            SECTION_GPU_TABLES,
            SECTION_TIMED,
            SECTION_PLATFORM,
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};
