/* The action that records a program, finalizes the result and prints its summary. */
#pragma once

#include "action/action.h"
#include "collect/collect.h"
#include "trace/result.h"

/* The knob's setting that lists the machine's events, and records nothing. */
#define EVENTS_QUESTION "event-config=?"

extern const struct action collect_action, collect_with_action;
extern const struct action_option option_knob;
extern const struct action_option *const collect_option_rows[]; /* up to a NULL */

/* Where results go: to the user, or from a remote recorder to the user's machine. */
struct collect_outlet {
    struct error *(*open)(struct console *console, const char *pattern, const char *type_code,
                          struct new_result *out);
    struct error *(*present)(const struct request *request, struct console *console,
                             const char *path, struct collection *collection, bool is_last);
    /* `collect_run` with call counts, as in action/counting.h. */
    struct error *(*run_counting)(const char *names, struct collect_options options,
                                  struct collection **out);
    const struct name_sources *name_sources; /* or NULL */
};

/* Records on this machine. The remote recorder is linked from what this reaches, and has no DWARF
 * reader or decoder: whatever needs those belongs in `collect_present`. */
struct error *collect_here(const struct request *request, struct console *console,
                           const struct collect_outlet *outlet) MUST_USE;

/* Finalizes and prints the summary, as far as the request asks. `collection` may be NULL. */
struct error *collect_present(const struct request *request, struct console *console,
                              const char *path, struct collection *collection, bool is_last)
    MUST_USE;
