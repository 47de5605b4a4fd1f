#include "view/grid/metrics.h"

#include "query/compare/runs.h"
#include "query/group/grouping.h"

/* Rows open into callers anyway, so a grouping by whole stacks is one by function. */
static struct error *choose_groupings(const char *list, struct query *query) {
    TRY(query_set_groupings(query, list));
    struct query asked = *query;
    query->grouping_count = 0;
    for (size_t i = 0; i < asked.grouping_count; i++) {
        const struct grouping *grouping = asked.groupings[i]->stack == STACK_NONE
                                              ? asked.groupings[i]
                                              : &groupings[GROUPING_FUNCTION];
        if (!query_groups_by(query, grouping))
            query->groupings[query->grouping_count++] = grouping;
    }
    return NULL;
}

static size_t add_metric(struct query *query, struct metric metric) {
    for (size_t i = 0; i < query->metric_count; i++)
        if (metric_equals(query->metrics[i], metric))
            return i;
    query->metrics[query->metric_count] = metric;
    return query->metric_count++;
}

/* Whether a parameter of this name has the first `length` bytes of the title as its value. */
static bool is_named(const struct parameters *parameters, const char *name, const char *title,
                     size_t length) {
    vector_each (parameter, &parameters->list)
        if (strcmp(parameter->name, name) == 0 &&
            bytes_equal(bytes_of_string(parameter->value), bytes_of(title, length)))
            return true;
    return false;
}

static void add_chosen(const struct parameters *parameters, const struct profile *profile,
                       struct query *query) {
    AUTO(arena) struct arena arena = {0};
    struct metric metrics[METRIC_LIMIT];
    for (size_t i = 0, count = metrics_available(profile, metrics); i < count; i++) {
        const char *title = metric_title(metrics[i], &arena);
        if (is_named(parameters, "column", title, strlen(title)) ||
            (metric_is_part(metrics[i]) &&
             is_named(parameters, "expand", title, strrchr(title, ':') - title)))
            add_metric(query, metrics[i]);
    }
}

struct error *grid_choose_metrics(const struct parameters *parameters,
                                  const struct profile *profile, bool is_compared,
                                  struct query *query, struct grid_metrics *out) {
    TRY(choose_groupings(parameters_text(parameters, "group-by", "function"), query));
    struct metric usual = query->metrics[0], starred = usual;
    TRY(query_suit_metrics(query, profile));
    add_chosen(parameters, profile, query);
    TRY(parameters_metric(parameters, "metric", profile, &starred));
    /* Where the usual metric does not suit the groupings, their own first one stands in for it. */
    bool is_usual = metric_equals(starred, usual);
    out->interest =
        is_usual || !query_takes_metric(query, starred) ? 0 : add_metric(query, starred);
    out->shown_count = query->metric_count;
    struct metric interest = query->metrics[out->interest];
    if (is_compared && (metric_is_sampled(interest) || metric_is_of_operations(interest)))
        out->samples = add_metric(query, metric_of_samples(profile, interest));
    return NULL;
}
