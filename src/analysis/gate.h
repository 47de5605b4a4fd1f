/* Two sides of runs as a whole: whether they can be compared, how their totals changed, and
 * whether that passes a gate. The first side is the baseline. */
#pragma once

#include "analysis/criterion.h"
#include "analysis/summary.h"
#include "query/compare/runs.h"

/* Adds advice for each reason why the runs say nothing sure about the program. */
void gate_list_obstacles(const struct runs *runs, struct summary *summary);

/* Fills a zeroed summary with the change in each total, the rows that account for it, and, if there
 * are criteria, the verdict. The runs that were disturbed are marked as left out. `objection` is
 * NULL, or one line on why the gate does not pass, which lasts as long as the summary. */
struct error *gate_summarize(struct runs *runs, const struct query *query,
                             const struct criterion *criteria, size_t criterion_count,
                             struct summary *summary, const char **objection) MUST_USE;
