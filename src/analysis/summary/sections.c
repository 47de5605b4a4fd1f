/* Builds a summary from the sections that its analysis lists. */
#include "analysis/analysis.h"
#include "analysis/summary/section.h"
#include "trace/property.h"

static const struct {
    section_function *add;
    enum summary_purpose purpose;
} sections[] = {
    [SECTION_FILTER] = {section_filter, PURPOSE_SCOPE},
    [SECTION_SNAPSHOT] = {section_snapshot},
    [SECTION_VERDICT] = {section_verdict, PURPOSE_VERDICT},
    [SECTION_TOTALS] = {section_totals, PURPOSE_TOTAL},
    [SECTION_HEAP_VERDICT] = {section_heap_verdict, PURPOSE_VERDICT},
    [SECTION_HEAP_TOTALS] = {section_heap_totals, PURPOSE_TOTAL},
    [SECTION_HEAP_TABLES] = {section_heap_tables},
    [SECTION_OBJECTS] = {section_objects},
    [SECTION_CRITICAL_PATH] = {section_critical_path},
    [SECTION_MEMORY_VERDICT] = {section_memory_verdict, PURPOSE_VERDICT},
    [SECTION_SHARING] = {section_sharing},
    [SECTION_MEMORY_TIME] = {section_memory_time},
    [SECTION_TOP_HOTSPOTS] = {section_top_hotspots},
    [SECTION_MANAGED_LINES] = {section_managed_lines},
    [SECTION_CALLS] = {section_calls},
    [SECTION_EVENTS] = {section_events},
    [SECTION_EVENT_LEADERS] = {section_event_leaders},
    [SECTION_OPENMP] = {section_openmp},
    [SECTION_FRAME_VERDICT] = {section_frame_verdict, PURPOSE_VERDICT},
    [SECTION_FRAMES] = {section_frames},
    [SECTION_TIMED] = {section_timed},
    [SECTION_UTILIZATION] = {section_utilization, PURPOSE_TOTAL},
    [SECTION_HISTOGRAMS] = {section_histograms},
    [SECTION_HOT_LOOP] = {section_hot_loop},
    [SECTION_IO_VERDICT] = {section_io_verdict, PURPOSE_VERDICT},
    [SECTION_IO_TOTALS] = {section_io_totals, PURPOSE_TOTAL},
    [SECTION_IO_TABLES] = {section_io_tables},
    [SECTION_DISKS] = {section_disks},
    [SECTION_GPU_VERDICT] = {section_gpu_verdict, PURPOSE_VERDICT},
    [SECTION_GPU_DEVICES] = {section_gpu_devices, PURPOSE_TOTAL},
    [SECTION_GPU_TABLES] = {section_gpu_tables},
    [SECTION_GPU_INSIDE_VERDICT] = {section_gpu_inside_verdict, PURPOSE_VERDICT},
    [SECTION_GPU_INSIDE] = {section_gpu_inside},
    [SECTION_SYSTEM_VERDICT] = {section_system_verdict, PURPOSE_VERDICT},
    [SECTION_SYSTEM_TOTALS] = {section_system_totals, PURPOSE_TOTAL},
    [SECTION_SYSTEM_CPUS] = {section_system_cpus},
    [SECTION_SYSTEM_MEMORY] = {section_system_memory},
    [SECTION_NETWORK] = {section_network},
    [SECTION_HPC_VERDICT] = {section_hpc_verdict, PURPOSE_VERDICT},
    [SECTION_HPC_UTILIZATION] = {section_hpc_utilization, PURPOSE_TOTAL},
    [SECTION_OPENMP_RANKS] = {section_openmp_ranks},
    [SECTION_MEMORY_BOUND] = {section_memory_bound},
    [SECTION_VECTORIZATION] = {section_vectorization},
    [SECTION_FLOPS] = {section_flops},
    [SECTION_ROOFLINE] = {section_roofline, PURPOSE_ROOFLINE},
    [SECTION_AFFINITY] = {section_affinity},
    [SECTION_PRECISE] = {section_precise},
    [SECTION_FAULTS] = {section_faults},
    [SECTION_BANDWIDTH] = {section_bandwidth},
    [SECTION_PLACEMENT] = {section_placement},
    [SECTION_PIPELINE_VERDICT] = {section_pipeline_verdict, PURPOSE_VERDICT},
    [SECTION_CYCLES] = {section_cycles, PURPOSE_TOTAL},
    [SECTION_PIPELINE] = {section_pipeline, PURPOSE_PIPELINE},
    [SECTION_RATIOS] = {section_ratios},
    [SECTION_OWN_METRICS] = {section_own_metrics},
    [SECTION_TOP_RATIOS] = {section_top_ratios},
    [SECTION_COVERAGE] = {section_coverage, PURPOSE_TRUST},
    [SECTION_POWER_VERDICT] = {section_power_verdict, PURPOSE_VERDICT},
    [SECTION_POWER_TOTALS] = {section_power_totals, PURPOSE_TOTAL},
    [SECTION_POWER_CPUS] = {section_power_cpus},
    [SECTION_WAKERS] = {section_wakers},
    [SECTION_MPI_VERDICT] = {section_mpi_verdict, PURPOSE_VERDICT},
    [SECTION_MPI_TOTALS] = {section_mpi_totals, PURPOSE_TOTAL},
    [SECTION_MPI_TABLES] = {section_mpi_tables},
    [SECTION_PLATFORM] = {section_platform, PURPOSE_PLATFORM},
    [SECTION_HOT_VERDICT] = {section_hot_verdict, PURPOSE_VERDICT},
    [SECTION_NEXT_STEP] = {section_next_step, PURPOSE_NEXT_STEP},
};

static struct error *add_section(enum section section, struct findings *findings,
                                 struct summary *summary) {
    summary->purpose = sections[section].purpose;
    return sections[section].add(findings, summary);
}

static bool lists(const struct analysis *analysis, enum section wanted) {
    for (const enum section *section = analysis->sections; *section != SECTION_END; section++)
        if (*section == wanted)
            return true;
    return false;
}

/* Any analysis may be of an MPI job. */
static struct error *add_mpi_before(const struct analysis *analysis, enum section next,
                                    struct findings *findings, struct summary *summary) {
    enum section last = lists(analysis, SECTION_NEXT_STEP) ? SECTION_NEXT_STEP : SECTION_END;
    for (enum section own = SECTION_MPI_VERDICT; own <= SECTION_MPI_TABLES; own++)
        if (next == (own == SECTION_MPI_VERDICT ? last : SECTION_PLATFORM) && !lists(analysis, own))
            TRY(add_section(own, findings, summary));
    return NULL;
}

struct error *summary_build(const struct profile *profile, const struct query *query,
                            struct summary *summary) {
    AUTO(findings) struct findings findings;
    findings_init(&findings, profile, query);
    const struct analysis *analysis = analysis_named(profile_property(profile, PROPERTY_ANALYSIS));
    for (const enum section *section = analysis->sections; *section != SECTION_END; section++) {
        TRY(add_mpi_before(analysis, *section, &findings, summary));
        TRY(add_section(*section, &findings, summary));
    }
    return add_mpi_before(analysis, SECTION_END, &findings, summary);
}
