/* Records the target's calls on files, pipes and sockets: those that hooks report, and the bytes of
 * the others. It comes after the source that samples. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* Where no hooks can be loaded, it warns of what is missing. */
struct source *io_source_open(struct session *session, struct target *target, bool allows_agent);
