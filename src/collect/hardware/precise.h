/* Loads and stores that the processor samples itself, with PEBS or IBS: each has its address, the
 * level that served it and its latency. Where there are none, a property says why. */
#pragma once

#include "collect/memory/space.h"

/* To be opened before the sampler, and drained after it. */
struct source *precise_source_new(struct session *session, struct space *space,
                                  const struct sampling_options *options);
