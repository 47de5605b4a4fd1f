/* The source that samples through perf events, with registers and a copy of the stack. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* `target` has not been released yet; sampling starts with its exec. */
struct error *perf_source_open(struct session *session, const struct sampling_options *options,
                               struct target *target, struct source **out) MUST_USE;
