/* What the filter bar shows: how much the filters keep, and the values that there are to choose. */
#include "base/map.h"
#include "base/memory.h"
#include "output/json_value.h"
#include "query/fold.h"
#include "query/group/grouping.h"
#include "view/question.h"

enum { CHOICE_LIMIT = 100 };

static json_t *list_kept(const struct scope *scope) {
    AUTO(arena) struct arena arena = {0};
    struct metric metrics[QUERY_MAX_LEADING_METRICS];
    json_t *list = json_array();
    for (size_t i = 0, count = query_measures(&scope->query, scope->whole, metrics); i < count;
         i++) {
        struct metric metric = metrics[i];
        uint64_t whole = metric_total(scope->whole, metric);
        if (whole > 0)
            json_array_append_new(
                list, json_pack("{s:s, s:s, s:o, s:o}", "metric", metric_title(metric, &arena),
                                "unit", unit_full_name(metric.unit), "part",
                                json_of_value(
                                    metric_value(metric, metric_total(&scope->profile, metric))),
                                "whole", json_of_value(metric_value(metric, whole))));
    }
    return list;
}

/* Looking for each value takes a pass over the samples, so it is done only if none is left. */
static json_t *explain_emptiness(const struct scope *scope) {
    const struct filter *filter = &scope->query.filter;
    if (!filter_is_set(filter) || scope->profile.samples.count > 0)
        return NULL;
    for (size_t i = 0; i < filter->condition_count; i++) {
        if (filter->conditions[i].is_negated)
            continue;
        AUTO(error)
        struct error *miss =
            filter_check_value(scope->whole, &scope->query, filter->conditions + i);
        if (miss)
            return json_pack("{s:o, s:o}", "message", json_of_text(miss->message), "hint",
                             json_of_text(miss->hint ?: ""));
    }
    bool is_late = filter->range_count > 0 && filter_elapsed_ns(filter, scope->whole) == 0;
    return json_pack("{s:s}", "message",
                     is_late ? "the time range lies outside the run" : "no sample passes them all");
}

struct error *answer_filters(struct viewer *viewer, struct viewer *baseline,
                             const struct parameters *parameters, json_t **out) {
    (void)baseline;
    struct scope *scope;
    TRY(viewer_scope(viewer, parameters, &scope));
    *out =
        json_pack("{s:o, s:o*}", "kept", list_kept(scope), "emptiness", explain_emptiness(scope));
    return NULL;
}

struct choices {
    VECTOR(struct choice {
        const char *name;
        uint64_t amount;
    }) list;
    struct map places; /* by the name's string, its index in the list plus 1 */
    struct arena numbers;
};

static void choices_deinit(struct choices *choices) {
    vector_deinit(&choices->list);
    map_deinit(&choices->places);
    arena_deinit(&choices->numbers);
}
DEFINE_AUTO_DEINIT(choices)

static void add_choice(struct choices *choices, const struct attribute *attribute,
                       const struct subject *subject, uint64_t amount) {
    uint64_t string = attribute->read(subject);
    size_t place = map_get(&choices->places, string + 1);
    if (place > 0 && place <= choices->list.count) {
        choices->list.items[place - 1].amount += amount;
        return;
    }
    if (attribute->unit == UNIT_NUMBER && string == PROFILE_UNKNOWN_NUMBER)
        return;
    const char *name = attribute->unit == UNIT_NUMBER
                           ? arena_format(&choices->numbers, "%u", (uint32_t)string)
                           : profile_string(subject->profile, string);
    vector_push(&choices->list, (struct choice){name, amount});
    map_put(&choices->places, string + 1, choices->list.count);
}

static void gather_choices(const struct profile *profile, const struct query *query,
                           struct choices *choices) {
    const struct attribute *attribute = query->groupings[0]->keys[0];
    enum dimension dimension = attribute->dimension;
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile, query);
    AUTO(fold) struct fold fold;
    fold_init(&fold, profile, query,
              fold_just(DIMENSION_BIT(dimension) | DIMENSION_BIT(DIMENSION_ACTIVITY)));
    for (size_t i = 0; i < fold.slices.count; i++) {
        const uint32_t *ids = fold_ids(&fold, i);
        if (!(dimension_activities(dimension) >> ids[DIMENSION_ACTIVITY] & 1))
            continue;
        const struct frame *frame =
            &paths.frames.items[paths_innermost_frame(&paths, ids[DIMENSION_STACK])];
        add_choice(choices, attribute, &(struct subject){profile, frame, ids, &paths},
                   *sums_of(&fold.sums, i));
    }
    /* An interval may hold nothing but others. */
    for (uint32_t id = 1; dimension_is_timed(dimension) && id < profile->timed.intervals.count;
         id++) {
        uint32_t ids[DIMENSION_COUNT] = {0}, topic = profile->timed.intervals.items[id].topic;
        ids[dimension] = id;
        if (profile->timed.topics.items[topic].kind == dimension_kind(dimension))
            add_choice(choices, attribute, &(struct subject){profile, NULL, ids, &paths}, 0);
    }
}

static int compare_choices(const void *left, const void *right) {
    const struct choice *a = left, *b = right;
    return COMPARE(b->amount, a->amount) ?: strverscmp(a->name, b->name);
}

struct error *answer_choices(struct viewer *viewer, struct viewer *baseline,
                             const struct parameters *parameters, json_t **out) {
    (void)baseline;
    struct scope *scope;
    TRY(viewer_scope(viewer, parameters, &scope));
    struct query query = scope->query;
    TRY(query_set_groupings(&query, parameters_text(parameters, "group-by", "thread")));
    bool has_names = unit_is_text(query.groupings[0]->keys[0]->unit) ||
                     query.groupings[0] == &groupings[GROUPING_RANK];
    if (query.groupings[0]->keys[1] || !has_names)
        return error_new(ERROR_USAGE, "%s has no names to list", query.groupings[0]->name);
    struct metric starred = query.metrics[0];
    TRY(parameters_metric(parameters, "metric", scope->whole, &starred));
    TRY(query_suit_metrics(&query, scope->whole));
    if (query_takes_metric(&query, starred))
        query.metrics[0] = starred;
    /* The second gives a row to what has none of the first. */
    query.metrics[1] = metric_of(scope->whole, METRIC_THREAD_TIME);
    query.metric_count = query.metrics[1].unit == UNIT_NONE ? 1 : 2;

    AUTO(choices) struct choices choices = {0};
    gather_choices(&scope->profile, &query, &choices);
    vector_sort(&choices.list, compare_choices);
    const char *search = parameters_text(parameters, "search", "");
    json_t *list = json_array();
    json_int_t count = 0;
    vector_each (choice, &choices.list)
        if (strcasestr(choice->name, search) && ++count <= CHOICE_LIMIT)
            json_array_append_new(
                list, json_pack("{s:o, s:o}", "name", json_of_text(choice->name), "amount",
                                json_of_value(metric_value(query.metrics[0], choice->amount))));
    AUTO(arena) struct arena arena = {0};
    struct metric metric = query.metrics[0];
    *out = json_pack("{s:o, s:I, s:s, s:o, s:o}", "choices", list, "count", count, "unit",
                     unit_full_name(metric.unit), "metric",
                     json_of_text(metric_title(metric, &arena)), "total",
                     json_of_value(metric_value(metric, metric_total(&scope->profile, metric))));
    return NULL;
}
