/* Judges stacks and samples by a filter's conditions. */
#include "query/filter/verdicts.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "query/filter/sieve.h"

#include <stdatomic.h>

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Which samples a filter keeps does not depend on how the report is grouped. Loops are frames only
 * for a condition that names one. */
void condition_init_paths(struct paths *paths, const struct profile *profile,
                          const struct query *query, const struct condition *condition) {
    struct query view = {.call_stack_mode = query->call_stack_mode,
                         .shows_inlines = query->shows_inlines,
                         .loop_mode = LOOP_MODE_FUNCTION_ONLY};
    if (starts_with(condition->value, "[Loop") || starts_with(condition->value, "[Outside"))
        view.loop_mode = query->loop_mode == LOOP_MODE_LOOP_AND_FUNCTION ? query->loop_mode
                                                                         : LOOP_MODE_LOOP_ONLY;
    if (condition->grouping == &groupings[GROUPING_LOOP])
        view.groupings[view.grouping_count++] = condition->grouping;
    paths_init(paths, profile, &view);
}

static bool is_of_function(const struct condition *condition) {
    const struct grouping *grouping = condition->grouping;
    bool is_so = condition->attribute->is_of_function;
    for (size_t i = 0; grouping && grouping->details[i]; i++)
        is_so &= grouping->details[i]->is_of_function;
    return is_so;
}

enum verdict { UNSEEN, OTHER, SAME };

/* By frame, whether it has the condition's value. The caller frees the array. */
static bool *judge_frames(const struct profile *profile, const struct paths *paths,
                          const struct condition *condition) {
    AUTO(buffer) struct buffer text = {0};
    AUTO(free) uint8_t *of_function = NEW_ARRAY(uint8_t, profile->functions.count);
    bool *of_frame = NEW_ARRAY(bool, paths->frames.count), is_shared = is_of_function(condition);
    for (size_t i = 0; i < paths->frames.count; i++) {
        const struct frame *frame = &paths->frames.items[i];
        uint8_t *verdict = &of_function[frame->function];
        if (*verdict == UNSEEN || !is_shared)
            *verdict =
                condition_holds(condition, &(struct subject){profile, frame}, &text) ? SAME : OTHER;
        of_frame[i] = *verdict == SAME;
    }
    return of_frame;
}

/* Sets the marks of the stacks that have the value of a condition on code. */
static void mark_stacks(const struct profile *profile, const struct query *query,
                        const struct condition *condition, bool *marks) {
    AUTO(paths) struct paths paths;
    condition_init_paths(&paths, profile, query, condition);
    AUTO(free) bool *of_frame = judge_frames(profile, &paths, condition);
    const struct path *all = paths.paths.items;
    const uint32_t *of_stack = paths.of_stack;
    AUTO(free) bool *of_path = NEW_ARRAY(bool, paths.paths.count);
    bool is_inherited = condition->is_of_stack;
    for (size_t i = 1, count = paths.paths.count; i < count; i++)
        of_path[i] = of_frame[all[i].frame] | (is_inherited && of_path[all[i].parent]);
    for (size_t i = 0, count = profile->stacks.count; i < count; i++)
        marks[i] |= of_path[of_stack[i]];
}

/* Each id is judged by the first sample that has it. */
struct marking {
    const struct profile *profile;
    const struct condition *condition;
    const struct paths *paths;
    _Atomic uint8_t *verdicts; /* by id */
    bool *marks;
};

static void mark_stretch(void *context, size_t first, size_t end) {
    const struct marking marking = *(const struct marking *)context;
    const struct profile_samples *samples = &marking.profile->samples;
    enum dimension dimension = marking.condition->attribute->dimension;
    const struct packed ids = samples->ids[dimension];
    AUTO(buffer) struct buffer text = {0};
    for (size_t i = first; i < end; i++) {
        uint8_t verdict = marking.verdicts[packed_get(&ids, i)];
        if (verdict == UNSEEN) {
            struct subject subject = {marking.profile, NULL, sample_ids(samples, i), marking.paths};
            verdict = condition_holds(marking.condition, &subject, &text) ? SAME : OTHER;
            marking.verdicts[packed_get(&ids, i)] = verdict;
        }
        if (verdict == SAME && sample_has_dimension(samples, i, dimension))
            marking.marks[i] = true;
    }
}

