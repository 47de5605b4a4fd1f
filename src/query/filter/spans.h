/* When the CPU time of each sample was spent. A sample's weight is the time that led up to it, so
 * its span ends where it was taken, or earlier if a later sample's span has that CPU by then. Spans
 * on one CPU therefore never overlap, unless they hold more time than had passed. The span of a
 * wait or an operation is known. */
#pragma once

#include "query/filter/filter.h"

/* A span for each sample, none of them empty. Time that is known only as a total gets `whole`, the
 * part of the run that the samples are of. The caller frees the array. */
struct time_range *spans_place(const struct profile *profile, struct time_range whole);

/* From the start of the run to its end, and never empty. */
static inline struct time_range whole_run(const struct profile *profile) {
    return (struct time_range){profile->begin_ns, MAX(profile->elapsed_ns, profile->begin_ns + 1)};
}

/* Those of a profile that no filter has narrowed. Worked out on first use, and kept with it. */
const struct time_range *spans_of_run(const struct profile *profile);
