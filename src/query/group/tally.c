#include "query/group/tally.h"

#include "base/memory.h"
#include "query/filter/sieve.h"

static const struct {
    const char *time_title, *count_title;
    unsigned dividers; /* the dimensions in which such an interval has one id */
} kinds[DIMENSION_COUNT] = {
    [DIMENSION_TASK] = {"Task Time", "Task Count",
                        DIMENSION_BIT(DIMENSION_TASK) | DIMENSION_BIT(DIMENSION_THREAD) |
                            DIMENSION_BIT(DIMENSION_FRAME)},
    [DIMENSION_FRAME] = {"Frame Time", "Frame Count", DIMENSION_BIT(DIMENSION_FRAME)},
    [DIMENSION_REGION] = {"Elapsed Time", "Instance Count",
                          DIMENSION_BIT(DIMENSION_REGION) | DIMENSION_BIT(DIMENSION_THREAD)},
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

static uint32_t find_tally_with_row(struct tallies *tallies, struct tally_set *set,
                                    const uint32_t *ids) {
    uint32_t key = find_tally(tallies, set, ids);
    if (!set->tallies.items[key].has_row)
        tallies_note_group(tallies, groups_add(tallies->groups, tallies->paths, 0, ids), ids);
    return key;
}

static void count_regions(struct tallies *tallies, struct tally_set *set,
                          const struct sieve *sieve) {
    const struct profile *profile = tallies->groups->profile;
    AUTO(region_counter) struct region_counter counter;
    region_counter_init(&counter, profile, sieve);
    AUTO(vector) VECTOR(struct region_totals) totals = {0}; /* as the tallies */
    vector_resize(&totals, set->tallies.count);
    for (uint32_t id = 1; id < profile->timed.intervals.count; id++) {
        const struct record_region_part *part = interval_part(&profile->timed, id);
        if (!sieve->intervals[id] || !part->team_size)
            continue;
        uint32_t ids[DIMENSION_COUNT] = {
            [DIMENSION_THREAD] = part->thread, [DIMENSION_REGION] = id};
        uint32_t key = find_tally_with_row(tallies, set, ids);
        vector_resize(&totals, set->tallies.count);
        region_counter_add(&counter, id, key, &totals.items[key]);
    }
    for (size_t key = 0; key < totals.count; key++) {
        struct tally *tally = &set->tallies.items[key];
        tally->time_ns = totals.items[key].elapsed_ns;
        tally->count = totals.items[key].count;
        tally->imbalance_ns = totals.items[key].imbalance_ns;
        tally->gain_ns = region_gain_ns(&totals.items[key]);
    }
    /* Serial time is that of the whole run, so no thread or process has a share of it. */
    bool is_divided = false;
    for (size_t i = 0; i < set->keys.attribute_count; i++)
        is_divided |= set->keys.attributes[i]->dimension == DIMENSION_THREAD;
    if (is_divided || profile->timed.parts.count == 1)
        return;
    uint32_t serial = find_tally(tallies, set, (uint32_t[DIMENSION_COUNT]){0});
    set->tallies.items[serial].time_ns = regions_serial_ns(profile, sieve);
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
        uint32_t key = find_tally_with_row(tallies, set, ids);
        struct tally *tally = &set->tallies.items[key];
        tally->count++;
        const struct record_frame *presented = &profile->timed.frames.items[interval->frame];
        tally->timed_count += frame_is_timed(presented);
        tally->gpu_ns += frame_is_timed(presented) ? presented->gpu_ns : 0;
        uint64_t lane = map_pair(key, interval->thread ?: ~interval->process);
        uint64_t from_ns = MAX(interval->begin_ns, map_get(&counted_to_ns, lane));
        if (from_ns < interval->end_ns) {
            tally->time_ns += filter_overlap_ns(sieve->filter, from_ns, interval->end_ns);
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
        if (tallies->sets[i].dimension == DIMENSION_REGION)
            count_regions(tallies, &tallies->sets[i], &sieve);
        else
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

static bool has_gpu_time(const struct tallies *tallies, const struct tally_set *set) {
    return set->dimension == DIMENSION_FRAME && tallies->groups->profile->timed.frames.count > 1;
}

void tallies_add_columns(const struct tallies *tallies, struct table *table) {
    each_set(set, tallies) {
        table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, kinds[set->dimension].time_title);
        if (set->dimension == DIMENSION_REGION) {
            table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Imbalance");
            table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Potential Gain");
        }
        table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, kinds[set->dimension].count_title);
        if (has_gpu_time(tallies, set))
            table_add_column(table, COLUMN_METRIC, UNIT_LATENCY, "GPU Time per Frame")
                ->short_title = "GPU Time";
    }
}

void tallies_fill(struct tallies *tallies, uint32_t group, struct value *cells) {
    each_set(set, tallies) {
        struct tally *tally = tally_of(set, group);
        bool is_region = set->dimension == DIMENSION_REGION;
        bool is_serial = is_region && tally->count == 0;
        size_t width = is_region ? 4 : 2;
        if (!tally->is_shown && (!is_serial || tally->time_ns > 0))
            cells[0] = value_integer(UNIT_NANOSECONDS, tally->time_ns);
        if (!tally->is_shown && !is_serial) {
            if (is_region) {
                cells[1] = value_integer(UNIT_NANOSECONDS, tally->imbalance_ns);
                cells[2] = value_integer(UNIT_NANOSECONDS, tally->gain_ns);
            }
            cells[width - 1] = value_integer(UNIT_NUMBER, tally->count);
        }
        if (!tally->is_shown && tally->timed_count > 0)
            cells[width] = value_integer(UNIT_LATENCY, tally->gpu_ns / tally->timed_count);
        tally->is_shown = true;
        cells += width + has_gpu_time(tallies, set);
    }
}
