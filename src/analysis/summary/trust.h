/* How far to trust a result: the facts, and the advice that follows from them. Each advise
 * function adds to the summary only if there is something to say. */
#pragma once

#include "analysis/summary.h"
#include "query/fold.h"

struct module_time {
    uint32_t module;
    uint64_t time_ns, unnamed_ns;
};

struct trust {
    const struct profile *profile;
    struct metric metric; /* CPU time, or what stands in for it in shares and in `modules` */
    uint64_t total;       /* of that metric */
    uint64_t cpu_time_ns, sampled_ns; /* the rest is known from the clock alone */
    uint64_t page_fault_ns; /* that is shown as such, and not as a part of a system function */
    uint64_t sample_count, lost_count;
    uint64_t timed_count;                 /* the samples of events that tell time */
    uint64_t stack_count, complete_count; /* of the samples that were taken with stacks */
    uint32_t main_event;                  /* the one with the most samples, or else the first */
    VECTOR(struct module_time) modules;   /* by the innermost frame that is shown; largest first */
    struct fold fold; /* by stack, event and activity, for the sections to share */
};

/* The amounts of its fold. The first is of its `metric`. */
enum { TRUST_SHARE, TRUST_TIME, TRUST_SAMPLES, TRUST_LOST };

void trust_init(struct trust *trust, const struct profile *profile, const struct query *query);
void trust_deinit(struct trust *trust);
DEFINE_AUTO_DEINIT(trust)

/* Samples for each CPU second that was sampled; no value without any. */
struct value trust_sampling_rate(const struct trust *trust);

void trust_advise_on_run(const struct trust *trust, unsigned level, struct summary *summary);
void trust_advise_on_time(const struct trust *trust, unsigned level, struct summary *summary);
void trust_advise_on_samples(const struct trust *trust, unsigned level, struct summary *summary);
void trust_advise_on_losses(const struct trust *trust, unsigned level, struct summary *summary);
void trust_advise_on_stacks(const struct trust *trust, unsigned level, struct summary *summary);
void trust_advise_on_symbols(const struct trust *trust, unsigned level, struct summary *summary);
