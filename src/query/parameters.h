/* A query as names and values, which is how a command line and a URL both spell it. */
#pragma once

#include "query/query.h"

/* Sets filter, time-filter, column, sort-asc, sort-desc, show-as or cumulative-threshold-percent;
 * any other name changes nothing. All but the last two add to what is there. Borrows the value. */
struct error *query_set_parameter(struct query *query, const char *name, const char *value)
    MUST_USE;

/* The values of show-as, up to a NULL. */
extern const char *const show_as_names[];

/* Sets a report knob from NAME=VALUE, where the name may be abbreviated. Borrows the text. */
struct error *query_set_knob(struct query *query, const char *text) MUST_USE;
extern const char *const report_knob_names[]; /* up to a NULL */
