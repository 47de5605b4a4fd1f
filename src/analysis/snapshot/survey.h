/* What a snapshot measures of a run, as plain numbers. docs/analyses/performance-snapshot.md says
 * how. */
#pragma once

#include "analysis/summary/section.h"

/* Elapsed time, without pauses, and without the start and the end of the process. */
struct survey_schedule {
    double busy_ns;    /* some thread had work, as it would be with the cores to itself */
    double stalled_ns; /* none had */
    double crowded_ns; /* what the lack of a free core added */
    double io_ns;      /* of `stalled_ns`, spent waiting for files, sockets and pipes */
    uint32_t io_object, other_object; /* that the two parts of a stall are most due to, or 0 */
    double width; /* the cores that its threads could use: 1 unless several share the work */
};

/* CPU time. `spin_ns` and all after it are apart from each other, and add up to `total_ns`. */
struct survey_work {
    double total_ns;
    double kernel_ns;            /* a part of any of the others; NaN if it is not known */
    double vector_ns, scalar_ns; /* likewise: in vector loops, and in scalar ones on floats */
    double unjudged_ns; /* likewise: at accesses with too few samples to tell their range */
    double spin_ns;     /* with a parallel runtime's overhead */
    double io_ns, allocator_ns, fault_ns;
    double far_ns;    /* at accesses to more data than the nearer caches hold */
    double shared_ns; /* at cache lines that threads took from each other */
    double other_ns;
    const char *far_site; /* the costliest, as in "lookup at memory.c:17"; NULL without `far_ns` */
    uint64_t far_bytes;   /* its working set, or 0 */
    const char *hottest;  /* function, or NULL */
    double hottest_ns;
};

/* Shares of the pipeline's slots from 0 to 1, or NaN where they were not counted. */
struct survey_pipeline {
    double memory_bound;
    double starved; /* Front-End Bound and Bad Speculation, as far as they are flagged */
};

struct survey {
    struct survey_schedule schedule; /* all 0 under a filter on more than time */
    struct survey_work work;
    struct survey_pipeline pipeline;
    uint64_t fault_count;
};

void survey_schedule(struct findings *findings, struct survey_schedule *out);
void survey_work(const struct findings *findings, uint64_t fault_count, struct survey_work *work);

/* For `survey_work`: fills in the time at accesses, of the stacks that `counts` is true for. */
void survey_accesses(const struct profile *profile, const bool *counts, struct survey_work *work);
