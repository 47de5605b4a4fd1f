/* CSV files of intervals and counters: those that are imported, and a custom collector's. */
#pragma once

#include "action/action.h"
#include "collect/steer/custom.h"
#include "import/input.h"

extern const struct action_option option_custom_collector;

/* Adds the input to the result that -r names, or else makes one. The caller frees `path`. */
struct error *sheets_import(const struct request *request, struct console *console,
                            struct input *input, char **path) MUST_USE;

/* Leaves the collector zeroed unless the request has one. */
struct error *sheets_open_collector(const struct request *request, const char *result_path,
                                    struct custom_collector *out) MUST_USE;

/* Waits for the collector and imports its files. Trouble is a warning: the samples are kept. */
void sheets_finish_collector(struct custom_collector *collector, const char *result_path,
                             struct console *console);
