/* Why the kernel refused a perf event, and the step that would unlock it. */
#pragma once

#include "base/error.h"

/* For the errno of perf_event_open; for events on whole CPUs, where those on a process are
 * allowed; and for the errno of mapping even the smallest ring. */
struct error *perf_explain_refusal(int errno_value) RETURNS_ERROR;
struct error *perf_explain_no_system(void) RETURNS_ERROR;
struct error *perf_explain_no_ring(int errno_value) RETURNS_ERROR;
