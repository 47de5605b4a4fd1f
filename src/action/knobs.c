#include "action/knobs.h"

#include "action/custom.h"
#include "base/clock.h"
#include "base/memory.h"

/* An error if the user gave the switch the value that `cause` rules out. */
static struct error *check_switch(const struct knob_setting *cause,
                                  const struct knob_setting *setting, bool needed) {
    if (!setting || (setting->value != 0) == needed)
        return NULL;
    return error_hint(error_new(ERROR_USAGE, "the knobs %s=%s and %s=%s contradict each other",
                                cause->knob->name, cause->text, setting->knob->name, setting->text),
                      "leave out one of them");
}

static struct error *read_detail(const struct knob_setting *knobs, size_t count,
                                 struct sampling_options *sampling, struct call_request *calls) {
    const struct knob_setting *level = knob_find(&knob_collection_detail, knobs, count);
    const struct knob_setting *names = knob_find(&knob_count_calls, knobs, count);
    const struct knob_setting *counts = knob_find(&knob_enable_call_counts, knobs, count);
    enum collection_detail detail = level ? (enum collection_detail)level->value : DETAIL_AUTO;
    if (detail != DETAIL_AUTO) {
        sampling->with_stacks = detail != DETAIL_NO_STACKS;
        sampling->waits = sampling->with_stacks ? WAITS_SWITCHES : WAITS_NONE;
        TRY(check_switch(level, knob_find(&knob_enable_stack_collection, knobs, count),
                         sampling->with_stacks));
    }
    sampling->with_stacks &= knob_value(&knob_cpu_samples_mode, knobs, count) != MODE_NO_STACK;
    if (knob_value(&knob_context_switches, knobs, count) != 0 ||
        knob_value(&knob_hook_waits, knobs, count) == 0)
        sampling->waits = WAITS_SWITCHES;
    if (knob_value(&knob_waits_mode, knobs, count) != MODE_OFF)
        sampling->waits = WAITS_HOOKED;
    if (names || detail == DETAIL_CALLS)
        TRY(check_switch(names ?: level, counts, true));
    calls->is_made = names || detail == DETAIL_CALLS || (counts && counts->value != 0);
    calls->names = names ? names->text : NULL;
    /* Its own calls would be counted too. */
    sampling->carries_agent &= !names || sampling->stack_size == 0;
    return NULL;
}

struct error *knobs_read(const struct request *request, const struct analysis *analysis,
                         const struct collect_outlet *outlet, struct console *console,
                         struct arena *arena, struct sampling_options *out,
                         struct call_request *calls, struct counter_request *counters) {
    size_t count;
    AUTO(free) const char **texts = request_values(request, &option_knob, &count);
    AUTO(free) struct knob_setting *knobs = NEW_ARRAY(struct knob_setting, count);
    for (size_t i = 0; i < count; i++) {
        TRY(knob_parse(analysis->knobs, texts[i], &knobs[i]));
        if (!knobs[i].knob->help)
            console_say(console, MESSAGE_INFO, "The knob %s has no effect in Attune.",
                        knobs[i].knob->name);
    }
    double stack_size = knob_value(&knob_stack_size, knobs, count);
    bool wants_whole_stacks = stack_size == 0 || stack_size > 64 * 1024;
    if (wants_whole_stacks && !request_switch(request, &option_agent, true))
        return error_hint(error_new(ERROR_USAGE, "stacks of more than 64 KB need the agent"),
                          "leave out -no-agent, or the knob stack-size");
    const struct knob *openmp = knob_named(analysis->knobs, "analyze-openmp");
    const struct knob *interval = knob_named(analysis->knobs, knob_sampling_interval.name);
    const struct knob *smallest = knob_named(analysis->knobs, "mem-object-size-min-thres");
    const struct knob *stacks = knob_named(analysis->knobs, knob_enable_stack_collection.name)
                                    ?: &knob_enable_stack_collection;
    *out = (struct sampling_options){
        .mode = analysis->sampling_mode
                    ?: (enum sampling_mode)knob_value(&knob_sampling_mode, knobs, count),
        .interval_ns = (uint64_t)(knob_value(interval, knobs, count) * NS_PER_MS + 0.5),
        .with_stacks = knob_value(stacks, knobs, count) != 0,
        .analyzes_openmp = openmp && knob_value(openmp, knobs, count) != 0,
        .traces_runtimes = knob_value(&knob_trace_runtimes, knobs, count) != 0,
        .waits = analysis->waits,
        .focus = analysis->focus,
        .measures_peak_bandwidth = knob_value(&knob_dram_bandwidth_limits, knobs, count) != 0,
        .omits_bandwidth = knob_value(&knob_collect_bandwidth, knobs, count) == 0,
        .omits_affinity = knob_value(&knob_collect_affinity, knobs, count) == 0,
        .names_heap_blocks = knob_named(analysis->knobs, knob_analyze_mem_objects.name) &&
                             knob_value(&knob_analyze_mem_objects, knobs, count) != 0,
        .smallest_block = smallest ? (uint64_t)knob_value(smallest, knobs, count) : 0,
        .records_all_blocks = knob_value(&knob_all_allocations, knobs, count) != 0,
        .carries_agent = request_switch(request, &option_agent, true),
        .stack_size = wants_whole_stacks ? 0 : (uint32_t)MIN(stack_size, COLLECT_STACK_SIZE_LIMIT),
    };
    if (analysis->request_counters)
        TRY(analysis->request_counters(knobs, count, arena, counters));
    if (knob_named(analysis->knobs, knob_metrics.name))
        TRY(custom_read_knobs(knobs, count, outlet->name_sources, arena, counters));
    counters->allows_multiple_runs = request_switch(request, &option_allow_multiple_runs, false);
    return read_detail(knobs, count, out, calls);
}
