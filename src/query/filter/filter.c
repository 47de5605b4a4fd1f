#include "query/filter/filter.h"

#include "base/text.h"
#include "base/memory.h"
#include "base/name.h"
#include "query/filter/sieve.h"
#include "query/filter/spans.h"
#include "query/group/grouping.h"

#include <inttypes.h>

enum { OFFERED_COUNT = 5 };

uint64_t filter_overlap_ns(const struct filter *filter, uint64_t begin_ns, uint64_t end_ns) {
    begin_ns = MIN(begin_ns, end_ns);
    uint64_t sum_ns = 0;
    for (size_t i = 0; i < filter->range_count; i++) {
        uint64_t until_ns = MIN(filter->ranges[i].end_ns, end_ns);
        sum_ns += until_ns - MIN(MAX(filter->ranges[i].begin_ns, begin_ns), until_ns);
    }
    return filter->range_count > 0 ? sum_ns : end_ns - begin_ns;
}

uint64_t filter_elapsed_ns(const struct filter *filter, const struct profile *profile) {
    return filter_overlap_ns(filter, profile->begin_ns, profile->elapsed_ns);
}

uint64_t filter_recorded_ns(const struct filter *filter, const struct profile *profile,
                            uint32_t thread, struct time_range stretch) {
    const pause_list *pauses = profile_pauses_of(profile, thread);
    if (filter->range_count == 0)
        return pauses_leave_ns(pauses, stretch.begin_ns, stretch.end_ns);
    uint64_t sum_ns = 0;
    for (size_t i = 0; i < filter->range_count; i++)
        sum_ns += pauses_leave_ns(pauses, MAX(filter->ranges[i].begin_ns, stretch.begin_ns),
                                  MIN(filter->ranges[i].end_ns, stretch.end_ns));
    return sum_ns;
}

uint64_t filter_unpaused_ns(const struct filter *filter, const struct profile *profile,
                            uint64_t begin_ns, uint64_t end_ns) {
    return filter_recorded_ns(filter, profile, 0, (struct time_range){begin_ns, end_ns});
}

uint64_t filter_paused_ns(const struct filter *filter, const struct profile *profile) {
    return filter_elapsed_ns(filter, profile) -
           filter_unpaused_ns(filter, profile, profile->begin_ns, profile->elapsed_ns);
}

struct time_range filter_bounds(const struct filter *filter, const struct profile *profile) {
    if (filter->range_count == 0 || filter_elapsed_ns(filter, profile) == 0)
        return whole_run(profile);
    return (struct time_range){
        MAX(filter->ranges[0].begin_ns, profile->begin_ns),
        MIN(filter->ranges[filter->range_count - 1].end_ns, profile->elapsed_ns)};
}

/* As a report shows it. Valid until the buffer changes. */
static const char *spell(const struct attribute *attribute, const struct subject *subject,
                         struct buffer *text) {
    uint64_t reading = attribute->read(subject);
    if (unit_is_text(attribute->unit))
        return profile_string(subject->profile, reading);
    if (attribute->unit == UNIT_NUMBER && reading == PROFILE_UNKNOWN_NUMBER)
        return PROFILE_UNKNOWN_NAME;
    text->size = 0;
    buffer_printf(text, attribute->unit == UNIT_ADDRESS ? "%#" PRIx64 : "%" PRIu64, reading);
    return buffer_string(text);
}

static bool is_object_called(const struct subject *subject, const char *name) {
    const struct profile *profile = subject->profile;
    const struct profile_memory *memory = &profile->memory;
    const struct profile_memory_object *object =
        &memory->objects.items[memory->accesses.items[subject->ids[DIMENSION_ACCESS]].datum.object];
    uint32_t id = interner_find(&profile->strings, bytes_of_string(name));
    return id && (id == object->variable || id == object->function);
}

/* Beside the name in the report, this takes a thread without its id, a process without its rank, a
 * sync object by its variable, a memory object by its variable or the function that allocated it, a
 * line after its file and a colon, an open file without its folder, and a row's full name or path.
 */
