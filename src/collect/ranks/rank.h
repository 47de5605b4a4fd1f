/* What the variables of an MPI launcher say of a process: those of Open MPI, PMI, PMIx and Slurm.
 */
#pragma once

#include "base/bytes.h"

#include <stdbool.h>
#include <sys/types.h>

struct rank {
    uint32_t number;
    uint32_t job_size;   /* 0 if it is not known */
    uint32_t local_size; /* the job's ranks on this host; 0 likewise */
    uint64_t job;        /* a hash that the job's ranks share; 0 if nothing tells it from others */
};

/* `variables` is NAME=VALUE for each, ended by NULs. False if no launcher made a rank of it. */
bool rank_parse(struct bytes variables, struct rank *out);

bool rank_of_self(struct rank *out);

/* Whether `text` is a list of ranks, such as "0,4-7". */
bool rank_list_is_valid(const char *text);

/* The lowest rank of a valid list from `first` on, or RECORD_RANK_LIMIT. NULL stands for all. */
uint32_t rank_list_next(const char *text, uint32_t first);
