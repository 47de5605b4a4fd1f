/* The call-stack pane: one of the stacks of a row, which the filters `row` select in the scope. */
#include "base/memory.h"
#include "base/name.h"
#include "output/json_value.h"
#include "query/group/grouping.h"
#include "query/stack/chains.h"
#include "query/stack/kind.h"
#include "view/question.h"

enum { MAX_FRAMES = 1000 };

static const char *const role_names[CHAIN_ROLE_COUNT] = {"own", "blocker", "maker"};

/* A scope keeps only the last row's, so that walking down a grid pushes out nothing else. */
struct row_stacks {
    struct paths paths;
    char *key; /* of the row and the metric that was asked for */
    struct metric metric;
    uint64_t total;
    chain_vector chains[CHAIN_ROLE_COUNT]; /* empty for a role in which no stack is known */
};

static void forget_row(struct row_stacks *stacks) {
    free(stacks->key);
    for (size_t role = 0; role < CHAIN_ROLE_COUNT; role++)
        vector_deinit(&stacks->chains[role]);
}

static void release_stacks(void *value) {
    struct row_stacks *stacks = value;
    forget_row(stacks);
    paths_deinit(&stacks->paths);
    free(stacks);
}

static bool is_of_waits(const struct filter *filter) {
    for (size_t i = 0; i < filter->condition_count; i++)
        if (dimension_is_of_waits(filter->conditions[i].attribute->dimension))
            return true;
    return false;
}

/* As in the reports, what was waited for is weighed by the wait where CPU Time was asked for. */
static struct metric suit_metric(const struct profile *row, const struct query *query) {
    struct metric waited = metric_of(row, METRIC_WAIT_TIME);
    bool suits = query->metrics[0].id == METRIC_CPU_TIME && is_of_waits(&query->filter) &&
                 waited.unit != UNIT_NONE && metric_total(row, waited) > 0;
    return suits ? waited : query->metrics[0];
}

static void rank_row(struct row_stacks *stacks, const struct scope *scope, struct query *query) {
    struct profile row = scope->profile;
    if (filter_is_set(&query->filter)) {
        row.unfiltered = scope->whole->samples;
        row.samples = filter_select(&scope->profile, query);
    }
    stacks->metric = query->metrics[0] = suit_metric(&row, query);
    bool may_wait =
        !(metric_activities(stacks->metric) & ~ACTIVITIES_WAITING) || is_of_waits(&query->filter);
    AUTO(fold) struct fold fold;
    fold_init(&fold, &row, query, may_wait ? CHAIN_DIMENSIONS : 0);
    stacks->total = fold.totals[0];
    for (enum chain_role role = 0; role < (may_wait ? CHAIN_ROLE_COUNT : 1); role++) {
        chain_vector *chains = &stacks->chains[role];
        chains_rank(&row, &stacks->paths, &fold, role, chains);
        if (chains->count == 1 && !chains->items->path)
            chains->count = 0;
    }
    if (filter_is_set(&query->filter))
        profile_samples_deinit(&row.samples);
    if (row.occupancy != scope->profile.occupancy)
        free(row.occupancy);
}

static struct error *find_stacks(struct scope *scope, const struct parameters *parameters,
                                 struct row_stacks **out) {
    struct query query = scope->query;
    query.filter = (struct filter){0};
    query.metric_count = 1;
    TRY(parameters_metric(parameters, "metric", scope->whole, &query.metrics[0]));
    AUTO(buffer) struct buffer key = {0};
    buffer_printf(&key, "%u %u", query.metrics[0].id, query.metrics[0].event);
    vector_each (parameter, &parameters->list) {
        if (strcmp(parameter->name, "row") != 0)
            continue;
        TRY(filter_add_condition(&query.filter, parameter->value));
        buffer_printf(&key, " %zu %s", strlen(parameter->value), parameter->value);
    }
    struct row_stacks *stacks = *out = scope_recall(scope, "stacks");
    if (!stacks) {
        stacks = *out = NEW(struct row_stacks);
        paths_init(&stacks->paths, &scope->profile, &query);
        scope_keep(scope, "stacks", stacks, release_stacks);
    } else if (strcmp(stacks->key, buffer_string(&key)) == 0) {
        return NULL;
    }
    forget_row(stacks);
    stacks->key = buffer_take_string(&key);
    rank_row(stacks, scope, &query);
    return NULL;
}

