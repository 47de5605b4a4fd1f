/* A source that notes what the machine's other clocks read, so that times which another tool took
 * from them can be placed in the trace later. */
#pragma once

#include "collect/source.h"

/* What they read now. Its `time_ns` is not set. */
struct record_clocks clocks_read(void);

struct source *clocks_source_new(struct recorder *recorder);

/* A time namespace shifts our CLOCK_MONOTONIC, but not that of perf events. */
uint64_t clocks_from_perf_ns(uint64_t time_ns);
