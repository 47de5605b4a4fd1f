/* Collects with counters, in one run of the target or in several.
 *
 * The first run is recorded whole. Of each later one only the counters are kept, and nothing of its
 * time. Its code is matched by file and offset, its threads by the order in which they started, and
 * its times by their share of the run. */
#pragma once

#include "collect/collect.h"

/* As `collect_run`. */
struct error *runs_collect(const struct collect_options *options, struct collection **out) MUST_USE;
