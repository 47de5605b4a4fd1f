/* What a profile knows of MPI besides its samples. Those are of three activities: the calls, the
 * part of them in which a rank waited for a late one, and that same time again, charged to the code
 * that made the other late. docs/internals/mpi.md explains how the last two are found. */
#pragma once

#include "base/vector.h"
#include "profile/time_range.h"
#include "trace/records/mpi.h"

/* Where a stack's innermost frame lies. */
enum mpi_depth { MPI_OUTSIDE, MPI_HOOK, MPI_ENTRY, MPI_INSIDE };

struct mpi_rank {
    uint32_t rank;
    uint32_t thread;        /* that spent longest in MPI */
    struct time_range work; /* from the end of MPI_Init to the start of MPI_Finalize */
    /* Its trace breaks off before MPI_Finalize, and so lacks any call that it was in then. Its work
     * is taken to end with its last call. */
    bool is_cut;
};

/* A call that never returned. */
struct mpi_open_call {
    uint32_t thread, stack, callee;
};

/* By how much a clock runs ahead of the first rank's. */
struct mpi_offset {
    uint32_t clock; /* as a part of the job names it */
    int64_t ahead_ns;
};

struct profile_mpi {
    VECTOR(struct mpi_rank) ranks; /* those that made a call, in order */
    uint32_t size;                 /* of the job; no less than their number */
    VECTOR(struct mpi_open_call) open_calls;
    VECTOR(struct record_mpi_traffic) traffic; /* with indexes for ids */
    VECTOR(struct mpi_offset) offsets;
    /* Time in calls that may be waiting too: for ranks that were not recorded, and between hosts
     * whose clocks no collective ties together. */
    uint64_t unmatched_ns, unaligned_ns;
    uint64_t estimated_ns; /* of the waiting: what was scaled up from a sample of short calls */
};

void profile_mpi_deinit(struct profile_mpi *mpi);

/* NULL if that rank made no call, or was not recorded. */
const struct mpi_rank *profile_mpi_rank(const struct profile_mpi *mpi, uint32_t rank);
