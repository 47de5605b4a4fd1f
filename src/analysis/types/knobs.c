/* The knobs that most types have. Others lie with the first type that has them. */
#include "analysis/analysis.h"

const struct knob knob_sampling_mode = {
    .name = "sampling-mode",
    .kind = KNOB_CHOICE,
    .choices =
        (const char *const[]){
            [SAMPLING_AUTO] = "auto", [SAMPLING_SOFTWARE] = "sw", [SAMPLING_HARDWARE] = "hw", NULL},
    .default_value = SAMPLING_AUTO,
    .help = "What triggers samples. auto takes hardware cycles where the machine counts them and "
            "the CPU clock elsewhere; sw always takes the clock; hw is auto with a warning where "
            "it has to take the clock.",
};

#define SAMPLING_INTERVAL(usual_ms)                                                                \
    {                                                                                              \
        .name = "sampling-interval", .kind = KNOB_NUMBER, .unit = "ms", .minimum = 0.01,           \
        .maximum = 1000, .default_value = (usual_ms),                                              \
        .help = "The CPU time between a thread's samples. The summary gives the true rate."        \
    }
const struct knob knob_sampling_interval = SAMPLING_INTERVAL(1);
const struct knob knob_long_sampling_interval = SAMPLING_INTERVAL(10);

const struct knob knob_enable_stack_collection = {
    .name = "enable-stack-collection",
    .kind = KNOB_SWITCH,
    .default_value = true,
    .help = "Whether a sample has its callers, or only the function that was running.",
};

const struct knob knob_stack_size = {
    .name = "stack-size",
    .kind = KNOB_INTEGER,
    .unit = "bytes",
    .maximum = INT32_MAX,
    .default_value = COLLECT_STACK_SIZE_LIMIT,
    .help = "How much of a thread's stack is copied for a sample. By default, a thread with a "
            "deeper one goes on to unwind itself, through a library in the program. With less, "
            "such a stack is rooted at [Truncated]. With 0, or more than 64 KB, every thread "
            "unwinds itself from its start.",
};

const struct knob knob_trace_runtimes = {
    .name = "trace-runtimes",
    .kind = KNOB_SWITCH,
    .help = "Whether to record all that LLVM's OpenMP runtime and oneTBB report through the ITT "
            "API: barriers, waits, loop metadata, and regions however fast they come. It slows "
            "fine-grained programs.",
};

#define ANALYZE_OPENMP(is_on)                                                                      \
    {                                                                                              \
        .name = "analyze-openmp", .kind = KNOB_SWITCH, .default_value = (is_on),                   \
        .help =                                                                                    \
            "Whether to record OpenMP regions, with their serial time, imbalance and potential "   \
            "gain. It loads a library into the program."                                           \
    }
const struct knob knob_openmp_off = ANALYZE_OPENMP(false);
const struct knob knob_openmp_on = ANALYZE_OPENMP(true);

const struct knob knob_collection_detail = {
    .name = "collection-detail",
    .kind = KNOB_CHOICE,
    .choices = (const char *const[]){[DETAIL_AUTO] = "auto",
                                     [DETAIL_NO_STACKS] = "hotspots-sampling",
                                     [DETAIL_SWITCHES] = "stack-sampling",
                                     [DETAIL_CALLS] = "stack-and-callcount",
                                     NULL},
    .help = "hotspots-sampling records no stacks; stack-sampling records stacks and context "
            "switches; stack-and-callcount adds call counts. auto leaves it to the other knobs.",
};

const struct knob knob_enable_call_counts = {
    .name = "enable-call-counts",
    .kind = KNOB_SWITCH,
    .help = "Whether to estimate how often the hottest functions are called.",
};

const struct knob knob_count_calls = {
    .name = "count-calls",
    .kind = KNOB_TEXT,
    .unit = "FUNCTION,...",
    .help = "Functions whose calls are counted exactly, in place of any estimate: four, or more "
            "with privilege. Each call takes some microseconds longer.",
};
