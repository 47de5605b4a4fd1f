/* Estimates calls from records of the last taken branches.
 *
 * If a sample is taken every so many taken branches, its record is an even sample of them, whatever
 * time they took. So each entry stands for an equal part of the period, and one that leads to a
 * function's first instruction for that many calls. That holds for tail calls and the PLT too. */
#pragma once

#include "base/bytes.h"
#include "base/vector.h"

struct tallied_function {
    double calls;
    uint64_t record_count; /* of those that it is in, which tells how good the estimate is */
    uint64_t last_record;
};

struct branch_tally {
    VECTOR(struct tallied_function) functions; /* by id */
    uint64_t record_count, empty_count;
};

/* The id of the function that begins at the address, or 0. */
typedef uint32_t entry_finder(void *context, uint64_t address);

/* `entries` is of struct perf_branch_entry, and stands for `period` taken branches. */
void branch_tally_add(struct branch_tally *tally, struct bytes entries, uint64_t period,
                      entry_finder *find, void *context);
