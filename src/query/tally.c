#include "query/tally.h"

#include "base/memory.h"
#include "query/sieve.h"

static const struct {
    const char *time_title, *count_title;
    unsigned dividers; /* the dimensions in which such an interval has one id */
} kinds[DIMENSION_COUNT] = {
    [DIMENSION_TASK] = {"Task Time", "Task Count",
                        DIMENSION_BIT(DIMENSION_TASK) | DIMENSION_BIT(DIMENSION_THREAD) |
                            DIMENSION_BIT(DIMENSION_FRAME)},
    [DIMENSION_FRAME] = {"Frame Time", "Frame Count", DIMENSION_BIT(DIMENSION_FRAME)},
};

#define each_set(set, tallies)                                                                     \
    for (__typeof__(&(tallies)->sets[0]) set = (tallies)->sets;                                    \
         (set) < (tallies)->sets + (tallies)->set_count; (set)++)

void tallies_init(struct tallies *tallies, struct groups *groups, const struct paths *paths) {
    *tallies = (struct tallies){groups, paths};
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        if (!kinds[dimension].dividers || !(groups->dimensions & DIMENSION_BIT(dimension)))
            continue;
        struct tally_set *set = &tallies->sets[tallies->set_count++];
        set->dimension = dimension;
        set->keys.profile = groups->profile;
        for (size_t i = 0; i < groups->attribute_count; i++)
            if (kinds[dimension].dividers & DIMENSION_BIT(groups->attributes[i]->dimension))
                set->keys.attributes[set->keys.attribute_count++] = groups->attributes[i];
    }
}

void tallies_deinit(struct tallies *tallies) {
    each_set(set, tallies) {
        groups_deinit(&set->keys);
        vector_deinit(&set->tallies);
        vector_deinit(&set->of_group);
    }
}

static uint32_t find_tally(const struct tallies *tallies, struct tally_set *set,
                           const uint32_t *ids) {
    uint32_t key = groups_add(&set->keys, tallies->paths, 0, ids);
    if (key >= set->tallies.count)
        vector_resize(&set->tallies, key + 1);
    return key;
}

void tallies_note_group(struct tallies *tallies, uint32_t group, const uint32_t *ids) {
    each_set(set, tallies) {
        if (group < set->of_group.count)
            continue;
        uint32_t key = find_tally(tallies, set, ids);
        vector_resize(&set->of_group, group + 1);
        set->of_group.items[group] = key;
        set->tallies.items[key].has_row = true;
    }
}

static void count_set(struct tallies *tallies, struct tally_set *set, const struct sieve *sieve,
                      const uint32_t *frames) {
    const struct profile *profile = tallies->groups->profile;
    AUTO(map) struct map counted_to_ns = {0}; /* by tally and owner */
    for (uint32_t id = 1; id < profile->timed.intervals.count; id++) {
        if (!sieve->intervals[id] || interval_kind(profile, id) != dimension_kind(set->dimension))
            continue;
        const struct profile_interval *interval = &profile->timed.intervals.items[id];
        uint32_t ids[DIMENSION_COUNT] = {
            [DIMENSION_THREAD] = interval->thread, [DIMENSION_FRAME] = frames ? frames[id] : 0};
        ids[set->dimension] = id;
        uint32_t key = find_tally(tallies, set, ids);
        if (!set->tallies.items[key].has_row)
            tallies_note_group(tallies, groups_add(tallies->groups, tallies->paths, 0, ids), ids);
        struct tally *tally = &set->tallies.items[key];
        tally->count++;
        uint64_t lane = map_pair(key, interval->thread ?: ~interval->process);
        uint64_t from_ns = MAX(interval->begin_ns, map_get(&counted_to_ns, lane));
        if (from_ns < interval->end_ns) {
            tally->time_ns += sieve_time_ns(sieve, from_ns, interval->end_ns);
            map_put(&counted_to_ns, lane, interval->end_ns);
        }
    }
}

void tallies_count(struct tallies *tallies, const struct filter *filter) {
    if (tallies->set_count == 0)
        return;
    const struct profile *profile = tallies->groups->profile;
    AUTO(sieve) struct sieve sieve;
    sieve_init(&sieve, profile, filter);
    AUTO(free) uint32_t *frames =
        tallies->set_count > 1 ? intervals_around_intervals(profile, TOPIC_FRAME, NULL) : NULL;
    for (size_t i = 0; i < tallies->set_count; i++)
        count_set(tallies, &tallies->sets[i], &sieve, frames);
}

static struct tally *tally_of(const struct tally_set *set, uint32_t group) {
    return &set->tallies.items[set->of_group.items[group]];
}

struct ranking {
    const struct tallies *tallies;
    const struct sums *sums;
};

static int compare_ranks(const void *left, const void *right, void *context) {
    const struct ranking *ranking = context;
    const struct tally_set *set = ranking->tallies->sets;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return sums_compare(ranking->sums, a, b)
               ?: COMPARE(tally_of(set, b)->time_ns, tally_of(set, a)->time_ns)
               ?: groups_compare(ranking->tallies->groups, a, b);
}

uint32_t *tallies_rank(const struct tallies *tallies, const struct sums *sums) {
    uint32_t *order = groups_rank(tallies->groups, sums);
    if (tallies->set_count > 0)
        qsort_r(order, groups_count(tallies->groups), sizeof *order, compare_ranks,
                &(struct ranking){tallies, sums});
    return order;
}

void tallies_add_columns(const struct tallies *tallies, struct table *table) {
    each_set(set, tallies) {
        table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, kinds[set->dimension].time_title);
        table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, kinds[set->dimension].count_title);
    }
}

void tallies_fill(struct tallies *tallies, uint32_t group, struct value *cells) {
    each_set(set, tallies) {
        struct tally *tally = tally_of(set, group);
        if (!tally->is_shown) {
            cells[0] = value_integer(UNIT_NANOSECONDS, tally->time_ns);
            cells[1] = value_integer(UNIT_NUMBER, tally->count);
        }
        tally->is_shown = true;
        cells += 2;
    }
}
