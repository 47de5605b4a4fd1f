/* Records the OpenMP regions of a launched target, through the library in agent/openmp/. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* NULL, after a warning, if the library cannot be loaded. It comes after the source that samples.
 */
struct source *openmp_source_open(struct session *session, struct target *target);
