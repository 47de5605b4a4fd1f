/* The analysis types, as constant rows. Help, checking and collection all derive from them. */
#pragma once

#include "analysis/knob.h"
#include "collect/collect.h"

/* Of a summary. They are numbers here so that the remote recorder links no reports. */
enum section {
    SECTION_END,
    SECTION_FILTER,
    SECTION_SNAPSHOT,
    SECTION_VERDICT,
    SECTION_TOTALS,
    SECTION_HEAP_VERDICT,
    SECTION_HEAP_TOTALS,
    SECTION_HEAP_TABLES,
    SECTION_OBJECTS,
    SECTION_CRITICAL_PATH,
    SECTION_MEMORY_VERDICT,
    SECTION_MEMORY_TIME,
    SECTION_SHARING,
    SECTION_TOP_HOTSPOTS,
    SECTION_MANAGED_LINES,
    SECTION_CALLS,
    SECTION_EVENTS,
    SECTION_EVENT_LEADERS,
    SECTION_OPENMP,
    SECTION_FRAME_VERDICT,
    SECTION_FRAMES,
    SECTION_TIMED,
    SECTION_UTILIZATION,
    SECTION_HISTOGRAMS,
    SECTION_HOT_LOOP,
    SECTION_IO_VERDICT,
    SECTION_IO_TOTALS,
    SECTION_IO_TABLES,
    SECTION_DISKS,
    SECTION_GPU_VERDICT,
    SECTION_GPU_DEVICES,
    SECTION_GPU_TABLES,
    SECTION_HPC_VERDICT,
    SECTION_HPC_UTILIZATION,
    SECTION_OPENMP_RANKS,
    SECTION_MEMORY_BOUND,
    SECTION_VECTORIZATION,
    SECTION_FLOPS,
    SECTION_ROOFLINE,
    SECTION_AFFINITY,
    SECTION_GPU_INSIDE_VERDICT,
    SECTION_GPU_INSIDE,
    SECTION_PRECISE,
    SECTION_FAULTS,
    SECTION_BANDWIDTH,
    SECTION_PLACEMENT,
    SECTION_PIPELINE_VERDICT,
    SECTION_CYCLES,
    SECTION_PIPELINE,
    SECTION_RATIOS,
    SECTION_OWN_METRICS,
    SECTION_TOP_RATIOS,
    SECTION_COVERAGE,
    SECTION_POWER_VERDICT,
    SECTION_POWER_TOTALS,
    SECTION_POWER_CPUS,
    SECTION_WAKERS,
    SECTION_SYSTEM_VERDICT,
    SECTION_SYSTEM_TOTALS,
    SECTION_SYSTEM_CPUS,
    SECTION_SYSTEM_MEMORY,
    SECTION_NETWORK,
    SECTION_MPI_VERDICT, /* these three have usual places in a type that does not list them */
    SECTION_MPI_TOTALS,
    SECTION_MPI_TABLES,
    SECTION_PLATFORM,
    SECTION_HOT_VERDICT,
    SECTION_NEXT_STEP,
};

struct arena;

struct analysis {
    const char *name;
    const char *code;                 /* stands for {at} in a result's name */
    const char *const *old_names;     /* up to a NULL */
    const char *summary;              /* one line */
    const char *description;          /* a paragraph or two */
    bool is_custom;                   /* `collect-with` takes it */
    enum sampling_mode sampling_mode; /* of a type without that knob */
    enum waits_level waits;
    enum focus focus;
    /* Fills a zeroed request from the user's knobs; NULL for a type that counts no events. */
    struct error *(*request_counters)(const struct knob_setting *knobs, size_t count,
                                      struct arena *arena, struct counter_request *out);
    const struct knob *const *knobs; /* up to a NULL */
    const enum section *sections;    /* up to SECTION_END */
};

/* Each has a file in types/. */
extern const struct analysis analysis_snapshot, analysis_hotspots, analysis_threading,
    analysis_memory_access, analysis_memory_consumption, analysis_io, analysis_uarch, analysis_hpc,
    analysis_power, analysis_system_overview, analysis_gpu_offload, analysis_gpu_hotspots,
    analysis_runsa, analysis_runss;

/* Up to a NULL, in the order to offer them. The GUI starts with the first. */
extern const struct analysis *const analyses[];

extern const struct knob knob_sampling_mode; /* its values are those of enum sampling_mode */
extern const struct knob knob_sampling_interval, knob_enable_stack_collection, knob_stack_size;
extern const struct knob knob_long_sampling_interval; /* where CPU time is not the subject */
extern const struct knob knob_trace_runtimes, knob_openmp_off, knob_openmp_on;
extern const struct knob knob_dram_bandwidth_limits, knob_collect_bandwidth, knob_collect_affinity;
extern const struct knob knob_collection_detail, knob_enable_call_counts, knob_count_calls;
extern const struct knob knob_analyze_mem_objects, knob_all_allocations, knob_hook_waits;
extern const struct knob knob_stacks_off, knob_event_config, knob_metrics, knob_formulas;
extern const struct knob knob_context_switches, knob_cpu_samples_mode, knob_waits_mode;

/* The values of `knob_cpu_samples_mode` and `knob_waits_mode`. */
enum stack_mode { MODE_OFF, MODE_STACK, MODE_NO_STACK };

/* The values of `knob_collection_detail`. */
enum collection_detail { DETAIL_AUTO, DETAIL_NO_STACKS, DETAIL_SWITCHES, DETAIL_CALLS };

/* The type of a result: hotspots for NULL, or for a name that this version lacks. */
const struct analysis *analysis_named(const char *name);

/* The type that `typed` names: in full, abbreviated or by an old name. */
struct error *analysis_find(const char *typed, const struct analysis **out) MUST_USE;
