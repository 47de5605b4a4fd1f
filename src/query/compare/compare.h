/* The reports on several results. Each fills a zeroed table that holds its own text, and leaves
 * arranging it to the caller. The query is for the first run's profile. */
#pragma once

#include "query/compare/runs.h"

struct comparison {
    report_function *report;
    bool has_verdicts; /* the columns Change and Verdict, which VTune's header lacks */
    bool is_brief;     /* for a terminal: of all but the main column, only the difference */
};

/* Two sides, each metric for both, and the first minus the second. The largest difference comes
 * first, except in a listing. */
struct error *query_difference(const struct runs *runs, struct comparison comparison,
                               const struct query *query, struct table *table) MUST_USE;

enum scale_kind { SCALE_UNKNOWN, SCALE_THREADS, SCALE_SIZES };

/* What grows from side to side. */
struct scale {
    enum scale_kind kind;
    const double *values; /* for each side, above 0; not all equal unless the kind is unknown */
};

/* The flat table for each side, and how each row grows. What limits scaling most comes first. */
struct error *query_scaling(const struct runs *runs, struct scale scale, const struct query *query,
                            struct table *table) MUST_USE;

/* How many threads worked side by side: those that ran while the busiest one did. A main thread
 * that only prepares and waits is not among them. */
size_t profile_working_threads(const struct profile *profile);
