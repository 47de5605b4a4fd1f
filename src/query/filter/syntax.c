/* Reads filters from text. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/name.h"
#include "query/filter/filter.h"
#include "query/group/grouping.h"

#include <ctype.h>

/* "Source File" and "source-file" are one name. */
static bool same_name(const char *a, const char *b) {
    for (; *a && *b; a++, b++)
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b) &&
            !(strchr(" -", *a) && strchr(" -", *b)))
            return false;
    return *a == *b;
}

static void aim_at_grouping(struct condition *condition, const struct grouping *grouping) {
    condition->grouping = grouping;
    condition->attribute = grouping->keys[1] ?: grouping->keys[0];
}

/* A grouping's name comes before a key's title, and that before a detail's. */
static bool find_column(const char *name, struct condition *condition) {
    for (int by_title = 0; by_title < 2; by_title++) {
        for (size_t i = 0; i < GROUPING_COUNT; i++) {
            aim_at_grouping(condition, &groupings[i]);
            if (same_name(name, by_title ? condition->attribute->title : groupings[i].name))
                return true;
        }
    }
    condition->grouping = NULL;
    for (size_t i = 0; i < GROUPING_COUNT; i++) {
        for (const struct attribute *const *detail = groupings[i].details; *detail; detail++) {
            condition->attribute = *detail;
            if (same_name(name, (*detail)->title))
                return true;
        }
    }
    return false;
}

static bool cut_stack_suffix(char *name) {
    size_t length = strlen(name), suffix = strlen("-stack");
    if (length <= suffix || !same_name(name + length - suffix, "-stack"))
        return false;
    name[length - suffix] = '\0';
    return true;
}

static struct error *choose_column(char *name, struct condition *condition) {
    condition->is_of_stack = cut_stack_suffix(name);
    if (!find_column(name, condition)) {
        const char *names[GROUPING_COUNT];
        for (size_t i = 0; i < GROUPING_COUNT; i++)
            names[i] = groupings[i].name;
        size_t index;
        TRY(name_choose("filter column", name, names, GROUPING_COUNT, &index));
        aim_at_grouping(condition, &groupings[index]);
    }
    condition->is_of_stack |= condition->grouping && condition->grouping->stack != STACK_NONE;
    if (condition->is_of_stack && condition->attribute->dimension != DIMENSION_STACK)
        return error_hint(error_new(ERROR_USAGE, "a stack is made of code, and has no %s", name),
                          "write %s=VALUE", name);
    return NULL;
}

struct error *filter_add_condition(struct filter *filter, const char *text) {
    size_t length = strcspn(text, "=");
    struct condition condition = {text, text[length] ? text + length + 1 : NULL};
    condition.is_negated = condition.value && length > 0 && text[length - 1] == '!';
    length -= condition.is_negated;
    if (length > 0 && text[length - 1] == ' ' && condition.value) /* as in "module = app" */
        condition.value += strspn(condition.value, " ");
    while (length > 0 && text[length - 1] == ' ')
        length--;
    AUTO(free) char *name = memory_copy(text, length);
    struct error *error = choose_column(name, &condition);
    if (error && !condition.value)
        return error_hint(error, "write COLUMN=VALUE, as in function=%s", text);
    TRY(error);
    if (!condition.value)
        return NULL;
    if (filter->condition_count == FILTER_MAX_CONDITIONS)
        return error_new(ERROR_USAGE, "a report takes at most %d filters", FILTER_MAX_CONDITIONS);
    filter->conditions[filter->condition_count++] = condition;
    return NULL;
}

struct error *filter_parse_seconds(const char *what, const char *text, uint64_t *time_ns) {
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds < (double)(UINT64_MAX / NS_PER_S)))
        return error_hint(error_new(ERROR_USAGE, "%s cannot be '%s'", what, text),
                          "give seconds from the start of the run, such as 2.5");
    *time_ns = (uint64_t)(seconds * NS_PER_S + 0.5);
    return NULL;
}

static struct error *add_range(struct filter *filter, struct time_range range) {
    if (filter->range_count == FILTER_MAX_RANGES)
        return error_new(ERROR_USAGE, "a report takes at most %d time ranges", FILTER_MAX_RANGES);
    struct time_range *ranges = filter->ranges;
    ranges[filter->range_count++] = range;
    qsort(ranges, filter->range_count, sizeof *ranges, time_range_compare);
    size_t last = 0;
    for (size_t i = 1; i < filter->range_count; i++) {
        if (ranges[i].begin_ns > ranges[last].end_ns)
            ranges[++last] = ranges[i];
        ranges[last].end_ns = MAX(ranges[last].end_ns, ranges[i].end_ns);
    }
    filter->range_count = last + 1;
    return NULL;
}

struct error *filter_add_ranges(struct filter *filter, const char *list) {
    AUTO(free) char *copy = string_copy(list);
    for (char *rest = copy, *end; (end = strsep(&rest, ","));) {
        const char *begin = strsep(&end, ":");
        if (!end)
            return error_hint(error_new(ERROR_USAGE, "'%s' is not a range of time", begin),
                              "write BEGIN:END in seconds, such as 2.3:5.4, or leave one end out");
        struct time_range range = {0, UINT64_MAX};
        if (*begin)
            TRY(filter_parse_seconds("the start of -time-filter", begin, &range.begin_ns));
        if (*end)
            TRY(filter_parse_seconds("the end of -time-filter", end, &range.end_ns));
        if (range.begin_ns >= range.end_ns)
            return error_hint(error_new(ERROR_USAGE, "the time range %s:%s is empty", begin, end),
                              "put the earlier time first");
        TRY(add_range(filter, range));
    }
    return NULL;
}
