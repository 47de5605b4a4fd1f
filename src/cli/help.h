/* Help, all of it derived from the rows of actions, options, analysis types and knobs. */
#pragma once

#include "action/action.h"

/* `known` ends in a NULL. */
void help_print_overview(const struct action *const *known, const struct console_stream *out);

/* For the action, or if `operand` is not NULL, for that choice of it. */
struct error *help_print_action(const struct action *action, const char *operand,
                                const struct console_stream *out) MUST_USE;
