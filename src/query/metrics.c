/* Which metrics a query has. */
#include "base/memory.h"
#include "base/name.h"
#include "query/group/grouping.h"

bool query_groups_by_dimension(const struct query *query, enum dimension dimension) {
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

static bool has_waits(const struct profile *profile) {
    return metric_of(profile, METRIC_WAIT_TIME).unit != UNIT_NONE;
}

static void choose_waits(struct query *query, const struct profile *profile,
                         const struct grouping *grouping) {
    (void)grouping;
    query->metric_count = 0;
    if (!has_waits(profile))
        return;
    add_metric(query, profile, METRIC_WAIT_TIME);
    add_metric(query, profile, METRIC_WAIT_COUNT);
    add_metric(query, profile, METRIC_SPIN_TIME)->stands_alone = true;
}

static void choose_leading(struct query *query, const struct profile *profile,
                           const struct grouping *grouping) {
    size_t count = metrics_default(profile, query->metrics);
    query->metric_count = 0;
    for (const struct metric *metric = query->metrics; metric < query->metrics + count; metric++)
        if (metric_leads(*metric) && metric_activities(*metric) & grouping_activities(grouping))
            query->metrics[query->metric_count++] = *metric;
}

static void add_mpi_metric(struct query *query, const struct profile *profile, enum metric_id id) {
    struct metric metric;
    if (metrics_with_id(profile, id, &metric) == 0)
        return;
    /* I/O has a Call Count too, which among MPI's columns would be taken for MPI's. */
    size_t kept = 0;
    for (size_t i = 0; i < query->metric_count; i++) {
        if (strcmp(metric_own_title(query->metrics[i]), metric_own_title(metric)) != 0)
            query->metrics[kept++] = query->metrics[i];
        else if (i == 0) /* it was asked for */
            return;
    }
    query->metrics[kept] = metric;
    query->metric_count = kept + 1;
}

static void choose_mpi(struct query *query, const struct profile *profile,
                       const struct grouping *grouping) {
    (void)grouping;
    query->metric_count = 0;
    for (enum metric_id id = METRIC_MPI_TIME; id <= METRIC_MPI_BYTES; id++)
        if (id != METRIC_MPI_DELAY_CAUSED)
            add_mpi_metric(query, profile, id);
}

static bool groups_ranks(const struct query *query) {
    for (size_t i = 0; i < query->grouping_count; i++)
        if (query->groupings[i] == &groupings[GROUPING_RANK] ||
            query->groupings[i] == &groupings[GROUPING_HOST])
            return query_groups_threads_alone(query);
    return false;
}

/* Neither a wait nor an operation is known to be on any CPU. */
static void choose_sampled(struct query *query, const struct profile *profile,
                           const struct grouping *grouping) {
    (void)grouping;
    query_keep_sampled_metrics(query);
    if (query->metric_count == 0)
        add_metric(query, profile, METRIC_CPU_TIME);
}

static void choose_states(struct query *query, const struct profile *profile,
                          const struct grouping *grouping) {
    (void)grouping;
    if (has_waits(profile) && query->metrics[0].id == METRIC_CPU_TIME) {
        query->metric_count = 0;
        add_metric(query, profile, METRIC_THREAD_TIME);
    }
}

/* The first row for one of a query's groupings sets its metrics. */
static const struct suit {
    enum dimension first, last;
    void (*choose)(struct query *query, const struct profile *profile,
                   const struct grouping *grouping);
    const char *subject, *analysis; /* what a result lacks if that leaves none, and what has it */
    unsigned activities;            /* of the groupings that it is for, or 0 for any */
} suits[] = {
    {DIMENSION_SYNC_OBJECT, DIMENSION_BLOCKER_THREAD, choose_waits, "waits", "threading"},
    {DIMENSION_OPEN_FILE, DIMENSION_IO_CALL, choose_leading, "I/O calls", "io"},
    {DIMENSION_CALLEE, DIMENSION_CALLEE, choose_mpi, "calls of MPI", "hotspots -- mpirun ...",
     ACTIVITIES_OF_MPI},
    {DIMENSION_CALLEE, DIMENSION_GPU_QUEUE, choose_leading, "kernels or transfers", "gpu-offload",
     ACTIVITIES_ON_GPU | ACTIVITY_BIT(ACTIVITY_GPU_CALL)},
    {DIMENSION_ACCESS, DIMENSION_ACCESS, choose_leading, "memory accesses", "memory-access"},
    {DIMENSION_CPU, DIMENSION_CPU, choose_sampled},
    {DIMENSION_ACTIVITY, DIMENSION_ACTIVITY, choose_states},
};

struct error *query_suit_metrics(struct query *query, const struct profile *profile) {
    struct query usual = *query;
    bool is_suited = query->metrics[0].event; /* counts of events were asked for */
    for (const struct suit *suit = suits; suit < suits + COUNT_OF(suits); suit++) {
        for (size_t i = 0; i < query->grouping_count; i++) {
            enum dimension dimension = query->groupings[i]->keys[0]->dimension;
            if (dimension < suit->first || dimension > suit->last ||
                (suit->activities &&
                 !(suit->activities & grouping_activities(query->groupings[i]))))
                continue;
            suit->choose(&usual, profile, query->groupings[i]);
            if (usual.metric_count == 0)
                return error_hint(error_new(ERROR_FAILED, "%s has no %s to group by %s",
                                            profile->path, suit->subject,
                                            query->groupings[i]->name),
                                  "record them with `attune collect %s`", suit->analysis);
            if (!is_suited)
                *query = usual;
            is_suited = true;
        }
    }
    if (has_waits(profile) && query->metrics[0].id == METRIC_CPU_TIME &&
        query_groups_threads_alone(query)) {
        add_metric(query, profile, METRIC_PREEMPTION_TIME);
        add_metric(query, profile, METRIC_OFF_CPU_TIME);
    }
    if (!is_suited && groups_ranks(query))
        for (enum metric_id id = METRIC_MPI_TIME; id <= METRIC_MPI_BYTES; id++)
            add_mpi_metric(query, profile, id);
    return NULL;
}

bool query_takes_metric(const struct query *query, struct metric metric) {
    for (size_t i = 0; i < query->grouping_count; i++) {
        enum dimension dimension = query->groupings[i]->keys[0]->dimension;
        if (!(metric_activities(metric) & grouping_activities(query->groupings[i])) ||
            (dimension_is_of_waits(dimension) && metric.id == METRIC_CPU_TIME))
            return false;
    }
    return true;
}

void query_lead_with(struct query *query, struct metric metric) {
    size_t place = 0;
    while (place < query->metric_count && !metric_equals(query->metrics[place], metric))
        place++;
    query->metric_count += place == query->metric_count;
    memmove(query->metrics + 1, query->metrics, place * sizeof *query->metrics);
    query->metrics[0] = metric;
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
        if (metric.unit != UNIT_NONE && !metric.is_input &&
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
    for (size_t i = 1; i < query->metric_count; i++)
        if (query->metrics[i].is_input)
            leading.metrics[leading.metric_count++] = query->metrics[i];
    return leading;
}

size_t query_measures(const struct query *query, const struct profile *profile,
                      struct metric out[QUERY_MAX_LEADING_METRICS]) {
    if (metric_leads(query->metrics[0])) {
        out[0] = metric_in(profile, query->metrics[0]);
        return 1;
    }
    out[0] = metric_of(profile, METRIC_CPU_TIME);
    out[1] = metric_of(profile, METRIC_WAIT_TIME);
    return 2;
}

unsigned query_activities(const struct query *query) {
    unsigned activities = 0;
    for (size_t i = 0; i < query->metric_count; i++)
        activities |= metric_activities(query->metrics[i]);
    for (size_t i = 0; i < query->grouping_count; i++)
        activities &= grouping_activities(query->groupings[i]);
    return activities;
}
