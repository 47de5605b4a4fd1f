#include "query/group/groups.h"

#include "base/memory.h"
#include "query/group/place.h"

static void add_attributes(struct groups *groups, const struct attribute *const *attributes) {
    for (; *attributes; attributes++) {
        if ((*attributes)->needs_hosts && !groups->profile->job.shows_hosts)
            continue;
        bool is_new = true;
        for (size_t i = 0; i < groups->attribute_count; i++)
            is_new &= strcmp(groups->attributes[i]->title, (*attributes)->title) != 0;
        if (is_new)
            groups->attributes[groups->attribute_count++] = *attributes;
        groups->is_by_function &= (*attributes)->is_of_function;
        groups->dimensions |= DIMENSION_BIT((*attributes)->dimension);
    }
}

void groups_init(struct groups *groups, const struct profile *profile,
                 const struct grouping *const *chosen, size_t count) {
    *groups = (struct groups){.profile = profile, .is_by_function = true};
    for (size_t i = 0; i < count; i++)
        add_attributes(groups, chosen[i]->keys);
    groups->key_count = groups->attribute_count;
    for (size_t i = 0; i < count; i++) {
        add_attributes(groups, chosen[i]->details);
        groups->place_kind = MAX(groups->place_kind, grouping_place(chosen[i]));
    }
}

void groups_deinit(struct groups *groups) {
    interner_deinit(&groups->readings);
    vector_deinit(&groups->known);
    vector_deinit(&groups->places);
}

static uint32_t read_group(struct groups *groups, const struct paths *paths, uint32_t frame,
                           const uint32_t *ids) {
    struct subject subject = {groups->profile, &paths->frames.items[frame], ids, paths};
    uint64_t readings[GROUPS_MAX_ATTRIBUTES];
    for (size_t i = 0; i < groups->attribute_count; i++)
        readings[i] = groups->attributes[i]->read(&subject);
    bool is_new;
    uint32_t group = interner_add(
        &groups->readings, bytes_of(readings, groups->attribute_count * sizeof *readings), &is_new);
    if (is_new && groups->place_kind) {
        vector_resize(&groups->places, group + 1);
        groups->places.items[group] = place_of_subject(&subject, groups->place_kind);
    }
    return group;
}

uint32_t groups_add(struct groups *groups, const struct paths *paths, uint32_t frame,
                    const uint32_t *ids) {
    if (groups->dimensions != DIMENSION_BIT(DIMENSION_STACK))
        return read_group(groups, paths, frame, ids);
    if (groups->known.count == 0)
        vector_resize(&groups->known, groups->is_by_function ? groups->profile->functions.count
                                                             : paths->frames.count);
    uint32_t *known =
        &groups->known.items[groups->is_by_function ? paths->frames.items[frame].function : frame];
    if (!*known)
        *known = read_group(groups, paths, frame, ids);
    return *known;
}

uint32_t groups_add_values(struct groups *groups, const struct value *values) {
    uint64_t readings[GROUPS_MAX_ATTRIBUTES];
    for (size_t i = 0; i < groups->attribute_count; i++)
        readings[i] = unit_is_text(values[i].unit) ? interner_find(&groups->profile->strings,
                                                                   bytes_of_string(values[i].text))
                                                   : values[i].integer;
    return interner_add(&groups->readings,
                        bytes_of(readings, groups->attribute_count * sizeof *readings), NULL);
}

static const uint64_t *readings_of(const struct groups *groups, uint32_t group) {
    return (const uint64_t *)interner_get(&groups->readings, group).data;
}

struct value groups_value(const struct groups *groups, uint32_t group, size_t attribute) {
    enum unit unit = groups->attributes[attribute]->unit;
    uint64_t reading = readings_of(groups, group)[attribute];
    if (unit_is_text(unit))
        return (struct value){.unit = unit, .text = profile_string(groups->profile, reading)};
    if (unit == UNIT_BYTES && reading == 0)
        return (struct value){0};
    bool is_unknown = unit == UNIT_NUMBER && reading == PROFILE_UNKNOWN_NUMBER;
    return value_integer(is_unknown ? UNIT_UNKNOWN : unit, reading);
}

int groups_compare(const struct groups *groups, uint32_t a, uint32_t b) {
    const uint64_t *left = readings_of(groups, a), *right = readings_of(groups, b);
    for (size_t i = 0; i < groups->attribute_count; i++) {
        if (left[i] == right[i])
            continue;
        return unit_is_text(groups->attributes[i]->unit)
                   ? strcmp(groups_value(groups, a, i).text, groups_value(groups, b, i).text)
                   : COMPARE(left[i], right[i]);
    }
    return 0;
}

struct ranking {
    const struct groups *groups;
    const struct sums *sums;
};

static int compare_ranks(const void *left, const void *right, void *context) {
    const struct ranking *ranking = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return sums_compare(ranking->sums, a, b) ?: groups_compare(ranking->groups, a, b);
}

uint32_t *groups_rank(const struct groups *groups, const struct sums *sums) {
    uint32_t count = groups_count(groups);
    uint32_t *order = NEW_ARRAY(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i + 1;
    qsort_r(order, count, sizeof *order, compare_ranks, &(struct ranking){groups, sums});
    return order;
}

static int compare_keys(const void *left, const void *right, void *groups) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    struct value first = groups_value(groups, a, 0), second = groups_value(groups, b, 0);
    return (unit_is_text(first.unit) ? strverscmp(first.text, second.text) : 0)
               ?: groups_compare(groups, a, b);
}

void groups_sort_by_key(const struct groups *groups, uint32_t *order, size_t count) {
    qsort_r(order, count, sizeof *order, compare_keys, (void *)groups);
}

uint32_t *groups_places(const struct groups *groups, const struct sums *sums) {
    AUTO(free) uint32_t *ranking = groups_rank(groups, sums);
    uint32_t *places = NEW_ARRAY(uint32_t, groups_count(groups) + 1);
    for (uint32_t rank = 0; rank < groups_count(groups); rank++)
        places[ranking[rank]] = rank;
    return places;
}

void groups_add_detail_columns(const struct groups *groups, struct table *table) {
    for (size_t i = groups->key_count; i < groups->attribute_count; i++) {
        const struct attribute *detail = groups->attributes[i];
        struct column *column = table_add_column(table, COLUMN_DETAIL, detail->unit, detail->title);
        column->short_title = detail->short_title;
        column->is_essential = detail->is_essential;
    }
}

void groups_fill_details(const struct groups *groups, uint32_t group, struct table *table) {
    struct value *end = table_cells(table, table->rows.count - 1) + table->columns.count;
    for (size_t i = groups->key_count; i < groups->attribute_count; i++)
        *(end - (groups->attribute_count - i)) = groups_value(groups, group, i);
}
