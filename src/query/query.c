#include "query/query.h"

#include "base/memory.h"
#include "base/name.h"
#include "query/group/grouping.h"
#include "trace/property.h"

struct query query_default(const struct profile *profile) {
    struct query query = {
        .groupings = {&groupings[GROUPING_FUNCTION]},
        .grouping_count = 1,
        .call_stack_mode = CALL_STACK_USER_PLUS_ONE,
        .shows_inlines = true,
    };
    query.metric_count = metrics_default(profile, query.metrics);
    query_set_call_stack_mode(&query, profile_property(profile, PROPERTY_CALL_STACK_MODE));
    query_set_inline_mode(&query, profile_property(profile, PROPERTY_INLINE_MODE));
    query_set_loop_mode(&query, profile_property(profile, PROPERTY_LOOP_MODE));
    return query;
}

struct error *query_show_events(struct query *query, const struct profile *profile) {
    query->metric_count = metrics_of_sampled_events(profile, query->metrics);
    if (query->metric_count == 0)
        return error_hint(error_new(ERROR_FAILED, "%s has no sampled events", profile->path),
                          "`attune report summary` shows what it has");
    return NULL;
}

const char *const call_stack_mode_names[] = {[CALL_STACK_ALL] = "all",
                                             [CALL_STACK_USER_ONLY] = "user-only",
                                             [CALL_STACK_USER_PLUS_ONE] = "user-plus-one",
                                             [CALL_STACK_MANAGED] = "managed",
                                             NULL};

void query_set_call_stack_mode(struct query *query, const char *name) {
    for (size_t mode = 0; name && call_stack_mode_names[mode]; mode++)
        if (strcmp(name, call_stack_mode_names[mode]) == 0)
            query->call_stack_mode = mode;
}

void query_set_inline_mode(struct query *query, const char *name) {
    if (name && (strcmp(name, "on") == 0 || strcmp(name, "off") == 0))
        query->shows_inlines = strcmp(name, "on") == 0;
}

const char *const loop_mode_names[] = {[LOOP_MODE_FUNCTION_ONLY] = "function-only",
                                       [LOOP_MODE_LOOP_ONLY] = "loop-only",
                                       [LOOP_MODE_LOOP_AND_FUNCTION] = "loop-and-function",
                                       NULL};

void query_set_loop_mode(struct query *query, const char *name) {
    for (size_t mode = 0; name && loop_mode_names[mode]; mode++)
        if (strcmp(name, loop_mode_names[mode]) == 0)
            query->loop_mode = mode;
}

struct error *query_set_groupings(struct query *query, const char *list) {
    const char *names[GROUPING_COUNT];
    for (size_t i = 0; i < GROUPING_COUNT; i++)
        names[i] = groupings[i].name;
    AUTO(free) char *copy = string_copy(list);
    struct query changed = *query;
    changed.grouping_count = 0;
    changed.is_grouped = true;
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        size_t index;
        TRY(name_choose("grouping", word + strspn(word, " "), names, GROUPING_COUNT, &index));
        if (changed.grouping_count == QUERY_MAX_GROUPINGS)
            return error_new(ERROR_USAGE, "a report takes at most %d groupings",
                             QUERY_MAX_GROUPINGS);
        changed.groupings[changed.grouping_count++] = &groupings[index];
    }
    *query = changed;
    return NULL;
}

bool query_groups_by(const struct query *query, const struct grouping *grouping) {
    for (size_t i = 0; i < query->grouping_count; i++)
        if (query->groupings[i] == grouping)
            return true;
    return false;
}

bool query_groups_stacks(const struct query *query) {
    for (size_t i = 0; i < query->grouping_count; i++)
        if (query->groupings[i]->stack != STACK_NONE)
            return true;
    return false;
}
