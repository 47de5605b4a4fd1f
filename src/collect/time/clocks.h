/* A source that notes what the machine's other clocks read, so that times which another tool took
 * from them can be placed in the trace later. */
#pragma once

#include "collect/source.h"

/* What they read now. Its `time_ns` is not set. */
struct record_clocks clocks_read(void);

struct source *clocks_source_new(struct recorder *recorder);
