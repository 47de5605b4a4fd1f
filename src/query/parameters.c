#include "query/parameters.h"

#include "base/memory.h"
#include "base/name.h"

const char *const show_as_names[] = {"values", "percent", "samples", NULL};

static struct error *set_filter(struct query *query, const char *value) {
    return filter_add_condition(&query->filter, value);
}

static struct error *set_time_filter(struct query *query, const char *value) {
    return filter_add_ranges(&query->filter, value);
}

/* Takes the next name off a list, without the spaces and quotes that a script may leave on it. */
static struct error *next_column(const char **list, struct bytes *name) {
    const char *start = *list + strspn(*list, " \"");
    size_t length = strcspn(start, ",");
    *list = start[length] ? start + length + 1 : NULL;
    while (length > 0 && strchr(" \"", start[length - 1]))
        length--;
    if (length == 0)
        return error_hint(error_new(ERROR_USAGE, "a column's name is empty"),
                          "-column=? lists the names");
    *name = bytes_of(start, length);
    return NULL;
}

static struct error *set_columns(struct query *query, const char *list) {
    for (; list; query->column_count++) {
        if (query->column_count == QUERY_MAX_COLUMNS)
            return error_new(ERROR_USAGE, "-column takes at most %d names", QUERY_MAX_COLUMNS);
        TRY(next_column(&list, &query->columns[query->column_count]));
    }
    return NULL;
}

static struct error *add_orders(struct query *query, const char *list, bool is_descending) {
    for (; list; query->order_count++) {
        if (query->order_count == QUERY_MAX_SORT_KEYS)
            return error_new(ERROR_USAGE, "a report is sorted by at most %d columns",
                             QUERY_MAX_SORT_KEYS);
        query->orders[query->order_count].is_descending = is_descending;
        TRY(next_column(&list, &query->orders[query->order_count].column));
    }
    return NULL;
}

static struct error *set_ascending(struct query *query, const char *list) {
    return add_orders(query, list, false);
}

static struct error *set_descending(struct query *query, const char *list) {
    return add_orders(query, list, true);
}

static struct error *set_show_as(struct query *query, const char *value) {
    size_t index;
    TRY(name_choose("show-as", value, show_as_names, name_count(show_as_names), &index));
    query->show_as = SHOW_AS_VALUES + index;
    return NULL;
}

static struct error *set_threshold(struct query *query, const char *value) {
    char *end;
    double percent = strtod(value, &end);
    if (end[*end == '%'] || !(percent > 0 && percent <= 100))
        return error_hint(
            error_new(ERROR_USAGE, "-cumulative-threshold-percent cannot be '%s'", value),
            "give a number above 0 and up to 100");
    query->threshold_percent = percent;
    return NULL;
}

static const struct {
    const char *name;
    struct error *(*set)(struct query *query, const char *value);
} parameters[] = {
    {"filter", set_filter},
    {"time-filter", set_time_filter},
    {"column", set_columns},
    {"sort-asc", set_ascending},
    {"sort-desc", set_descending},
    {"show-as", set_show_as},
    {"cumulative-threshold-percent", set_threshold},
};

struct error *query_set_parameter(struct query *query, const char *name, const char *value) {
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        if (strcmp(name, parameters[i].name) == 0)
            return parameters[i].set(query, value);
    return NULL;
}

enum { SHOW_ISSUES, COLUMN_BY, SORT_COLUMN_BY, GROUP_BY, BIN_COUNT, START, END };

const char *const report_knob_names[] = {
    [SHOW_ISSUES] = "show-issues",
    [COLUMN_BY] = "column-by",
    [SORT_COLUMN_BY] = "sort-column-by",
    [GROUP_BY] = "group-by",
    [BIN_COUNT] = "bin-count",
    [START] = "start",
    [END] = "end",
    NULL,
};

static struct error *set_show_issues(struct query *query, const char *value) {
    static const char *const values[] = {"true", "false"};
    size_t index;
    TRY(name_choose("show-issues value", *value ? value : "true", values, COUNT_OF(values),
                    &index));
    query->hides_issues = index;
    return NULL;
}

static struct error *set_bin_count(struct query *query, const char *value) {
    char *end;
    long count = strtol(value, &end, 10);
    if (*end || count < 1 || count > QUERY_MAX_BINS)
        return error_hint(error_new(ERROR_USAGE, "bin-count cannot be '%s'", value),
                          "give a whole number from 1 to %d", QUERY_MAX_BINS);
    query->timeline.bin_count = count;
    return NULL;
}

struct error *query_set_knob(struct query *query, const char *text) {
    size_t length = strcspn(text, "="), knob;
    AUTO(free) char *name = memory_copy(text, length);
    TRY(name_choose("report knob", name, report_knob_names, name_count(report_knob_names), &knob));
    const char *value = text + length + (text[length] == '=');
    switch (knob) {
    case SHOW_ISSUES:
        return set_show_issues(query, value);
    case COLUMN_BY:
        query->timeline.metric = value;
        return NULL;
    case SORT_COLUMN_BY:
        query->timeline.order = value;
        return NULL;
    case GROUP_BY:
        return query_set_groupings(query, value);
    case BIN_COUNT:
        return set_bin_count(query, value);
    default:
        return filter_parse_seconds(report_knob_names[knob], value,
                                    knob == START ? &query->timeline.start_ns
                                                  : &query->timeline.end_ns);
    }
}
