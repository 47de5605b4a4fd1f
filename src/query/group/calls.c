#include "query/group/calls.h"

#include "base/memory.h"

const char *const call_column_titles[CALLS_COLUMN_COUNT] = {"Call Count", "Estimated Call Count",
                                                            "Minimum Call Count"};

static bool names_functions(const struct grouping *grouping) {
    return grouping->is_function && grouping->stack == STACK_NONE &&
           grouping != &groupings[GROUPING_LOOP];
}

/* Whether all calls of a function in one thread have one value of it. */
static bool keeps_calls_whole(const struct grouping *grouping) {
    return grouping &&
           (names_functions(grouping) || grouping->keys[0]->dimension == DIMENSION_THREAD ||
            grouping == &groupings[GROUPING_MODULE] ||
            grouping == &groupings[GROUPING_MODULE_PATH] || grouping == &groupings[GROUPING_CLASS]);
}

static bool can_answer(const struct query *query, bool *needs_threads) {
    bool has_functions = false;
    for (size_t i = 0; i < query->grouping_count; i++) {
        if (!keeps_calls_whole(query->groupings[i]))
            return false;
        has_functions |= names_functions(query->groupings[i]);
        *needs_threads |= !grouping_is_of_frames(query->groupings[i]);
    }
    for (size_t i = 0; i < query->filter.condition_count; i++) {
        const struct condition *condition = &query->filter.conditions[i];
        bool is_of_threads = condition->attribute->dimension == DIMENSION_THREAD;
        if (!is_of_threads && (condition->is_of_stack || !keeps_calls_whole(condition->grouping)))
            return false;
        *needs_threads |= is_of_threads;
    }
    return has_functions && query->loop_mode != LOOP_MODE_LOOP_ONLY;
}

static bool passes(const struct filter *filter, const struct subject *subject) {
    AUTO(buffer) struct buffer text = {0};
    const struct condition *end = filter->conditions + filter->condition_count;
    for (const struct condition *condition = filter->conditions; condition < end; condition++) {
        bool holds = false;
        for (const struct condition *other = filter->conditions; other < end; other++)
            if (other == condition || conditions_go_together(condition, other))
                holds |= condition_holds(other, subject, &text);
        if (holds == condition->is_negated)
            return false;
    }
    return true;
}

/* The part of the record's calls that the query is about; negative if that is not known. */
static double share_of(const struct profile *profile, const struct filter *filter,
                       const struct record_calls *calls) {
    uint64_t end_ns = MAX(calls->end_ns, 1), length_ns = MIN(MAX(calls->duration_ns, 1), end_ns);
    uint64_t begin_ns = MIN(MAX(end_ns - length_ns, profile->begin_ns), end_ns);
    if (!(profile->counted.items[calls->counted].flags & COUNTED_IS_ESTIMATE))
        return (double)filter_recorded_ns(filter, profile, calls->thread,
                                          (struct time_range){begin_ns, end_ns}) /
               length_ns;
    return filter_overlap_ns(filter, begin_ns, end_ns) == length_ns ? 1 : -1;
}

struct reckoning {
    struct call_counts *counts;
    struct groups *groups;
    const struct paths *paths;
    const struct filter *filter;
    uint32_t first_frame; /* the others follow, by the id of what was counted */
    bool *is_unknown;     /* by function */
};

static void add(const struct reckoning *reckoning, const struct record_calls *calls, double share) {
    const struct profile *profile = reckoning->groups->profile;
    uint32_t ids[DIMENSION_COUNT] = {[DIMENSION_THREAD] = calls->thread};
    uint32_t frame_id = reckoning->first_frame + calls->counted;
    const struct frame *frame = &reckoning->paths->frames.items[frame_id];
    if (!calls->counted || share <= 0 || reckoning->is_unknown[frame->function] ||
        !passes(reckoning->filter, &(struct subject){profile, frame, ids}))
        return;
    uint32_t group = groups_add(reckoning->groups, reckoning->paths, frame_id, ids);
    if (group >= reckoning->counts->sums.count)
        vector_resize(&reckoning->counts->sums, group + 1);
    struct call_sum *sum = &reckoning->counts->sums.items[group];
    uint32_t flags = profile->counted.items[calls->counted].flags;
    enum call_column column = flags & COUNTED_IS_MINIMUM                 ? CALLS_MINIMUM
                              : flags & COUNTED_IS_ESTIMATE || share < 1 ? CALLS_ESTIMATED
                                                                         : CALLS_EXACT;
    sum->count += (flags & COUNTED_SUBTRACTS ? -share : share) * calls->count;
    sum->column = MAX(sum->column, column);
    sum->is_counted = true;
}

void call_counts_init(struct call_counts *counts, struct groups *groups, const struct paths *paths,
                      const struct query *query) {
    *counts = (struct call_counts){0};
    const struct profile *profile = groups->profile;
    bool needs_threads = false;
    if (profile->counted.count < 2 || query->hides_calls || !can_answer(query, &needs_threads))
        return;
    AUTO(free) bool *is_unknown = NEW_ARRAY(bool, profile->functions.count);
    struct reckoning reckoning = {counts,    groups, paths, &query->filter, paths->first_counted,
                                  is_unknown};
    const struct frame *frames = paths->frames.items + reckoning.first_frame;
    is_unknown[frames[0].function] = true;
    vector_each (calls, &profile->calls) {
        double share = share_of(profile, &query->filter, calls);
        is_unknown[frames[calls->counted].function] |=
            share < 0 || (share > 0 && needs_threads && !calls->thread);
    }
    for (uint32_t id = 1; id < profile->counted.count && !needs_threads; id++)
        if (!(profile->counted.items[id].flags & COUNTED_IS_ESTIMATE))
            add(&reckoning, &(struct record_calls){.counted = id}, 1);
    vector_each (calls, &profile->calls)
        add(&reckoning, calls, share_of(profile, &query->filter, calls));
    vector_each (sum, &counts->sums)
        counts->has_column[sum->column] |= sum->is_counted;
}

void call_counts_deinit(struct call_counts *counts) { vector_deinit(&counts->sums); }

void call_counts_add_columns(const struct call_counts *counts, struct table *table) {
    static const char *const short_titles[CALLS_COLUMN_COUNT] = {"Calls", "Est. Calls",
                                                                 "Min. Calls"};
    for (enum call_column column = 0; column < CALLS_COLUMN_COUNT; column++)
        if (counts->has_column[column])
            table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, call_column_titles[column])
                ->short_title = short_titles[column];
}

struct value *call_counts_fill(const struct call_counts *counts, uint32_t group,
                               struct value *cells) {
    const struct call_sum *sum = group < counts->sums.count ? &counts->sums.items[group] : NULL;
    for (enum call_column column = 0; column < CALLS_COLUMN_COUNT; column++) {
        if (sum && sum->is_counted && sum->column == column)
            *cells = value_integer(UNIT_NUMBER, (uint64_t)MIN(MAX(sum->count + 0.5, 0), 0x1p63));
        cells += counts->has_column[column];
    }
    return cells;
}
