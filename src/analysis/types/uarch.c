#include "analysis/analysis.h"

#include "collect/counters/request.h"

static const struct knob knob_collection_mode = {
    .name = "pmu-collection-mode",
    .kind = KNOB_CHOICE,
    .choices = (const char *const[]){"detailed", "summary", NULL},
    .help = "detailed samples each event, for figures by function, loop and line; summary only "
            "counts, for those of the whole run at almost no cost.",
};

const struct knob knob_stacks_off = {
    .name = "enable-stack-collection",
    .kind = KNOB_SWITCH,
    .help = "Whether a sample has its callers, or only the function that was running. With a "
            "sample for each event, they cost several times what they do in hotspots.",
};

#define BRANCH(knob_name, title)                                                                   \
    {                                                                                              \
        title, {                                                                                   \
            .name = (knob_name), .kind = KNOB_SWITCH, .default_value = true,                       \
            .help = "Whether to count the parts of " title ". Without, the other events get more " \
                    "of the counters' time."                                                       \
        }                                                                                          \
    }

static const struct {
    const char *title;
    struct knob knob;
} branches[] = {
    BRANCH("collect-frontend-bound", "Front-End Bound"),
    BRANCH("collect-bad-speculation", "Bad Speculation"),
    BRANCH("collect-memory-bound", "Memory Bound"),
    BRANCH("collect-core-bound", "Core Bound"),
    BRANCH("collect-retiring", "Retiring"),
};

static struct error *request_counters(const struct knob_setting *knobs, size_t count,
                                      struct arena *arena, struct counter_request *out) {
    static const char *const groups[] = {"topdown", "basic", NULL};
    const char **closed = ARENA_ARRAY(arena, const char *, COUNT_OF(branches) + 1);
    out->metric_groups = groups;
    out->closed_metrics = closed;
    for (size_t i = 0; i < COUNT_OF(branches); i++)
        if (knob_value(&branches[i].knob, knobs, count) == 0)
            *closed++ = branches[i].title;
    out->only_counts = knob_value(&knob_collection_mode, knobs, count) != 0;
    return NULL;
}

const struct analysis analysis_uarch = {
    .name = "uarch-exploration",
    .code = "ue",
    .old_names = (const char *const[]){"general-exploration", "snb-general-exploration",
                                       "nehalem-general-exploration", "nehalem_general-exploration",
                                       "knc-general-exploration", NULL},
    .summary = "What holds the processor's pipeline up: the top-down hierarchy and CPI",
    .description =
        "Counts the processor's events, and divides its pipeline slots into Retiring, Front-End "
        "Bound, Bad Speculation and Back-End Bound, for the run and by function, loop and line. "
        "It needs hardware counters, which many virtual machines lack.",
    .focus = FOCUS_COUNTERS,
    .request_counters = request_counters,
    .knobs =
        (const struct knob *const[]){
            &knob_collection_mode,
            &knob_sampling_interval,
            &knob_stacks_off,
            &knob_stack_size,
            &knob_formulas,
            &knob_metrics,
            &branches[0].knob,
            &branches[1].knob,
            &branches[2].knob,
            &branches[3].knob,
            &branches[4].knob,
            &(const struct knob){.name = "collect-memory-bandwidth"},
            &(const struct knob){.name = "dram-bandwidth-limits"},
            &(const struct knob){.name = "enable-user-tasks"},
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_PIPELINE_VERDICT,
            SECTION_TOTALS,
            SECTION_CYCLES,
            SECTION_PIPELINE,
            SECTION_TOP_RATIOS,
            SECTION_HOT_LOOP,
            SECTION_RATIOS,
            SECTION_FLOPS,
            SECTION_COVERAGE,
            SECTION_EVENTS,
            SECTION_TIMED,
            SECTION_PLATFORM,
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};
