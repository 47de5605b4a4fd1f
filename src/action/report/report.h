/* The actions that show a result: as reports, and in other tools' formats. */
#pragma once

#include "action/action.h"
#include "base/bytes.h"

extern const struct action report_action, export_action;

/* Prints the result's summary as text. `symbols` is its freshly made symbols file, which may not
 * have fitted on the disk. */
struct error *report_print_summary(const char *result_path, struct bytes symbols,
                                   const struct console_stream *stream) MUST_USE;
