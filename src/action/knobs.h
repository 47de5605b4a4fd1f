/* What the knobs of a request ask of a collection. */
#pragma once

#include "action/collect.h"
#include "analysis/analysis.h"
#include "collect/counters/request.h"

struct call_request {
    bool is_made;
    const char *names; /* NULL for estimates */
};

struct error *knobs_read(const struct request *request, const struct analysis *analysis,
                         const struct collect_outlet *outlet, struct console *console,
                         struct arena *arena, struct sampling_options *out,
                         struct call_request *calls, struct counter_request *counters) MUST_USE;
