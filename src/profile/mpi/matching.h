/* The steps from each rank's own calls to who waited for whom, and why. */
#pragma once

#include "profile/profile.h"

struct mpi_part {
    struct record_mpi_part record; /* with indexes for ids */
    int64_t ahead_ns;              /* its host's clock, of the reference */
    uint64_t wait_ns;              /* from the start of the call */
    uint32_t late;                 /* the index of the part that it waited for, plus 1; or 0 */
    uint32_t host;                 /* an index; the reference is 0 */
    bool is_aligned;               /* `ahead_ns` is known */
};

typedef VECTOR(struct mpi_part) part_list;

struct matching {
    struct profile *profile;
    part_list parts;   /* by thread, then by end */
    id_vector members; /* the parts of collectives, instance by instance */
    id_vector starts;  /* of each instance among those, and their end */
    id_vector hosts;   /* the names of their clocks; hosts that share one count as one */
};

/* These three are on the reference clock. */
static inline int64_t part_end(const struct mpi_part *part) {
    return (int64_t)part->record.end_ns - part->ahead_ns;
}

static inline int64_t part_begin(const struct mpi_part *part) {
    return part_end(part) - (int64_t)part->record.duration_ns;
}

static inline int64_t part_arrival(const struct mpi_part *part) {
    return part_begin(part) - (int64_t)part->record.lead_ns;
}

/* Whether no member can have left it before all had come. */
static inline bool part_synchronizes(const struct mpi_part *part) {
    return part->record.pattern == MPI_PATTERN_ALL && part->record.lead_ns == 0 &&
           !(part->record.flags & (MPI_PART_IS_OPEN | MPI_PART_IS_INTER));
}

/* Its wait, with those of the calls that it stands for. */
static inline uint64_t part_weighted_wait_ns(const struct mpi_part *part) {
    bool stands_alone = part->record.flags & MPI_PART_IS_LONG || part->record.weight == 0;
    return part->wait_ns * (stands_alone ? 1 : part->record.weight);
}

static inline const struct profile_process *process_of_thread(const struct profile *profile,
                                                              uint32_t thread) {
    return &profile->processes.items[profile->threads.items[thread].process];
}

void matching_align_clocks(struct matching *matching);
void matching_find_waits(struct matching *matching);
void matching_blame(const struct matching *matching);
