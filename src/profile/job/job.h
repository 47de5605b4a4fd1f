/* What a profile knows of the MPI job that it is of. The parts of a result are merged as records
 * (see trace/merger.h), so this is only what is said of a whole run, and differs among them. */
#pragma once

#include "base/number_list.h"
#include "profile/pauses.h"
#include "trace/reader.h"

/* Why a rank is missing, wholly or in part. */
enum rank_loss {
    LOSS_NOT_PICKED,
    LOSS_NEVER_STARTED,
    LOSS_UNREADABLE,
    LOSS_RECORDING,
    LOSS_CUT,
    LOSS_DAMAGED,
    LOSS_KILLED,
    LOSS_COUNT,
};

struct profile_part {
    uint32_t rank;
    uint32_t host;  /* an index */
    uint32_t clock; /* a name; parts with the same one lie exactly as they did */
    struct time_range recording;
    pause_list pauses;
    bool has_end;
};

struct profile_job {
    VECTOR(struct profile_part) parts; /* those that could be read, by rank; or none */
    VECTOR(uint32_t) hosts;            /* their names, for any result */
    uint32_t size;                     /* 0 if it is not known */
    number_list ranks;                 /* that have a process */
    number_list losses[LOSS_COUNT];    /* ranks */
    bool shows_hosts;                  /* beside numbers that are unique only within one */
    bool has_pauses;                   /* in any part */
};

void profile_job_deinit(struct profile_job *job);
