/* The source of `collect memory-access`. It owns the space that tells what an address lies in, and
 * all that feeds the space or listens to it. A snapshot has only the accesses of its samples,
 * and the count of page faults. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* Sets `session->stalls`, until the source is freed. It is to be opened before the sampler, and
 * drained after it. */
struct source *memory_source_open(struct session *session, const struct collect_options *options,
                                  struct target *target);