bool condition_holds(const struct condition *condition, const struct subject *subject,
                     struct buffer *text) {
    const struct grouping *grouping = condition->grouping;
    const char *value = condition->value;
    if (grouping && grouping->keys[1]) {
        const char *rest = text_after(value, spell(grouping->keys[0], subject, text));
        value = rest && *rest == ':' ? rest + 1 : value;
    }
    bool is_of_thread =
        grouping == &groupings[GROUPING_THREAD] || grouping == &groupings[GROUPING_BLOCKER_THREAD];
    const char *rest = text_after(spell(condition->attribute, subject, text), value);
    if (rest && (!*rest || (is_of_thread && text_after(rest, " (TID: ")) ||
                 (grouping == &groupings[GROUPING_PROCESS] && text_after(rest, " (rank "))))
        return true;
    if (grouping == &groupings[GROUPING_SYNC_OBJECT]) {
        const struct profile *profile = subject->profile;
        uint32_t variable =
            profile->sync_objects.items[subject->ids[DIMENSION_SYNC_OBJECT]].variable;
        return variable && strcmp(profile_string(profile, variable), value) == 0;
    }
    if (grouping == &groupings[GROUPING_OPEN_FILE])
        return strcmp(basename(spell(condition->attribute, subject, text)), value) == 0;
    if (grouping == &groupings[GROUPING_MEMORY_OBJECT])
        return is_object_called(subject, value);
    for (size_t i = 0; grouping && !grouping->keys[1] && grouping->details[i]; i++) {
        enum unit unit = grouping->details[i]->unit;
        bool is_longer_name = condition->attribute->unit == UNIT_SYMBOL
                                  ? unit == UNIT_SYMBOL
                                  : unit_is_text(condition->attribute->unit) && unit == UNIT_PATH;
        if (is_longer_name && strcmp(spell(grouping->details[i], subject, text), value) == 0)
            return true;
    }
    return false;
}

static void read_ids(const struct profile *profile, size_t sample, uint32_t *ids) {
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        ids[dimension] = profile->samples.ids[dimension][sample];
}

/* Which samples a filter keeps does not depend on how the report is grouped. Loops are frames only
 * for a condition that names one. */
