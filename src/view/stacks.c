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

static bool is_of_mpi(const struct filter *filter) {
    for (size_t i = 0; i < filter->condition_count; i++)
        if (filter->conditions[i].attribute == groupings[GROUPING_MPI_FUNCTION].keys[0])
            return true;
    return false;
}

static bool is_of_waits(const struct filter *filter) {
    for (size_t i = 0; i < filter->condition_count; i++)
        if (dimension_is_of_waits(filter->conditions[i].attribute->dimension))
            return true;
    return false;
}

/* As in the reports, what was waited for is weighed by the wait where CPU Time was asked for. A
 * spin lock has no wait. */
static void rank_row(struct row_stacks *stacks, const struct profile *profile, struct query *query,
                     const struct route *route) {
    struct metric choices[] = {query->metrics[0], metric_of(profile, METRIC_SPIN_TIME)};
    bool is_waited_for = choices[0].id == METRIC_CPU_TIME && is_of_waits(&query->filter);
    if (is_waited_for)
        choices[0] = metric_of(profile, METRIC_WAIT_TIME);
    else if (choices[0].id == METRIC_CPU_TIME && is_of_mpi(&query->filter))
        choices[0] = metric_of(profile, METRIC_MPI_TIME);
    const chain_vector *own = &stacks->chains[CHAIN_OWN];
    for (size_t i = 0; i < (is_waited_for ? 2 : 1) && own->count == 0; i++) {
        stacks->metric = query->metrics[0] = choices[i];
        chains_rank(profile, &stacks->paths, query, route, stacks->chains);
    }
    stacks->total = 0;
    vector_each (chain, own)
        stacks->total += chain->amount;
}

/* The row is what its filters select, and in a tree also its route. */
static struct error *read_row(const struct profile *profile, const struct parameters *parameters,
                              struct filter *filter, struct route *route, struct buffer *key) {
    TRY(parameters_count(parameters, "skip", 1, &route->skipped_count));
    buffer_printf(key, " %zu", route->skipped_count);
    vector_each (parameter, &parameters->list) {
        bool is_callee = strcmp(parameter->name, "callee") == 0;
        if (is_callee || strcmp(parameter->name, "caller") == 0) {
            route->is_from_root = is_callee;
            vector_push(&route->names,
                        interner_find(&profile->strings, bytes_of_string(parameter->value)));
        } else if (strcmp(parameter->name, "row") == 0) {
            TRY(filter_add_condition(filter, parameter->value));
        } else {
            continue;
        }
        buffer_printf(key, " %s %zu %s", parameter->name, strlen(parameter->value),
                      parameter->value);
    }
    return NULL;
}

static void route_deinit(struct route *route) { vector_deinit(&route->names); }
DEFINE_AUTO_DEINIT(route)

static struct error *find_stacks(struct scope *scope, const struct parameters *parameters,
                                 struct row_stacks **out) {
    struct query query = scope->query;
    query.filter = (struct filter){0};
    TRY(parameters_metric(parameters, "metric", scope->whole, &query.metrics[0]));
    AUTO(buffer) struct buffer key = {0};
    buffer_printf(&key, "%u %u", query.metrics[0].id, query.metrics[0].event);
    AUTO(route) struct route route = {0};
    TRY(read_row(scope->whole, parameters, &query.filter, &route, &key));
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
    rank_row(stacks, &scope->profile, &query, &route);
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
    *out = json_pack(
        "{s:b, s:o, s:s, s:o, s:s, s:I, s:I, s:o, s:o, s:o*}", "isOfMemory",
        metric_leads(stacks->metric), "metric", json_of_text(metric_title(stacks->metric, &arena)),
        "unit", unit_full_name(stacks->metric.unit), "roles", roles, "role", role_names[role],
        "index", (json_int_t)index, "count", (json_int_t)chains->count, "total",
        json_of_value(metric_value(stacks->metric, stacks->total)), "heavier",
        json_of_value(metric_value(stacks->metric, heavier)), "stack",
        chains->count > 0 ? describe_chain(scope->whole, stacks, chains->items[index]) : NULL);
    return NULL;
}
