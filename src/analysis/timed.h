/* The summary's sections on tasks, frames, marks and counters. */
#pragma once

#include "analysis/summary.h"

/* Each only if the query's filter leaves any. */
struct error *summary_add_timed(const struct profile *profile, const struct query *query,
                                struct summary *summary) MUST_USE;
