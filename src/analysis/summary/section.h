/* The sections of a summary. An analysis lists its own by `enum section`, and summary.c has the
 * function of each. A section with nothing to say adds nothing. */
#pragma once

#include "analysis/frames/series.h"
#include "analysis/gpu/digest.h"
#include "analysis/heap/allocators.h"
#include "analysis/io/digest.h"
#include "analysis/mpi/digest.h"
#include "analysis/power/machine.h"
#include "analysis/power/wakers.h"
#include "analysis/summary/trust.h"
#include "analysis/system/digest.h"
#include "analysis/threading/ranking.h"
#include "analysis/threading/usage.h"

/* What the sections of one summary share. */
struct findings {
    const struct profile *profile;
    const struct query *query;
    struct trust trust;
    struct leader {
        const char *name; /* NULL if there is none, or the top table is not of functions */
        uint64_t amount;
    } leaders[2];             /* the hottest functions */
    uint32_t source_function; /* whose source is the thing to look at next, or 0 */
    bool has_verdict;
    bool has_root_cause;                /* so a later verdict leaves the next step as it is */
    const char *next_command;           /* that the verdict calls for, or NULL */
    const char *const *next_words;      /* of that command, if the GUI can start it; or NULL */
    const char *next_reason;            /* for that command */
    const struct figure *judged;        /* whose advice the verdict gave, or NULL */
    const struct series *judged_series; /* whose hitches the verdict told of, or NULL */
    bool has_shown_frames;

    /* Worked out by the functions below, for the first section that asks. */
    struct io_digest io;
    struct gpu_digest gpu;
    struct mpi_digest mpi;
    const struct figure *figures;
    const struct hpc_digest *hpc;
    struct system_digest system;
    struct usage usage;
    struct ranking ranking;
    struct allocators allocators;
    struct power_machine power;
    struct wakers wakers;
    struct series_list frames;
    bool has_usage, has_ranking, has_allocators, has_wakers;
};

const struct io_digest *findings_io(struct findings *findings);
const struct gpu_digest *findings_gpu(struct findings *findings);
const struct mpi_digest *findings_mpi(struct findings *findings);
const struct system_digest *findings_system(struct findings *findings);
const struct series_list *findings_frames(struct findings *findings);
const struct usage *findings_usage(struct findings *findings);
const struct ranking *findings_ranking(struct findings *findings);
const struct allocators *findings_allocators(struct findings *findings);
const struct power_machine *findings_power(struct findings *findings);
const struct wakers *findings_wakers(struct findings *findings);

typedef struct error *section_function(struct findings *findings, struct summary *summary);

section_function section_filter, section_totals, section_top_hotspots, section_events,
    section_timed, section_utilization, section_hot_loop, section_platform, section_next_step;
section_function section_verdict, section_objects, section_critical_path, section_histograms;
section_function section_heap_verdict, section_heap_totals, section_heap_tables;
section_function section_memory_verdict, section_memory_time;
section_function section_io_verdict, section_io_totals, section_io_tables, section_disks;
section_function section_gpu_verdict, section_gpu_devices, section_gpu_tables;
section_function section_gpu_inside_verdict, section_gpu_inside;
section_function section_power_verdict, section_power_totals, section_power_cpus, section_wakers;
section_function section_system_verdict, section_system_totals, section_system_cpus,
    section_system_memory, section_network;
section_function section_event_leaders, section_own_metrics, section_calls, section_hot_verdict;

section_function section_mpi_verdict, section_mpi_totals, section_mpi_tables;
section_function section_snapshot;
section_function section_frame_verdict, section_frames;
section_function section_hpc_verdict, section_hpc_utilization, section_openmp_ranks,
    section_memory_bound, section_vectorization, section_flops, section_roofline, section_affinity;
section_function section_openmp, section_managed_lines;
section_function section_precise, section_faults, section_bandwidth, section_placement;

section_function section_pipeline_verdict, section_cycles, section_pipeline, section_ratios,
    section_top_ratios, section_coverage;
/* That of the rows of `section_top_hotspots`. */
struct query top_hotspots_query(const struct findings *findings);

section_function section_sharing;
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
