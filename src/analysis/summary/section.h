/* The sections of a summary. An analysis lists its own by `enum section`, and sections.c has the
 * function of each. A section with nothing to say adds nothing. */
#pragma once

#include "analysis/summary/findings.h"

typedef struct error *section_function(struct findings *findings, struct summary *summary);

section_function section_filter, section_totals, section_top_hotspots, section_managed_lines,
    section_calls, section_events, section_event_leaders, section_openmp, section_timed,
    section_utilization, section_hot_loop, section_hot_verdict, section_platform, section_next_step;

/* Each of these has a folder beside this one. */
section_function section_snapshot;
section_function section_verdict, section_objects, section_critical_path, section_histograms;
section_function section_heap_verdict, section_heap_totals, section_heap_tables;
section_function section_memory_verdict, section_memory_time, section_sharing;
section_function section_precise, section_faults, section_bandwidth, section_placement;
section_function section_io_verdict, section_io_totals, section_io_tables, section_disks;
section_function section_gpu_verdict, section_gpu_devices, section_gpu_tables,
    section_gpu_inside_verdict, section_gpu_inside;
section_function section_frame_verdict, section_frames;
section_function section_power_verdict, section_power_totals, section_power_cpus, section_wakers;
section_function section_system_verdict, section_system_totals, section_system_cpus,
    section_system_memory, section_network;
section_function section_mpi_verdict, section_mpi_totals, section_mpi_tables;
section_function section_hpc_verdict, section_hpc_utilization, section_openmp_ranks,
    section_memory_bound, section_vectorization, section_flops, section_roofline, section_affinity;
section_function section_pipeline_verdict, section_cycles, section_pipeline, section_ratios,
    section_own_metrics, section_top_ratios, section_coverage;

/* That of the rows of `section_top_hotspots`. */
struct query top_hotspots_query(const struct findings *findings);

/* Adds the verdict if shared cache lines cost much. */
bool sharing_verdict(struct findings *findings, struct summary *summary);

/* Effective, spin and overhead time. */
void summary_add_time_parts(const struct trust *trust, unsigned level, struct summary *summary);
/* What to do about the largest part of the overhead. */
const char *overhead_hint(const struct trust *trust);

/* The time for which physical cores were busy, as a share of the time for which logical CPUs
 * were: 1 unless threads ran at once on one core. An estimate from the samples. */
double utilization_core_ratio(const struct profile *profile);

/* In bytes a second, from the gauge of the memory controllers; 0 without it. */
double dram_mean_rate(const struct findings *findings);

/* No value for function 0. */
static inline struct value value_of_function(const struct profile *profile, uint32_t function) {
    return (struct value){function ? UNIT_SYMBOL : UNIT_NONE,
                          .text = profile_function_name(profile, function)};
}

/* For commands in advice. */
const char *quote_for_shell(const char *word, struct arena *arena);
