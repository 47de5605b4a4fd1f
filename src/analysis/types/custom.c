#include "analysis/analysis.h"

#include "collect/counters/request.h"

const struct knob knob_event_config = {
    .name = "event-config",
    .kind = KNOB_TEXT,
    .unit = "EVENT[:sa=PERIOD],...",
    .help = "Vendors' names, raw codes such as `r1a8` or `cpu/event=0xa8,umask=1/`, the kernel's "
            "events such as `page-faults`, or tracepoints. `:sa=N` takes a sample every N events, "
            "`:p` or `_PS` makes it precise, and `:u` or `:k` keeps it to user or kernel mode. "
            "The value ? lists this machine's.",
};

const struct knob knob_metrics = {
    .name = "metrics",
    .kind = KNOB_TEXT,
    .unit = "FILE",
    .help = "A file with such lines, in place of the knob formulas. It can also define events, as "
            "in `event LSD.UOPS = event=0xa8,umask=1`, and CPUs.",
};

const struct knob knob_formulas = {
    .name = "formulas",
    .kind = KNOB_TEXT,
    .unit = "TEXT",
    .help = "Your own metrics, each on a line or after a semicolon, as in `metric Faults per "
            "Second = page-faults / \"CPU Time\"`. A formula takes + - * /, brackets, min and max. "
            "The events that it needs are collected.",
};

const struct knob knob_context_switches = {
    .name = "enable-context-switches",
    .kind = KNOB_SWITCH,
    .help = "Whether to record the time that threads spend off their CPUs.",
};

#define STACK_MODES                                                                                \
    (const char *const[]) {                                                                        \
        [MODE_OFF] = "off", [MODE_STACK] = "stack", [MODE_NO_STACK] = "nostack", NULL              \
    }

const struct knob knob_cpu_samples_mode = {
    .name = "cpu-samples-mode",
    .kind = KNOB_CHOICE,
    .choices = STACK_MODES,
    .default_value = MODE_STACK,
    .help = "nostack records no callers. off is the same as stack, as time is always sampled.",
};

const struct knob knob_waits_mode = {
    .name = "waits-mode",
    .kind = KNOB_CHOICE,
    .choices = STACK_MODES,
    .help = "Unless it is off, waits are recorded with their objects, as in threading.",
};

static struct error *request_counters(const struct knob_setting *knobs, size_t count,
                                      struct arena *arena, struct counter_request *out) {
    (void)knobs, (void)count, (void)arena, (void)out; /* it has only the user's own */
    return NULL;
}

const struct analysis analysis_runsa = {
    .name = "runsa",
    .code = "runsa",
    .is_custom = true,
    .summary = "Custom analysis: your own events and formulas, by function",
    .description =
        "Counts and samples the events that you name, beside CPU time, and works out your "
        "formulas from them. Without either, it takes cycles and instructions, or page faults and "
        "context switches where there are no hardware counters.",
    .focus = FOCUS_COUNTERS,
    .request_counters = request_counters,
    .knobs =
        (const struct knob *const[]){
            &knob_event_config,
            &knob_formulas,
            &knob_metrics,
            &knob_sampling_interval,
            &knob_stacks_off,
            &knob_stack_size,
            &knob_enable_call_counts,
            &knob_context_switches,
            &knob_openmp_off,
            &(const struct knob){.name = "analyze-loops"},
            &(const struct knob){.name = "collect-io-waits"},
            &(const struct knob){.name = "enable-user-tasks"},
            &(const struct knob){.name = "event-mode"},
            &(const struct knob){.name = "stack-type"},
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_TOTALS,
            SECTION_CYCLES,
            SECTION_PIPELINE,
            SECTION_EVENTS,
            SECTION_RATIOS,
            SECTION_EVENT_LEADERS,
            SECTION_TOP_HOTSPOTS,
            SECTION_CALLS,
            SECTION_OPENMP,
            SECTION_TIMED,
            SECTION_COVERAGE,
            SECTION_PLATFORM,
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};

const struct analysis analysis_runss = {
    .name = "runss",
    .code = "runss",
    .is_custom = true,
    .summary = "Custom analysis: CPU time, with or without stacks and waits",
    .description = "Samples CPU time without hardware counters. Stacks and waits are for you to "
                   "turn on and off.",
    .sampling_mode = SAMPLING_SOFTWARE,
    .knobs =
        (const struct knob *const[]){
            &knob_cpu_samples_mode,
            &knob_waits_mode,
            &knob_sampling_interval,
            &knob_stack_size,
            &knob_openmp_off,
            &(const struct knob){.name = "signals-mode"},
            &(const struct knob){.name = "io-mode"},
            &(const struct knob){.name = "analyze-loops"},
            &(const struct knob){.name = "enable-user-tasks"},
            &(const struct knob){.name = "enable-user-sync"},
            &(const struct knob){.name = "stack-unwinding-mode"},
            &(const struct knob){.name = "stack-stitching"},
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_TOTALS,
            SECTION_TOP_HOTSPOTS,
            SECTION_OBJECTS,
            SECTION_OPENMP,
            SECTION_TIMED,
            SECTION_UTILIZATION,
            SECTION_PLATFORM,
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};
