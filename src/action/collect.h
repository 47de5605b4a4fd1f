/* The action that records a program, finalizes the result and prints its summary. */
#pragma once

#include "action/action.h"
#include "collect/collect.h"
#include "trace/result.h"

/* The knob's setting that lists the machine's events, and records nothing. */
#define EVENTS_QUESTION "event-config=?"

extern const struct action collect_action, collect_with_action;
extern const struct action_option option_knob, option_app_working_dir, option_return_app_exitcode,
    option_allow_multiple_runs, option_agent;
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
    const struct name_sources *name_sources;  /* or NULL */
    const struct record_property *properties; /* that each result gets beside the request's */
    size_t property_count;
    bool stays_with_target; /* as whoever started us takes our exit for the target's */
};

struct analysis;
struct error *collect_find_analysis(const struct request *request, const struct analysis **out)
    MUST_USE;

bool collect_wants_finalizing(const struct request *request);
bool collect_wants_summary(const struct request *request);

/* As a shell gives it. A target that outlived the recording has none, which counts as failure. */
int collect_exit_status(struct record_end end);

/* Records on this machine. The remote recorder is linked from what this reaches, and has no DWARF
 * reader or decoder: whatever needs those belongs in `collect_present`. */
struct error *collect_here(const struct request *request, struct console *console,
                           const struct collect_outlet *outlet) MUST_USE;

/* Finalizes and prints the summary, as far as the request asks. `collection` may be NULL. */
struct error *collect_present(const struct request *request, struct console *console,
                              const char *path, struct collection *collection, bool is_last)
    MUST_USE;
