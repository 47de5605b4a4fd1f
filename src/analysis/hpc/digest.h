/* What the sections of hpc-performance share. docs/analyses/hpc-performance.md says how each figure
 * is made. All of it lies in the summary's arena. */
#pragma once

#include "analysis/hpc/placement.h"
#include "analysis/snapshot/survey.h"
#include "analysis/uarch/uarch.h"
#include "query/group/regions.h"
#include "query/group/vectors.h"

/* With fewer, nothing is said of what the code does. */
enum { HPC_LEAST_SAMPLES = 20 };

struct hot_loop {
    uint32_t id;
    double time_ns;
};

struct hpc_loops {
    struct vector_time time; /* of all effective time */
    struct hot_loop *items;  /* those on floating-point numbers, the hottest first */
    size_t count;
    /* Of the user's own: those that are mostly scalar, and those with narrower vectors than the
     * CPU. */
    double scalar_ns, narrow_ns;
    const struct hot_loop *worst_scalar, *worst_narrow;
};

/* The OpenMP regions of one rank, or of a program without ranks. */
struct team {
    uint32_t rank, size;
    uint64_t span_ns;            /* MPI_Init and MPI_Finalize are left out where they were seen */
    uint64_t serial_ns, mpi_ns;  /* outside regions: not in MPI, and in it */
    struct region_totals totals; /* of its outermost regions */
};

struct hpc_digest {
    double elapsed_ns; /* without pauses */
    struct survey_work work;
    const struct figure *memory_bound; /* NULL unless it was counted */
    struct hpc_loops loops;
    struct placement placement;
    struct team *teams; /* by rank; none without regions */
    size_t team_count;
};

const struct hpc_digest *findings_hpc(struct findings *findings, struct arena *arena);

/* Its parts. */
void hpc_find_loops(const struct findings *findings, struct arena *arena, struct hpc_loops *out);
void hpc_find_teams(struct findings *findings, struct arena *arena, struct hpc_digest *digest);

/* From 0 to 1: of the slots where they were counted, and else of the CPU time. NaN if unknown. */
double hpc_memory_share(const struct findings *findings, const struct hpc_digest *digest);

const char *hpc_loop_name(const struct profile *profile, uint32_t loop);

/* The count of that name, added up over the types of core. */
struct amount {
    double value, margin;
    const char *absence; /* NULL if there is a value */
};

struct amount hpc_counted(struct findings *findings, const char *name, struct arena *arena);

/* The bytes that the memory controllers moved, or 0 if that is not known. */
double hpc_dram_bytes(const struct findings *findings);

/* The fault as a clause without a capital, and what to do about it. */
struct record_notice hpc_pinning_advice(const struct profile *profile,
                                        const struct placement *placement, struct arena *arena);
