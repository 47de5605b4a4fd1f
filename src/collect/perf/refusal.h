/* Why the kernel refused a perf event, and the step that would unlock it. */
#pragma once

#include "base/error.h"

/* For the errno of perf_event_open, and of mapping even the smallest ring. */
struct error *perf_explain_refusal(int errno_value) RETURNS_ERROR;
struct error *perf_explain_no_ring(int errno_value) RETURNS_ERROR;
