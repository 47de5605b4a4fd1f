/* Which events a collection opens, and in which groups: a request, fitted to what this machine
 * has been seen to count. */
#pragma once

#include "collect/collect.h"
#include "collect/counters/request.h"
#include "pmu/schedule.h"

struct planned_event {
    const char *name;
    const struct core_type *core;      /* NULL if it needs no counter of a core */
    const struct model_entry *entry;   /* or NULL */
    const struct wanted_event *wanted; /* NULL if only metrics need it */
    struct perf_event_attr attr;       /* as a tap wants it; without a period it only counts */
    struct event_rules rules;
    bool is_busy;        /* it cannot stay 0 while code runs */
    bool is_missed;      /* it is wanted, or a metric has no other choice */
    const char *problem; /* why it cannot be counted, or NULL */
};

struct planned_group {
    struct event_set members; /* the leader first */
    unsigned run;
    bool is_of_level_1;
    size_t repeats; /* the index plus 1 of an earlier group, whose counts it adds to; or 0 */
};

struct counter_plan {
    const struct counter_request *request;
    VECTOR(struct planned_event) events;
    VECTOR(struct planned_group) groups;
    unsigned run_count;
    const char *absence; /* why no event of a core can be counted, or NULL */
    bool is_refused;     /* nor any other, as the kernel gives no perf events */
    struct cores cores;
    struct catalogue catalogue; /* its arena has the plan's strings too */
};

/* Fills a zeroed plan, which needs releasing after an error too. With `may_rerun` the groups are
 * spread over as many runs as it takes for none to share the counters. */
struct error *counter_plan_init(struct counter_plan *plan, const struct collect_options *options,
                                bool may_rerun) MUST_USE;
void counter_plan_deinit(struct counter_plan *plan);
DEFINE_AUTO_DEINIT(counter_plan)

/* For people: each type of core that counts, and how many counters it has. */
char *counter_plan_describe_cores(const struct counter_plan *plan);

/* Whether the kernel's counts take in processes that are not profiled. */
static inline bool counts_are_shared(const struct selection *selection) {
    return selection->strategy.rules.count > 0;
}
