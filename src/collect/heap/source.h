/* Records what the target allocates: exact totals, operations for a sample of the blocks, and the
 * gauge "Heap". docs/analyses/memory-consumption.md describes it. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* NULL, after a warning with the reason, if the target's heap cannot be followed. */
struct source *heap_source_open(struct session *session, const struct collect_options *options,
                                struct target *target);
