/* How and where a report is printed: the options for that, and the writers behind them. */
#pragma once

#include "action/action.h"
#include "analysis/summary.h"

extern const struct action_option option_format, option_csv_delimiter, option_report_output;
extern const struct action_option option_limit, option_report_width;

enum report_format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON, FORMAT_EDITOR };

/* The options, checked. */
struct printing {
    enum report_format format;
    const char *delimiter;
    const char *path;  /* NULL for standard output */
    long limit, width; /* negative if not given */
};

struct error *printing_read(const struct request *request, struct printing *out) MUST_USE;

/* Whether the report is text that goes to a terminal. */
bool printing_is_watched(const struct printing *printing, const struct console *console);

/* Whether it is text that has to fit a width. */
bool printing_is_fitted(const struct printing *printing, const struct console *console);

/* Sets how much the query shows. Unless -limit is given, a terminal gets `terminal_limit` entries,
 * so that the largest do not scroll far out of sight. */
void printing_fit_query(const struct printing *printing, const struct console *console,
                        size_t terminal_limit, struct query *query);

/* `table` may be NULL. A summary beside a table is a verdict on it, and may be empty. */
struct error *printing_write(const struct printing *printing, const struct profile *profile,
                             const struct table *table, const struct summary *summary,
                             struct console *console) MUST_USE;

void printing_write_text_summary(const struct summary *summary,
                                 const struct console_stream *stream);
