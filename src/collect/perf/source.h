/* The source that samples through perf events, with registers and a copy of the stack. */
#pragma once

#include "collect/perf/scouting.h"
#include "collect/target.h"

/* `target` has not been released yet; sampling starts with its exec. */
struct error *perf_source_open(struct session *session, const struct sampling_options *options,
                               struct target *target, struct source **out) MUST_USE;

/* For replaying an earlier recording: the caller fills the rings, and says what time it is. The
 * source takes over the events. */
struct source *perf_source_of_rings(struct session *session, struct perf_events events);
void perf_source_drain_until(struct source *source, uint64_t horizon_ns);
struct scouting *perf_source_scouting(struct source *source);
