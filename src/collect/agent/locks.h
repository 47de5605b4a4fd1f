/* Loads the library that hooks locks and other waits, and feeds what it reports to the waits. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* For a launched target. It comes after the source that samples, since without context switches
 * each wait must read its CPU time. NULL, after a warning, if the library cannot be loaded. */
struct source *locks_source_open(struct session *session, struct target *target);
