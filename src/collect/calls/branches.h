/* Estimates of call counts from the core's branch records: LBR, BRS or LbrExtV2. */
#pragma once

#include "collect/calls/calls.h"

/* Adds its taps, so it comes before sampling starts. NULL unless each type of core is known to
 * count taken branches. */
struct source *branches_source_new(struct session *session, const struct collect_options *options);

/* Once sampling has started: whether the kernel gave it the records. If not, it writes nothing. */
bool branches_are_recorded(const struct source *source);
