/* The source for programs that call Intel's ITT and JIT APIs, and so load agent/itt. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* A target that is launched, and not released yet, is pointed to the library. Any other process
 * joins if it has the library loaded. NULL where the library cannot be offered, which is no reason
 * not to sample. It must be stopped after the sources that report threads. */
struct source *itt_source_open(struct session *session, struct target *target,
                               bool traces_runtimes);