static json_t *text_of(const struct profile *profile, uint32_t string) {
    return json_of_text(profile_string(profile, string));
}

static json_t *describe_frame(const struct profile *profile, const struct paths *paths,
                              struct path path, size_t count) {
    const struct frame *frame = &paths->frames.items[path.frame];
    const struct profile_function *function = &profile->functions.items[frame->function];
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:I, s:s, s:b, s:I}", "name", text_of(profile, function->name),
        "fullName", text_of(profile, function->full_name), "module",
        text_of(profile, profile->modules.items[function->module].name), "file",
        text_of(profile, frame->file ? profile->files.items[frame->file].name : 0), "line",
        (json_int_t)frame->line, "kind", code_kind_name(code_kind_of(profile, frame->function)),
        "isInlined", frame->is_inlined, "count", (json_int_t)count);
}

/* Innermost first. A call that repeats itself is one frame with a count. */
static json_t *describe_chain(const struct profile *profile, const struct row_stacks *stacks,
                              struct chain chain) {
    const struct path *paths = stacks->paths.paths.items;
    json_t *frames = json_array();
    json_int_t omitted_count = 0;
    for (uint32_t path = chain.path; path; path = paths[path].parent) {
        size_t count = 1;
        for (; paths[path].parent && paths[paths[path].parent].frame == paths[path].frame; count++)
            path = paths[path].parent;
        if (json_array_size(frames) < MAX_FRAMES)
            json_array_append_new(frames,
                                  describe_frame(profile, &stacks->paths, paths[path], count));
        else
            omitted_count += (json_int_t)count;
    }
    return json_pack("{s:o, s:o, s:I}", "amount",
                     json_of_value(metric_value(stacks->metric, chain.amount)), "frames", frames,
                     "omittedCount", omitted_count);
}

struct error *answer_stacks(struct viewer *viewer, struct viewer *baseline,
                            const struct parameters *parameters, json_t **out) {
    (void)baseline;
    size_t role, index = 0;
    TRY(name_choose("role", parameters_text(parameters, "role", role_names[CHAIN_OWN]), role_names,
                    CHAIN_ROLE_COUNT, &role));
    TRY(parameters_count(parameters, "index", UINT32_MAX, &index));
    struct scope *scope;
    TRY(viewer_scope(viewer, parameters, &scope));
    struct row_stacks *stacks;
    TRY(find_stacks(scope, parameters, &stacks));

    json_t *roles = json_array();
    for (size_t i = 0; i < CHAIN_ROLE_COUNT; i++)
        if (stacks->chains[i].count > 0)
            json_array_append_new(roles, json_string(role_names[i]));
    role = stacks->chains[role].count > 0 ? role : CHAIN_OWN;
    const chain_vector *chains = &stacks->chains[role];
    index = MIN(index, MAX(chains->count, 1) - 1);
    uint64_t heavier = 0;
    for (size_t i = 0; i < index; i++)
        heavier += chains->items[i].amount;
    AUTO(arena) struct arena arena = {0};
    *out = json_pack("{s:o, s:s, s:o, s:s, s:I, s:I, s:o, s:o, s:o*}", "metric",
                     json_of_text(metric_title(stacks->metric, &arena)), "unit",
                     unit_full_name(stacks->metric.unit), "roles", roles, "role", role_names[role],
                     "index", (json_int_t)index, "count", (json_int_t)chains->count, "total",
                     json_of_value(metric_value(stacks->metric, stacks->total)), "heavier",
                     json_of_value(metric_value(stacks->metric, heavier)), "stack",
                     chains->count > 0 ? describe_chain(scope->whole, stacks, chains->items[index])
                                       : NULL);
    return NULL;
}