/* Sets the marks of the samples that have the value of any other condition. */
static void mark_samples(const struct profile *profile, const struct query *query,
                         const struct condition *condition, bool *marks) {
    enum dimension dimension = condition->attribute->dimension;
    if (dimension_is_timed(dimension)) {
        sieve_mark_samples(profile, condition, marks);
        return;
    }
    AUTO(paths) struct paths paths;
    condition_init_paths(&paths, profile, query, condition);
    AUTO(free) _Atomic uint8_t *verdicts =
        NEW_ARRAY(_Atomic uint8_t, profile->samples.ids[dimension].limit + 1);
    parallel_stretches(profile->samples.count, mark_stretch,
                       &(struct marking){profile, condition, &paths, verdicts, marks});
}

static bool is_of_code(const struct condition *condition) {
    return condition->attribute->dimension == DIMENSION_STACK;
}

bool filter_is_of_code(const struct filter *filter) {
    for (size_t i = 0; i < filter->condition_count; i++)
        if (!is_of_code(&filter->conditions[i]))
            return false;
    return filter->range_count == 0;
}

bool condition_is_met(const struct profile *profile, const struct query *query,
                      const struct condition *condition) {
    size_t count = is_of_code(condition) ? profile->stacks.count : profile->samples.count;
    AUTO(free) bool *marks = NEW_ARRAY(bool, count);
    (is_of_code(condition) ? mark_stacks : mark_samples)(profile, query, condition, marks);
    if (!is_of_code(condition))
        return memchr(marks, true, count);
    for (size_t i = 0; i < profile->samples.count; i++)
        if (marks[sample_id(&profile->samples, i, DIMENSION_STACK)])
            return true;
    return false;
}

struct narrowing {
    bool *passes;
    const bool *marks;
    bool is_negated;
};

static void narrow_stretch(void *context, size_t first, size_t end) {
    const struct narrowing narrowing = *(const struct narrowing *)context;
    for (size_t i = first; i < end; i++)
        narrowing.passes[i] &= narrowing.marks[i] != narrowing.is_negated;
}

/* Clears the stacks that fail a condition on code, or else the samples that fail another. */
static void narrow(const struct profile *profile, const struct query *query, bool is_by_stack,
                   bool *passes) {
    const struct filter *filter = &query->filter;
    size_t count = is_by_stack ? profile->stacks.count : profile->samples.count;
    bool is_done[FILTER_MAX_CONDITIONS] = {0};
    for (size_t first = 0; first < filter->condition_count; first++) {
        const struct condition *leader = &filter->conditions[first];
        if (is_done[first] || is_of_code(leader) != is_by_stack)
            continue;
        AUTO(free) bool *marks = NEW_ARRAY(bool, count);
        for (size_t i = first; i < filter->condition_count; i++) {
            if (conditions_go_together(leader, &filter->conditions[i])) {
                (is_by_stack ? mark_stacks : mark_samples)(profile, query, &filter->conditions[i],
                                                           marks);
                is_done[i] = true;
            }
        }
        parallel_stretches(count, narrow_stretch,
                           &(struct narrowing){passes, marks, leader->is_negated});
    }
}

bool *filter_judge_stacks(const struct profile *profile, const struct query *query) {
    bool *passes = memset(NEW_ARRAY(bool, profile->stacks.count), true, profile->stacks.count);
    narrow(profile, query, true, passes);
    return passes;
}

struct spreading {
    struct packed stacks;
    const bool *of_stack;
    bool *of_sample;
};

static void spread_stretch(void *context, size_t first, size_t end) {
    const struct spreading spreading = *(const struct spreading *)context;
    for (size_t i = first; i < end; i++)
        spreading.of_sample[i] = spreading.of_stack[packed_get(&spreading.stacks, i)];
}

bool *filter_judge_samples(const struct profile *profile, const struct query *query,
                           const bool *kept_stacks) {
    size_t count = profile->samples.count;
    bool *passes = NEW_ARRAY(bool, count);
    if (memchr(kept_stacks, false, profile->stacks.count))
        parallel_stretches(
            count, spread_stretch,
            &(struct spreading){profile->samples.ids[DIMENSION_STACK], kept_stacks, passes});
    else
        memset(passes, true, count);
    narrow(profile, query, false, passes);
    return passes;
}

bool *filter_judge(const struct profile *profile, const struct query *query) {
    AUTO(free) bool *kept_stacks = filter_judge_stacks(profile, query);
    return filter_judge_samples(profile, query, kept_stacks);
}
