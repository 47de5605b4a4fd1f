#include "analysis/analysis.h"

const struct knob knob_hook_waits = {
    .name = "hook-waits",
    .kind = KNOB_SWITCH,
    .default_value = true,
    .help = "Whether locks are hooked, to tell who held up a wait. Without that, launches cost "
            "less in a driver that takes many locks.",
};

const struct analysis analysis_gpu_offload = {
    .name = "gpu-offload",
    .code = "go",
    .old_names = (const char *const[]){"xpu-offload", NULL},
    .summary = "Kernels and transfers on the CPU's timeline, and which side limits the program",
    .description =
        "Times every kernel and transfer on the device, and every call that launches, builds or "
        "waits, each with its stack. It shows when the GPU was busy, and what the CPU did while "
        "it was idle. It also samples as hotspots does.",
    .waits = WAITS_HOOKED,
    .focus = FOCUS_GPU,
    .knobs =
        (const struct knob *const[]){
            &knob_sampling_mode,
            &knob_sampling_interval,
            &knob_enable_stack_collection,
            &knob_stack_size,
            &knob_hook_waits,
            &(const struct knob){.name = "collect-programming-api"},
            &(const struct knob){.name = "collect-cpu-gpu-bandwidth"},
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_FRAME_VERDICT,
            SECTION_GPU_VERDICT,
            SECTION_TOTALS,
            SECTION_FRAMES,
            SECTION_GPU_DEVICES,
            SECTION_GPU_TABLES,
            SECTION_TIMED,
            SECTION_PLATFORM,
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};
