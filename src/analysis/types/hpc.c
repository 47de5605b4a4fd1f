#include "analysis/analysis.h"

#include "collect/counters/request.h"
#include "pmu/cores/cores.h"

const struct knob knob_collect_bandwidth = {
    .name = "collect-memory-bandwidth",
    .kind = KNOB_SWITCH,
    .default_value = true,
    .help = "Whether to count the traffic of DRAM, where the machine offers counters for it.",
};

const struct knob knob_collect_affinity = {
    .name = "collect-affinity",
    .kind = KNOB_SWITCH,
    .default_value = true,
    .help = "Whether to record the CPUs that each thread is allowed.",
};

static struct error *request_counters(const struct knob_setting *knobs, size_t count,
                                      struct arena *arena, struct counter_request *out) {
    (void)arena;
    static const char *const metrics[] = {TITLE_CPI_RATE, TITLE_BACK_END_BOUND, TITLE_MEMORY_BOUND,
                                          TITLE_DRAM_BOUND, NULL};
    static const char *const groups[] = {"flops", NULL};
    /* Samples of time need stacks, to tell waiting from work. Those of each event cost too much. */
    *out = (struct counter_request){.metrics = metrics,
                                    .metric_groups = groups,
                                    .omits_stacks =
                                        !knob_find(&knob_enable_stack_collection, knobs, count)};
    return NULL;
}

const struct analysis analysis_hpc = {
    .name = "hpc-performance",
    .code = "hpc",
    .summary = "Numerical codes: cores, MPI, OpenMP, memory, vectors and pinning on one page",
    .description =
        "Shows how well a numerical program or an MPI job uses the machine: its cores, the time "
        "that MPI and OpenMP lose, the wait for memory, which hot loops are not vectorized, and "
        "where its threads are pinned. With hardware counters it adds GFLOPS, bandwidth and a "
        "roofline.",
    .focus = FOCUS_HPC,
    .request_counters = request_counters,
    .knobs =
        (const struct knob *const[]){
            &knob_sampling_interval,
            &knob_enable_stack_collection,
            &knob_stack_size,
            &knob_openmp_on,
            &knob_collect_affinity,
            &knob_collect_bandwidth,
            &knob_dram_bandwidth_limits,
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,          SECTION_HPC_VERDICT,
            SECTION_MPI_VERDICT,     SECTION_TOTALS,
            SECTION_HPC_UTILIZATION, SECTION_CYCLES,
            SECTION_MPI_TOTALS,      SECTION_OPENMP,
            SECTION_OPENMP_RANKS,    SECTION_MEMORY_BOUND,
            SECTION_VECTORIZATION,   SECTION_FLOPS,
            SECTION_BANDWIDTH,       SECTION_ROOFLINE,
            SECTION_AFFINITY,        SECTION_TOP_HOTSPOTS,
            SECTION_TIMED,           SECTION_PLATFORM,
            SECTION_NEXT_STEP,       SECTION_END,
        },
};
