/* The summary's lines on time that was not the target's to use, or was not recorded. */
#pragma once

#include "analysis/summary.h"

/* Paused Time and, where they matter, Throttled Time and Stolen Time. */
void summary_add_idle_times(const struct profile *profile, const struct filter *filter,
                            uint64_t cpu_time_ns, struct summary *summary);
