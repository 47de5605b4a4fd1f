/* The inside of a collection, for collect.c, opening.c and what makes one result of several runs.
 */
#pragma once

#include "collect/steer/steering.h"
#include "collect/target.h"
#include "collect/time/hindrance.h"
#include "collect/time/unseen.h"

#include <sys/resource.h>

enum { CHANGED_SIGNAL_COUNT = 4 };

/* What a collection changes in this process, and a later target must not inherit. */
struct surroundings {
    struct sigaction actions[CHANGED_SIGNAL_COUNT];
    struct rlimit file_limit;
};

void surroundings_change(void);
void surroundings_restore(const struct surroundings *surroundings);

struct collection {
    struct surroundings surroundings;
    struct target target; /* after the recording, empty unless it runs on */
    struct session session;
    struct selection narrowed; /* what is sampled where the system cannot be; it owns nothing */
    VECTOR(struct source *) sources; /* none once recording has stopped */
    struct steering steering;
    struct hindrance hindrance;
    struct unseen unseen;
    const struct counter_plan *plan; /* or NULL; while it records */
    unsigned run;                    /* of that plan */
    struct record_end end;
    struct record_end written_end; /* it differs if the recording stopped before the target */
    bool stops_threads;            /* to sample them */
    bool has_written_end, was_interrupted;
};

/* One run of the target, as `collect_run` describes it. `plan` may be NULL. */
struct error *collection_record(const struct collect_options *options,
                                const struct counter_plan *plan, unsigned run,
                                struct collection **out) MUST_USE;

/* Those that the options ask for, in the order in which they are drained. */
struct error *collection_open_sources(struct collection *collection,
                                      const struct collect_options *options) MUST_USE;

/* Stores what is left, and the end after it. */
void collection_write_end(struct collection *collection, struct record_end end);
