/* The most arithmetic and traffic that this machine's CPUs attain, for a roofline. The test takes
 * some tenths of a second after the target has ended, and of an MPI job only rank 0 makes it. */
#pragma once

#include "collect/counters/plan.h"
#include "collect/source.h"
#include "collect/target.h"

/* Whether floating-point operations are counted. `plan` may be NULL. */
bool roofs_are_of_use(const struct counter_plan *plan);

struct source *roofs_source_new(struct session *session, const struct sampling_options *options,
                                const struct target *target);
