/* What a report is asked: plain data, the same from every front end. */
#pragma once

#include "metric/metric.h"
#include "query/filter/filter.h"

enum call_stack_mode {
    CALL_STACK_ALL,
    CALL_STACK_USER_ONLY,     /* the time of system code goes to the user code that called it */
    CALL_STACK_USER_PLUS_ONE, /* it goes to the system function that user code called */
    /* As the last, but a stack that has managed frames keeps no others. */
    CALL_STACK_MANAGED,
};

enum loop_mode { LOOP_MODE_FUNCTION_ONLY, LOOP_MODE_LOOP_ONLY, LOOP_MODE_LOOP_AND_FUNCTION };

enum object_type { OBJECT_FUNCTION, OBJECT_MODULE, OBJECT_FILE, OBJECT_TYPE_COUNT };

enum show_as { SHOW_AS_USUAL, SHOW_AS_VALUES, SHOW_AS_PERCENT, SHOW_AS_SAMPLES };

enum { QUERY_MAX_GROUPINGS = 8, QUERY_MAX_COLUMNS = 64, QUERY_MAX_SORT_KEYS = 3 };
enum { QUERY_MAX_BINS = 100000, QUERY_MAX_LEADING_METRICS = 2 };

/* What is 0 or NULL has its default. Metrics are named by their titles, which are borrowed. */
struct timeline_options {
    const char *metric, *order;
    size_t bin_count;
    uint64_t start_ns, end_ns;
    bool has_details; /* columns for people, beyond those that scripts expect */
};

struct query {
    const struct grouping *groupings[QUERY_MAX_GROUPINGS];
    size_t grouping_count; /* at least 1 */
    bool is_grouped;       /* as asked for, and not by default */
    struct metric metrics[METRIC_LIMIT];
    size_t metric_count; /* at least 1; the first orders the rows */
    enum call_stack_mode call_stack_mode;
    bool shows_inlines;
    bool may_lack_object; /* code that was never sampled has an empty listing, and is no error */
    enum loop_mode loop_mode;
    const char *object_names[OBJECT_TYPE_COUNT]; /* of a source report; borrowed, or NULL */
    size_t limit;           /* how many of the largest entries to keep; 0 for all */
    bool limit_fits_window; /* so it keeps the largest of the companion metric too */
    size_t stack_limit;     /* likewise, of the stacks that are listed under one entry */
    struct filter filter;
    struct timeline_options timeline;
    bool shows_ratios; /* in a table that `query/ratios.h` finishes */
    bool hides_calls;  /* as when tables are joined, which takes amounts of samples */
    bool draws_matrix; /* of traffic, in place of its list */
    bool hides_issues; /* of the summary */

    /* For `table_arrange`. Columns are named as the user did; the names are borrowed. */
    struct bytes columns[QUERY_MAX_COLUMNS];
    size_t column_count; /* 0 for all */
    struct {
        struct bytes column;
        bool is_descending;
    } orders[QUERY_MAX_SORT_KEYS];
    size_t order_count;
    enum show_as show_as;
    double threshold_percent; /* 0 for none */
};

/* The default metrics by function, in the modes that the result was collected with. */
struct query query_default(const struct profile *profile);

/* Sets the metrics to the count of each event. */
struct error *query_show_events(struct query *query, const struct profile *profile) MUST_USE;

/* Replaces the default metrics with those that suit the groupings. Fails if the groupings need
 * what the profile did not record. */
struct error *query_suit_metrics(struct query *query, const struct profile *profile) MUST_USE;

/* Whether it is of any use with the groupings: CPU Time is not for what was waited for, or a file.
 */
bool query_takes_metric(const struct query *query, struct metric metric);

/* Puts a metric first, and keeps the others. */
void query_lead_with(struct query *query, struct metric metric);

/* Leaves out those of time off the CPU. */
void query_keep_sampled_metrics(struct query *query);

/* Finds a measured metric by its title, with or without spaces. NULL leaves `out` as it is. */
struct error *query_find_metric(const struct profile *profile, const char *name, struct metric *out)
    MUST_USE;

/* The index of the metric that stands beside the first in every report, or 0: Wait Time beside CPU
 * Time, and Spin Time beside Wait Time. */
size_t query_companion(const struct query *query);

/* The query with no other metrics than the first, its companion, and inputs of ratios. */
struct query query_of_leading_metrics(const struct query *query);

/* Fills in the metrics in which to say how much a filter keeps, and returns how many there are. */
size_t query_measures(const struct query *query, const struct profile *profile,
                      struct metric out[QUERY_MAX_LEADING_METRICS]);

/* The set of activities whose samples make rows. */
unsigned query_activities(const struct query *query);

/* Sets the mode of this name; an unknown name or NULL changes nothing. */
void query_set_call_stack_mode(struct query *query, const char *name);
void query_set_inline_mode(struct query *query, const char *name);
void query_set_loop_mode(struct query *query, const char *name);
extern const char *const call_stack_mode_names[], *const loop_mode_names[]; /* up to a NULL */

/* From TYPE=NAME, as in "function=main". Borrows the text. */
struct error *query_add_source_object(struct query *query, const char *text) MUST_USE;

static inline bool query_has_source_object(const struct query *query) {
    return query->object_names[OBJECT_FUNCTION] || query->object_names[OBJECT_MODULE] ||
           query->object_names[OBJECT_FILE];
}

/* Fails if the result's code is for a CPU that cannot be decoded. */
struct error *query_check_decoder(const struct profile *profile) MUST_USE;

/* Sets the groupings from a list of names that may be abbreviated, such as "thread,func". */
struct error *query_set_groupings(struct query *query, const char *list) MUST_USE;

bool query_groups_threads_alone(const struct query *query);
bool query_groups_by_dimension(const struct query *query, enum dimension dimension);
bool query_groups_stacks(const struct query *query);
bool query_groups_by(const struct query *query, const struct grouping *grouping);
