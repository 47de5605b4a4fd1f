/* What an analysis wants counted. Each list of strings ends in a NULL, or is NULL for none. */
#pragma once

#include "pmu/pmu.h"

struct wanted_event {
    const char *name;  /* in the result */
    const char *entry; /* the model's event that it is, if that is not called `name` */
    const char *terms; /* or else as a model's event has them, for each type of core */
    /* Of an event that needs no counter of a core: a software event or a tracepoint. */
    const struct pmu_event *code;
    const char *unit; /* such as "cpu_atom", to count on that type of core alone; or NULL */
    uint64_t period;  /* 0 for one that suits it */
    bool is_precise;
    bool excludes_user, excludes_kernel;
    unsigned group; /* those with the same one, unless it is 0, count together if they fit */
};

struct counter_request {
    const char *metrics_text; /* the user's file, which has been checked; or NULL */
    /* The metrics of each core's model whose events are counted: those with these titles, and all
     * that stand under a root with one of these `group` facts. */
    const char *const *metrics, *const *metric_groups;
    const char *const *closed_metrics; /* of the latter, none that stands under one of these */
    const struct wanted_event *events;
    size_t event_count;
    bool only_counts; /* no event takes samples, so there are figures for the run alone */
    bool allows_multiple_runs;
    bool omits_stacks; /* though the samples of time have them */
};
