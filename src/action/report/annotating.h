/* The options of a report that concern lines, instructions and loops, and what it says of them. */
#pragma once

#include "action/action.h"
#include "query/query.h"
#include "query/table.h"

extern const struct action_option option_source_object;

/* Follows the groupings. `takes_object` is whether the report is one that can list source. */
struct error *annotating_read(const struct request *request, const struct profile *profile,
                              bool takes_object, struct query *query) MUST_USE;

/* Shows the table's warning and, on a terminal, its note. */
void annotating_explain(const struct table *table, struct console *console);

/* For -format editor, which shows only rows that have a place. Fails if none has, and else says how
 * much is left out. */
struct error *annotating_check_places(const struct table *table, const struct query *query,
                                      struct console *console) MUST_USE;
