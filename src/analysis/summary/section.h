/* The sections of a summary. An analysis lists its own by `enum section`, and summary.c has the
 * function of each. A section with nothing to say adds nothing. */
#pragma once

#include "analysis/summary/trust.h"

/* What the sections of one summary share. */
struct findings {
    const struct profile *profile;
    const struct query *query;
    struct trust trust;
    uint32_t source_function; /* whose source is the thing to look at next, or 0 */
};

typedef struct error *section_function(struct findings *findings, struct summary *summary);

section_function section_filter, section_totals, section_top_hotspots, section_events,
    section_timed, section_utilization, section_hot_loop, section_platform, section_next_step;

/* For commands in advice. */
const char *quote_for_shell(const char *word, struct arena *arena);
