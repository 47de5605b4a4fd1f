/* The traffic of the whole machine's DRAM over time, from the counters of its memory controllers,
 * and the most that they count while every allowed CPU streams through memory. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* NULL where there are no such counters for us, and a property then says why. Measuring the peak
 * takes some tenths of a second, and is done only before a launched target starts. */
struct source *bandwidth_source_open(struct session *session,
                                     const struct sampling_options *options,
                                     const struct target *target);
