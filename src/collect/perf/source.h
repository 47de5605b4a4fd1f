/* The source that samples through perf events, with registers and a copy of the stack. */
#pragma once

#include "collect/source.h"

/* `pid` has not yet called exec; sampling starts when it does. */
struct error *perf_source_open(struct session *session, const struct sampling_options *options,
                               pid_t pid, struct source **out) MUST_USE;
