/* The gauges that come from the libraries of GPUs' vendors. Each library is read by a process of
 * its own, the meter of wire/meter.h, which is never waited for without a limit. */
#pragma once

#include "collect/source.h"

enum vendor_library { VENDOR_NVML, VENDOR_CUPTI, VENDOR_LEVEL_ZERO, VENDOR_COUNT };

/* Waits a few seconds at most for them to begin. */
struct source *vendors_source_open(struct session *session);

/* Starts one and stops it again. An error says why it would measure nothing, or not all. */
struct error *vendors_probe(enum vendor_library library) MUST_USE;
