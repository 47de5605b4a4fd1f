/* From a survey to the analyses that are worth running. docs/analyses/performance-snapshot.md has
 * the rules. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/snapshot/survey.h"

enum problem {
    PROBLEM_IDLE_CORES,
    PROBLEM_WAITING,
    PROBLEM_IO_WAITS,
    PROBLEM_IO_CALLS,
    PROBLEM_FAR_DATA,
    PROBLEM_SHARING,
    PROBLEM_FAULTS,
    PROBLEM_ALLOCATOR,
    PROBLEM_PIPELINE,
    PROBLEM_COMPUTATION,
    PROBLEM_COUNT,
};

struct recommendation {
    const struct analysis *analysis;
    double gain_ns;       /* of elapsed time, were all of its problems solved */
    enum problem problem; /* the largest of them */
};

/* Fills `out` by falling gain, and returns how many there are: none if the run is too short. */
size_t snapshot_recommend(const struct survey *survey, struct recommendation out[PROBLEM_COUNT]);

/* What hpc-performance may gain of those: scalar loops, and the idle cores of a parallel program.
 */
double snapshot_hpc_gain_ns(const struct survey *survey, bool is_parallel);
