/* Which metrics a query has. */
#include "base/memory.h"
#include "base/name.h"
#include "query/group/grouping.h"

/* The first grouping of what was waited for, or NULL. */
static const struct grouping *grouping_of_waits(const struct query *query) {
    for (size_t i = 0; i < query->grouping_count; i++)
        if (dimension_is_of_waits(query->groupings[i]->keys[0]->dimension))
            return query->groupings[i];
    return NULL;
}

static bool groups_by_dimension(const struct query *query, enum dimension dimension) {
    for (size_t i = 0; i < query->grouping_count; i++)
        if (query->groupings[i]->keys[0]->dimension == dimension)
            return true;
    return false;
}

bool query_groups_threads_alone(const struct query *query) {
    for (size_t i = 0; i < query->grouping_count; i++)
        if (query->groupings[i]->keys[0]->dimension != DIMENSION_THREAD)
            return false;
    return true;
}

static struct metric *add_metric(struct query *query, const struct profile *profile,
                                 enum metric_id id) {
    query->metrics[query->metric_count] = metric_of(profile, id);
    return &query->metrics[query->metric_count++];
}

void query_keep_sampled_metrics(struct query *query) {
    size_t kept = 0;
    for (size_t i = 0; i < query->metric_count; i++)
        if (metric_is_sampled(query->metrics[i]))
            query->metrics[kept++] = query->metrics[i];
    query->metric_count = kept;
}

struct error *query_suit_metrics(struct query *query, const struct profile *profile) {
    const struct grouping *of_waits = grouping_of_waits(query);
    bool has_waits = metric_of(profile, METRIC_WAIT_TIME).unit != UNIT_NONE;
    if (of_waits && !has_waits)
        return error_hint(error_new(ERROR_FAILED, "%s has no waits to group by %s", profile->path,
                                    of_waits->name),
                          "record them with `attune collect threading`");
    if (!has_waits || query->metrics[0].id != METRIC_CPU_TIME)
        return NULL;
    if (of_waits) {
        query->metric_count = 0;
        add_metric(query, profile, METRIC_WAIT_TIME);
        add_metric(query, profile, METRIC_WAIT_COUNT);
        add_metric(query, profile, METRIC_SPIN_TIME)->stands_alone = true;
    } else if (groups_by_dimension(query, DIMENSION_CPU)) { /* which a waiting thread is not on */
        query_keep_sampled_metrics(query);
    } else if (groups_by_dimension(query, DIMENSION_ACTIVITY)) {
        query->metric_count = 0;
        add_metric(query, profile, METRIC_THREAD_TIME);
    } else if (query_groups_threads_alone(query)) {
        add_metric(query, profile, METRIC_PREEMPTION_TIME);
        add_metric(query, profile, METRIC_OFF_CPU_TIME);
    }
    return NULL;
}

static const char *without_spaces(const char *text, struct arena *arena) {
    char *copy = arena_string(arena, text), *end = copy;
    for (; *text; text++)
        if (*text != ' ')
            *end++ = *text;
    *end = '\0';
    return copy;
}

struct error *query_find_metric(const struct profile *profile, const char *name,
                                struct metric *out) {
    if (!name)
        return NULL;
    AUTO(arena) struct arena arena = {0};
    struct metric available[METRIC_LIMIT];
    const char *names[METRIC_LIMIT + 1] = {0};
    size_t count = metrics_available(profile, available), listed = 0;
    for (size_t i = 0; i < count; i++) {
        if (available[i].unit == UNIT_NONE)
            continue;
        names[listed++] = without_spaces(metric_title(available[i], &arena), &arena);
        if (metric_is_named(available[i], name)) {
            *out = available[i];
            return NULL;
        }
    }
    AUTO(free) char *list = name_join(names, ", ");
    return error_hint(error_new(ERROR_USAGE, "this result has no metric '%s'", name),
                      "choose from: %s", list);
}

size_t query_companion(const struct query *query) {
    enum metric_id first = query->metrics[0].id;
    for (size_t i = 1; i < query->metric_count; i++) {
        struct metric metric = query->metrics[i];
        if (metric.unit != UNIT_NONE &&
            ((first == METRIC_CPU_TIME && metric.id == METRIC_WAIT_TIME) ||
             (first == METRIC_WAIT_TIME && metric.id == METRIC_SPIN_TIME)))
            return i;
    }
    return 0;
}

struct query query_of_leading_metrics(const struct query *query) {
    struct query leading = *query;
    leading.metrics[1] = query->metrics[query_companion(query)];
    leading.metric_count = query_companion(query) ? 2 : 1;
    return leading;
}

unsigned query_activities(const struct query *query) {
    unsigned activities = 0;
    for (size_t i = 0; i < query->metric_count; i++)
        activities |= metric_activities(query->metrics[i]);
    for (size_t i = 0; i < query->grouping_count; i++)
        activities &= dimension_activities(query->groupings[i]->keys[0]->dimension);
    return activities;
}
