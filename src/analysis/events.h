/* The summary's table of the events that were sampled. */
#pragma once

#include "analysis/summary.h"

/* Adds nothing to a result of Attune's own with one event, whose totals say it all. */
void summary_add_events(const struct profile *profile, const struct query *query,
                        struct summary *summary);
