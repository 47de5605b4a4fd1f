/* The command line's grammar: words in, a request out. It knows no action or option by name. */
#pragma once

#include "action/action.h"

/* The options that every action takes without listing them, up to a NULL. */
extern const struct action_option *const global_options[];

/* `known` and `words` end in a NULL, and the request borrows from both. Actions without `run`
 * come last, and are those that this version lacks. A `?` in place of a choice sets -help. */
struct error *grammar_parse(const struct action *const *known, char *const *words,
                            struct request *out) MUST_USE;

/* The action that a bare word names. */
struct error *grammar_find_action(const struct action *const *known, const char *typed,
                                  const struct action **out) MUST_USE;
