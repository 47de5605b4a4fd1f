/* Joins the counters of later runs of the target to the recording of the first. */
#pragma once

#include "collect/counters/source.h"

/* Whether the user allows several, and they can be made. If only the first, it says so. */
bool runs_are_allowed(const struct collect_options *options);

/* Adds the events of a trace that are counters, with their samples and counts, and nothing of its
 * time. Code is matched by file and offset, threads by the order in which they started, and times
 * by their share of the run, which in the first one took `elapsed_ns`. */
struct error *runs_join(struct session *session, int trace_fd, uint64_t run_ns,
                        uint64_t elapsed_ns) MUST_USE;

/* Records how many were made, and if `trouble` ended them, what was therefore not counted. Frees
 * `trouble`. */
void runs_conclude(struct session *session, const struct counter_plan *plan, unsigned run_count,
                   struct error *trouble);
