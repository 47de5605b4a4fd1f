/* Which samples a query is about. A filter is applied once, before any report: it yields the
 * samples that remain, and reports read those in place of the profile's own. */
#pragma once

#include "profile/profile.h"

struct query;
struct subject;

/* COLUMN=VALUE or COLUMN!=VALUE. Equalities on one column are alternatives; all else must hold. */
struct condition {
    const char *text; /* as it was given; borrowed */
    const char *value;
    const struct attribute *attribute;
    const struct grouping *grouping; /* that has the attribute as its last key, or NULL */
    bool is_negated;
    bool is_of_stack; /* of any frame, and not only the innermost */
};

/* Whether the subject has the value, whatever the condition's sign. `text` is scratch space. */
bool condition_holds(const struct condition *condition, const struct subject *subject,
                     struct buffer *text);

/* Whether it is enough for a subject to have the value of either. */
bool conditions_go_together(const struct condition *a, const struct condition *b);

enum { FILTER_MAX_CONDITIONS = 256, FILTER_MAX_RANGES = 64 };

/* A zeroed filter keeps everything. */
struct filter {
    struct condition conditions[FILTER_MAX_CONDITIONS];
    size_t condition_count;
    struct time_range ranges[FILTER_MAX_RANGES]; /* in order, and apart from each other */
    size_t range_count;
};

static inline bool filter_is_set(const struct filter *filter) {
    return filter->condition_count + filter->range_count > 0;
}

/* Borrows the text. A column without a value sets no condition. */
struct error *filter_add_condition(struct filter *filter, const char *text) MUST_USE;

/* BEGIN:END in seconds, with commas between several. Either end may be left out. */
struct error *filter_add_ranges(struct filter *filter, const char *list) MUST_USE;

/* A time in seconds, such as "2.5", for the option called `what`. */
struct error *filter_parse_seconds(const char *what, const char *text, uint64_t *time_ns) MUST_USE;

/* How much of the run the ranges cover. */
uint64_t filter_elapsed_ns(const struct filter *filter, const struct profile *profile);

/* How much of that the collection was paused. */
uint64_t filter_paused_ns(const struct filter *filter, const struct profile *profile);

/* How much of a stretch of time the ranges cover. */
uint64_t filter_overlap_ns(const struct filter *filter, uint64_t begin_ns, uint64_t end_ns);

/* How much of that the collection was not paused. */
uint64_t filter_unpaused_ns(const struct filter *filter, const struct profile *profile,
                            uint64_t begin_ns, uint64_t end_ns);
/* Likewise for one thread, whose rank may have had pauses of its own. */
uint64_t filter_recorded_ns(const struct filter *filter, const struct profile *profile,
                            uint32_t thread, struct time_range stretch);

/* From the first moment of the run that is in a range to the last; the whole run if none is. */
struct time_range filter_bounds(const struct filter *filter, const struct profile *profile);

/* Whether all that it says is about a sample's stack. */
bool filter_is_of_code(const struct filter *filter);

/* By sample, whether it passes the conditions, whatever its time. The caller frees the array. */
bool *filter_judge(const struct profile *profile, const struct query *query);

/* Its two steps. The first says by stack whether it passes the conditions on code. */
bool *filter_judge_stacks(const struct profile *profile, const struct query *query);
bool *filter_judge_samples(const struct profile *profile, const struct query *query,
                           const bool *kept_stacks);

/* The samples that pass the query's filter, in its modes, for the caller to release. One that
 * straddles the edge of a range keeps the part of its CPU time that lies inside. */
struct profile_samples filter_select(const struct profile *profile, const struct query *query);

/* The same, given what `filter_judge` found. */
struct profile_samples filter_select_among(const struct profile *profile, const struct query *query,
                                           const bool *passes);

/* The samples that pass, for the caller to release. */
id_vector filter_list(const struct profile_samples *samples, const bool *passes);

/* In place of a copy of many samples: a column of their activities, with ACTIVITY_MASKED for those
 * that do not pass. Returns how many do. */
size_t filter_mask(const struct profile_samples *samples, const bool *passes, struct packed *out);

/* NULL if some sample has the condition's value; else an error that offers values that are there.
 */
struct error *filter_check_value(const struct profile *profile, const struct query *query,
                                 const struct condition *condition) MUST_USE;
