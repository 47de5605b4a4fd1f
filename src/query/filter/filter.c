#include "query/filter/filter.h"

#include "base/text.h"
#include "query/filter/spans.h"
#include "query/filter/verdicts.h"

#include <inttypes.h>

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

const char *attribute_spell(const struct attribute *attribute, const struct subject *subject,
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
        const char *rest = text_after(value, attribute_spell(grouping->keys[0], subject, text));
        value = rest && *rest == ':' ? rest + 1 : value;
    }
    bool is_of_thread =
        grouping == &groupings[GROUPING_THREAD] || grouping == &groupings[GROUPING_BLOCKER_THREAD];
    const char *rest = text_after(attribute_spell(condition->attribute, subject, text), value);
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
        return strcmp(basename(attribute_spell(condition->attribute, subject, text)), value) == 0;
    if (grouping == &groupings[GROUPING_MEMORY_OBJECT])
        return is_object_called(subject, value);
    for (size_t i = 0; grouping && !grouping->keys[1] && grouping->details[i]; i++) {
        enum unit unit = grouping->details[i]->unit;
        bool is_longer_name = condition->attribute->unit == UNIT_SYMBOL
                                  ? unit == UNIT_SYMBOL
                                  : unit_is_text(condition->attribute->unit) && unit == UNIT_PATH;
        if (is_longer_name &&
            strcmp(attribute_spell(grouping->details[i], subject, text), value) == 0)
            return true;
    }
    return false;
}

bool conditions_go_together(const struct condition *a, const struct condition *b) {
    return a->attribute == b->attribute && a->is_of_stack == b->is_of_stack &&
           a->is_negated == b->is_negated;
}
