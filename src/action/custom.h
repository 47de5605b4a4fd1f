/* The user's own events and formulas, as actions take them. */
#pragma once

#include "action/action.h"
#include "collect/naming/wishes.h"

extern const struct action_option option_metrics; /* of the actions that do not record */

/* With libpfm4 and the titles of reports, so not for the remote recorder. */
extern const struct name_sources all_name_sources;

/* Of the knob metrics or formulas. */
struct error *custom_read_formulas(const struct knob_setting *knobs, size_t count,
                                   struct arena *arena, struct formulas *out) MUST_USE;

/* Adds what the knobs event-config, metrics and formulas ask for to a type's own request. */
struct error *custom_read_knobs(const struct knob_setting *knobs, size_t count,
                                const struct name_sources *sources, struct arena *arena,
                                struct counter_request *request) MUST_USE;

/* The checked text of -metrics, or NULL without the option. */
struct error *custom_read_option(const struct request *request, struct arena *arena,
                                 const char **text) MUST_USE;

/* Writes this machine's events, one on each line. */
void custom_list_events(struct console *console);
