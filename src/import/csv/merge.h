/* Puts a sheet into a result, as a file beside the trace, which is never changed. */
#pragma once

#include "import/csv/sheet.h"

/* Writes the trace of a run without samples, which lasts as long as the sheet. */
struct error *sheet_write_trace(const struct sheet *sheet, int trace_fd) MUST_USE;

/* Adds to the sheet's warnings. `is_new` is false if the result had just these rows already. */
struct error *sheet_merge(struct sheet *sheet, const char *result_path, bool *is_new) MUST_USE;
