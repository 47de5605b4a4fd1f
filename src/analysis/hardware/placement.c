#include "analysis/hardware/ranks.h"
#include "trace/property.h"

enum { TOP_COUNT = 5 };
/* Of the time whose node is known, and of the CPU time. */
enum { NOTABLE_REMOTE_PERCENT = 20, NOTABLE_TIME_PERCENT = 5, MOST_PLACED_PERCENT = 80 };

/* The function with the most page faults in an object, or NULL. */
static struct error *find_first_toucher(const struct findings *findings, const char *object,
                                        const char **function) {
    struct ranks ranks = {NULL,
                          {&groupings[GROUPING_MEMORY_OBJECT], &groupings[GROUPING_FUNCTION]},
                          {METRIC_PAGE_FAULTS}};
    AUTO(table) struct table flat = {0};
    TRY(ranks_query(findings, &ranks, &flat));
    *function = NULL;
    for (size_t row = 0; row < flat.rows.count && !*function; row++) {
        const struct value *cells = table_cells(&flat, row);
        if (cells[0].text && strcmp(cells[0].text, object) == 0)
            *function = cells[flat.share_column - 1].text;
    }
    return NULL;
}

static struct error *advise(const struct findings *findings, const char *object,
                            struct summary *summary) {
    const char *function;
    TRY(find_first_toucher(findings, object, &function));
    summary_advise(summary, 1,
                   "a page lies on the node of the thread that touches it first: initialize each "
                   "part on the thread that will use it, and pin the threads; for data that all "
                   "threads use, try `numactl --interleave=all`",
                   "threads wait for memory of another node, most of all for %s%s%s", object,
                   function ? ", which was first touched in " : "", function ?: "");
    return NULL;
}

struct error *section_placement(struct findings *findings, struct summary *summary) {
    static const char title[] = "NUMA Remote Share";
    const struct profile *profile = findings->profile;
    const char *absence = profile_property(profile, PROPERTY_NO_PLACEMENT);
    if (!absence && !profile_property(profile, PROPERTY_MEMORY_NODES))
        return NULL;
    uint64_t remote_ns = metric_total(profile, metric_of(profile, METRIC_REMOTE_TIME));
    uint64_t placed_ns = remote_ns + metric_total(profile, metric_of(profile, METRIC_LOCAL_TIME));
    if (placed_ns == 0) {
        summary_add_absence(summary, 0, title,
                            absence ?: "the node of no sampled address could be told");
        return NULL;
    }
    struct value share = value_percent(remote_ns, placed_ns);
    double placed =
        value_percent(placed_ns, metric_total(profile, metric_of(profile, METRIC_MEMORY_TIME)))
            .real;
    summary_add_metric(summary, 0, title, share)->remark =
        placed >= MOST_PLACED_PERCENT
            ? NULL
            : arena_format(&summary->arena, "(of the %.0f%% of Memory Time whose node is known)",
                           placed);
    if (remote_ns == 0)
        return NULL;
    struct ranks ranks = {"Top Remote Objects",
                          {&groupings[GROUPING_MEMORY_OBJECT]},
                          {METRIC_REMOTE_TIME, METRIC_LOCAL_TIME}};
    TRY(ranks_add(findings, &ranks, TOP_COUNT, summary));
    const struct table *table = vector_last(&summary->items)->table;
    bool is_notable = share.real >= NOTABLE_REMOTE_PERCENT &&
                      remote_ns * 100 >= findings->trust.cpu_time_ns * NOTABLE_TIME_PERCENT;
    return table && is_notable ? advise(findings, table->cells.items[0].text, summary) : NULL;
}
