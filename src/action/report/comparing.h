/* Reports on several results: which ones a request names, and what is asked of them. */
#pragma once

#include "action/action.h"
#include "analysis/summary.h"
#include "query/compare/runs.h"

extern const struct action_option option_baseline, option_fail_if;
extern const struct action_option option_sizes, option_thread_counts;

enum { EXIT_GATE_FAILED = 3 };

/* Opens the results that the request names. There is one side with one run, unless results are
 * compared or `is_scaling`. The caller releases the runs even after an error. */
struct error *comparing_open(const struct request *request, bool is_scaling,
                             struct console *console, struct runs *runs) MUST_USE;

/* Applies the query's filter to each run. */
void comparing_narrow(struct runs *runs, const struct query *query, struct console *console);

/* The summary of two sides. Under -fail-if it is the verdict, and sets the exit status. */
struct error *comparing_summarize(const struct request *request, struct runs *runs,
                                  const struct query *query, struct console *console,
                                  struct summary *summary) MUST_USE;

struct error *comparing_scale(const struct request *request, const struct runs *runs,
                              const struct query *query, struct console *console,
                              struct table *table) MUST_USE;
