/* The summary's few largest parts of the critical path. */
#include "analysis/summary/section.h"
#include "query/group/grouping.h"
#include "query/report/reports.h"

enum { TOP_COUNT = 3 };
static const float least_share = 0.02f, notable_spin = 0.1f;

/* Spinning that only samples show, as on a hand-written lock, names no thread to follow. */
static void advise_on_spinning(struct findings *findings, struct summary *summary) {
    vector_each (object, &findings_ranking(findings)->objects)
        if (!object->id && object->role == WAIT_FOR_HOLDER &&
            (double)object->spin_ns > notable_spin * (double)findings->trust.cpu_time_ns)
            summary_advise(summary, 1, "their time on the path belongs to the code that held it",
                           "threads spin on a lock whose holder is unknown");
}

struct error *section_critical_path(struct findings *findings, struct summary *summary) {
    enum { NAME, CRITICAL, GAIN, SHOWN_COUNT }; /* the first columns of the report */
    if (metric_of(findings->profile, METRIC_CRITICAL_TIME).unit == UNIT_NONE)
        return NULL;
    struct query query = *findings->query;
    query.groupings[0] = &groupings[GROUPING_FUNCTION];
    query.grouping_count = 1;
    query.limit = query.limit ?: TOP_COUNT;
    /* A wait is then that of the code that asked for it, and not of the C library. */
    if (query.call_stack_mode == CALL_STACK_USER_PLUS_ONE)
        query.call_stack_mode = CALL_STACK_USER_ONLY;
    AUTO(table) struct table path = {0};
    TRY(query_critical_path(findings->profile, &query, &path));
    if (path.rows.count == 0)
        return NULL;

    size_t count = 1;
    while (count < path.rows.count && path.rows.items[count].share >= least_share)
        count++;
    bool gains_less = false; /* otherwise text need not say each time twice */
    for (size_t row = 0; row < count; row++)
        gains_less |= table_cells(&path, row)[GAIN].integer <
                      table_cells(&path, row)[CRITICAL].integer / 100 * 99;

    struct table *table = summary_add_table(summary, 0, "Critical Path");
    table->share_column = CRITICAL;
    table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, "Function");
    table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Critical Time");
    table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Potential Gain")->is_dull =
        !gains_less;
    for (size_t row = 0; row < count; row++)
        memcpy(table_add_row(table, path.rows.items[row]), table_cells(&path, row),
               SHOWN_COUNT * sizeof(struct value));
    if (path.warning.message)
        summary_advise(summary, 1, "", "%s", path.warning.message);
    advise_on_spinning(findings, summary);
    return NULL;
}
