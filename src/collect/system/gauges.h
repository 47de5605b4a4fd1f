/* The machine's CPUs, memory and network over time, as gauges. A rate or a share is the mean from
 * its time up to the next reading. What the kernel does not report has no gauge. */
#pragma once

#include "collect/source.h"

struct source *gauges_source_new(struct session *session);