static void init_paths(struct paths *paths, const struct profile *profile,
                       const struct query *query, const struct condition *condition) {
    struct query view = {.call_stack_mode = query->call_stack_mode,
                         .shows_inlines = query->shows_inlines,
                         .loop_mode = LOOP_MODE_FUNCTION_ONLY};
    if (text_after(condition->value, "[Loop") || text_after(condition->value, "[Outside"))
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

static void mark_by_frames(const struct profile *profile, const struct query *query,
                           const struct condition *condition, bool *marks) {
    AUTO(paths) struct paths paths;
    init_paths(&paths, profile, query, condition);
    AUTO(free) bool *of_frame = judge_frames(profile, &paths, condition);
    AUTO(free) bool *of_path = NEW_ARRAY(bool, paths.paths.count);
    for (size_t i = 1; i < paths.paths.count; i++) {
        struct path path = paths.paths.items[i];
        of_path[i] = of_frame[path.frame] | (condition->is_of_stack & of_path[path.parent]);
    }
    AUTO(free) bool *of_stack = NEW_ARRAY(bool, profile->stacks.count);
    for (size_t i = 0; i < profile->stacks.count; i++)
        of_stack[i] = of_path[paths.of_stack[i]];
    const uint32_t *stacks = profile->samples.ids[DIMENSION_STACK];
    for (size_t i = 0, count = profile->samples.count; i < count; i++)
        marks[i] |= of_stack[stacks[i]];
}

/* Sets the marks of the samples that have the condition's value. */
static void mark(const struct profile *profile, const struct query *query,
                 const struct condition *condition, bool *marks) {
    enum dimension dimension = condition->attribute->dimension;
    if (dimension == DIMENSION_STACK) {
        mark_by_frames(profile, query, condition, marks);
        return;
    }
    if (dimension_is_timed(dimension)) {
        sieve_mark_samples(profile, condition, marks);
        return;
    }
    AUTO(paths) struct paths paths;
    init_paths(&paths, profile, query, condition);
    AUTO(buffer) struct buffer text = {0};
    const struct profile_samples *samples = &profile->samples;
    const uint32_t *column = samples->ids[dimension];
    size_t count = samples->count, last_id = 0;
    for (size_t i = 0; i < count; i++)
        last_id = MAX(last_id, column[i]);
    AUTO(free) uint8_t *verdicts = NEW_ARRAY(uint8_t, last_id + 1);
    for (size_t i = 0; i < count; i++) {
        uint8_t verdict = verdicts[column[i]];
        if (verdict == UNSEEN) {
            uint32_t ids[DIMENSION_COUNT];
            read_ids(profile, i, ids);
            struct subject subject = {profile, NULL, ids, &paths};
            verdicts[column[i]] = verdict =
                condition_holds(condition, &subject, &text) ? SAME : OTHER;
        }
        if (verdict == SAME && sample_has_dimension(samples, i, dimension))
            marks[i] = true;
    }
}

bool conditions_go_together(const struct condition *a, const struct condition *b) {
    return a->attribute == b->attribute && a->is_of_stack == b->is_of_stack &&
           a->is_negated == b->is_negated;
}

/* For each sample, whether it fails a condition. The caller frees the array. */
bool *filter_find_dropped(const struct profile *profile, const struct query *query) {
    const struct filter *filter = &query->filter;
    bool *is_dropped = NEW_ARRAY(bool, profile->samples.count);
    bool is_done[FILTER_MAX_CONDITIONS] = {0};
    for (size_t first = 0; first < filter->condition_count; first++) {
        if (is_done[first])
            continue;
        AUTO(free) bool *marks = NEW_ARRAY(bool, profile->samples.count);
        for (size_t i = first; i < filter->condition_count; i++) {
            if (conditions_go_together(&filter->conditions[first], &filter->conditions[i])) {
                mark(profile, query, &filter->conditions[i], marks);
                is_done[i] = true;
            }
        }
        for (size_t i = 0; i < profile->samples.count; i++)
            is_dropped[i] |= marks[i] == filter->conditions[first].is_negated;
    }
    return is_dropped;
}

static bool reaches_into(const struct profile_samples *samples, size_t sample,
                         struct time_range span, struct time_range range) {
    return span.begin_ns < range.end_ns && span.end_ns > range.begin_ns &&
           (span_ends_in(span, range) || !sample_is_on_cpu(samples, sample) ||
            span_weight_in(span, samples->weight_ns[sample], range) > 0);
}

/* A part that lacks the sample's own moment is time alone, so that counts add up over ranges. */
static void cut_part(struct profile_samples *parts, size_t part, struct time_range span,
                     struct time_range range) {
    if (sample_is_wait(parts, part)) {
        profile_samples_cut_wait(parts, part, range);
        return;
    }
    if (sample_is_operation(parts, part)) {
        profile_samples_cut_operation(parts, part, range);
        return;
    }
    parts->time_ns[part] = MIN(span.end_ns, range.end_ns);
    parts->weight_ns[part] = span_weight_in(span, parts->weight_ns[part], range);
    if (!span_ends_in(span, range))
        parts->event_count[part] = parts->ids[DIMENSION_EVENT][part] = 0;
}

/* The parts of all samples that lie in the ranges. `origins` gets the sample of each. */
static struct profile_samples cut_to_ranges(const struct profile *profile,
                                            const struct filter *filter, id_vector *origins) {
    const struct time_range *spans = spans_of_run(profile);
    const struct time_range *first = filter->ranges, *end = first + filter->range_count;
    AUTO(vector) VECTOR(uint8_t) ranges = {0}; /* by part */
    for (size_t i = 0; i < profile->samples.count; i++) {
        for (const struct time_range *range = first; range < end; range++) {
            if (reaches_into(&profile->samples, i, spans[i], *range)) {
                vector_push(origins, i);
                vector_push(&ranges, range - first);
            }
        }
    }
    struct profile view = *profile;
    view.samples = profile_samples_select(&profile->samples, origins);
    view.samples.blank_columns = 0;
    for (size_t i = 0; i < origins->count; i++)
        cut_part(&view.samples, i, spans[origins->items[i]], first[ranges.items[i]]);
    /* A wait may lie on the path with one end alone. */
    if (profile->critical_path.segments.count > 0)
        critical_path_charge(&view);
    return view.samples;
}

struct profile_samples filter_select_among(const struct profile *profile, const struct query *query,
                                           const bool *is_dropped) {
    const struct filter *filter = &query->filter;
    AUTO(vector) id_vector origins = {0};
    struct profile_samples parts = {0};
    if (filter->range_count > 0) {
        parts = cut_to_ranges(profile, filter, &origins);
        if (filter->condition_count == 0)
            return parts;
    }
    const struct profile_samples *from = filter->range_count > 0 ? &parts : &profile->samples;
    AUTO(vector) id_vector indexes = {0};
    vector_reserve(&indexes, from->count);
    for (size_t i = 0; i < from->count; i++) { /* without a branch, which could not be predicted */
        indexes.items[indexes.count] = i;
        indexes.count += !is_dropped[origins.count > 0 ? origins.items[i] : i];
    }
    struct profile_samples kept = profile_samples_select(from, &indexes);
    profile_samples_deinit(&parts);
    return kept;
}

struct profile_samples filter_select(const struct profile *profile, const struct query *query) {
    AUTO(free) bool *is_dropped = filter_find_dropped(profile, query);
    return filter_select_among(profile, query, is_dropped);
}

uint32_t *filter_mask(const struct profile *profile, const struct query *query,
                      const bool *is_dropped) {
    size_t count = profile->samples.count, kept_count = 0;
    if (query->filter.range_count > 0)
        return NULL;
    for (size_t i = 0; i < count; i++)
        kept_count += !is_dropped[i];
    if (kept_count <= count / 4)
        return NULL;
    const uint32_t *activities = profile->samples.ids[DIMENSION_ACTIVITY];
    uint32_t *mask = NEW_ARRAY(uint32_t, count);
    for (size_t i = 0; i < count; i++) /* it is the highest, which spares a branch */
        mask[i] = MAX(activities[i], is_dropped[i] * (uint32_t)ACTIVITY_MASKED);
    return mask;
}

/* The values that samples have in a column, with the time of each. */
struct offers {
    struct interner names;
    VECTOR(uint64_t) times_ns; /* by id */
};

static void offers_deinit(struct offers *offers) {
    interner_deinit(&offers->names);
    vector_deinit(&offers->times_ns);
}
DEFINE_AUTO_DEINIT(offers)

static void add_offer(struct offers *offers, const char *name, uint64_t time_ns) {
    uint32_t id = interner_add_string(&offers->names, name);
    vector_resize(&offers->times_ns, interner_count(&offers->names) + 1);
    offers->times_ns.items[id] += time_ns;
}

static void gather_offers(struct offers *offers, const struct profile *profile,
                          const struct paths *paths, const struct condition *condition) {
    AUTO(buffer) struct buffer text = {0};
    AUTO(free) bool *is_seen = NEW_ARRAY(bool, paths->paths.count);
    for (size_t i = 0; i < profile->samples.count; i++) {
        if (!sample_has_dimension(&profile->samples, i, condition->attribute->dimension))
            continue;
        uint32_t ids[DIMENSION_COUNT];
        read_ids(profile, i, ids);
        uint32_t path = paths->of_stack[ids[DIMENSION_STACK]];
        uint64_t time_ns = profile->samples.weight_ns[i] + profile->samples.off_cpu_ns[i] +
                           profile->samples.duration_ns[i];
        do {
            struct subject subject = {profile, &paths->frames.items[paths->paths.items[path].frame],
                                      ids, paths};
            add_offer(offers, spell(condition->attribute, &subject, &text), time_ns);
            is_seen[path] = true;
            path = paths->paths.items[path].parent;
            time_ns = 0;
        } while (condition->is_of_stack && path && !is_seen[path]);
    }
}

static int compare_offers(const void *left, const void *right, void *context) {
    const struct offers *offers = context;
    uint32_t a = interner_find(&offers->names, bytes_of_string(*(const char *const *)left));
    uint32_t b = interner_find(&offers->names, bytes_of_string(*(const char *const *)right));
    return COMPARE(offers->times_ns.items[b], offers->times_ns.items[a]) ?: COMPARE(a, b);
}

/* Lists the first few names that have `part` in them. */
static void list_names(const char *const *names, size_t count, const char *part,
                       struct buffer *list) {
    size_t listed = 0;
    for (size_t i = 0; i < count; i++)
        if (strcasestr(names[i], part) && listed++ < OFFERED_COUNT)
            buffer_printf(list, "%s'%s'", listed > 1 ? ", " : "", names[i]);
    if (listed > OFFERED_COUNT)
        buffer_printf(list, " and %zu more", listed - OFFERED_COUNT);
}

static struct error *offer_values(struct error *error, struct offers *offers, const char *typed) {
    size_t count = interner_count(&offers->names);
    AUTO(free) const char **names = NEW_ARRAY(const char *, count);
    for (size_t i = 0; i < count; i++)
        names[i] = interner_string(&offers->names, i + 1);
    qsort_r(names, count, sizeof *names, compare_offers, offers);
    AUTO(buffer) struct buffer list = {0};
    list_names(names, count, typed, &list);
    const char *nearest = list.size == 0 ? name_suggest(typed, names, count) : NULL;
    if (nearest)
        return error_hint(error, "did you mean '%s'?", nearest);
    if (list.size == 0)
        list_names(names, count, "", &list);
    return list.size > 0 ? error_hint(error, "the result has %s", buffer_string(&list)) : error;
}

static bool marks_any(const struct profile *profile, const struct query *query,
                      const struct condition *condition) {
    AUTO(free) bool *marks = NEW_ARRAY(bool, profile->samples.count);
    mark(profile, query, condition, marks);
    return memchr(marks, true, profile->samples.count) != NULL;
}

struct error *filter_check_value(const struct profile *profile, const struct query *query,
                                 const struct condition *condition) {
    bool is_timed = dimension_is_timed(condition->attribute->dimension);
    if ((is_timed && sieve_has_value(profile, condition)) || marks_any(profile, query, condition))
        return NULL;
    struct error *error =
        error_new(ERROR_FAILED, "no sample has the value of the filter '%s'", condition->text);
    struct condition anywhere = *condition;
    anywhere.is_of_stack = true;
    if (condition->grouping && marks_any(profile, query, &anywhere))
        return error_hint(
            error, "it has no time of its own; for what it calls, write '%s-stack%s=%s'",
            condition->grouping->name, condition->is_negated ? "!" : "", condition->value);
    AUTO(paths) struct paths paths;
    init_paths(&paths, profile, query, condition);
    AUTO(offers) struct offers offers = {0};
    gather_offers(&offers, profile, &paths, condition);
    return offer_values(error, &offers, condition->value);
}
