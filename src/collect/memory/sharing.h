/* Looks for the writers of hot cache lines in which samples show one thread only, or no write. For
 * a moment at a time, each thread of the process gets watchpoints on some words of such a line. */
#pragma once

#include "collect/memory/space.h"

/* NULL where there are no watchpoints, and the trace then says why. */
struct source *sharing_source_open(struct session *session, const struct collect_options *options,
                                   struct space *space);
