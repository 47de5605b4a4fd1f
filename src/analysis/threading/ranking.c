#include "analysis/threading/ranking.h"

#include "base/memory.h"
#include "metric/occupancy/occupancy.h"
#include "query/fold.h"
#include "query/stack/paths.h"

/* A function with less of an object's time does not speak for it. */
enum { LEAST_PERCENT = 20 };

enum { IDLE, WAIT, CPU, COUNT, CRITICAL };

struct ranker {
    struct ranking *ranking;
    const struct profile *profile;
    struct paths paths;
    struct map entries;           /* by label and role, counting from 1 */
    struct map blockers, waiters; /* time, by entry and name */
};

static struct ranked_object *entry_of(struct ranker *ranker, uint32_t id, enum wait_role role) {
    const struct profile_sync_object *object = &ranker->profile->sync_objects.items[id];
    uint64_t key = map_pair(object->label, role);
    if (!map_get(&ranker->entries, key)) {
        vector_push(&ranker->ranking->objects, (struct ranked_object){object->label, id, role});
        map_put(&ranker->entries, key, ranker->ranking->objects.count);
    }
    return &ranker->ranking->objects.items[map_get(&ranker->entries, key) - 1];
}

static void vote(struct ranker *ranker, struct map *votes, const struct ranked_object *entry,
                 uint32_t stack, uint64_t time_ns) {
    const struct profile *profile = ranker->profile;
    if (!stack || time_ns == 0)
        return;
    uint32_t function = paths_blamed_frame(&ranker->paths, profile, stack)->function;
    if (profile->modules.items[profile->functions.items[function].module].role == ROLE_MARKER)
        return;
    uint64_t key =
        map_pair(entry - ranker->ranking->objects.items, profile->functions.items[function].name);
    map_put(votes, key, map_get(votes, key) + time_ns);
}

/* The winning name for each entry. The caller frees the array. */
static uint32_t *elect(const struct ranking *ranking, const struct map *votes) {
    uint32_t *names = NEW_ARRAY(uint32_t, ranking->objects.count);
    map_each (entry, votes) {
        uint32_t index = entry->key >> 32, name = (uint32_t)entry->key;
        const struct ranked_object *object = &ranking->objects.items[index];
        uint64_t best_ns = map_get(votes, map_pair(index, names[index]));
        if (entry->value >= (object->wait_ns + object->spin_ns) / 100 * LEAST_PERCENT &&
            (COMPARE(entry->value, best_ns) ?: COMPARE(names[index], name)) > 0)
            names[index] = name;
    }
    return names;
}

static void add_slice(struct ranker *ranker, const uint32_t *ids, const uint64_t *sums) {
    uint32_t object = ids[DIMENSION_SYNC_OBJECT];
    bool is_spin_lock = ids[DIMENSION_ACTIVITY] == ACTIVITY_SPIN_LOCK;
    if (!object && !is_spin_lock && ids[DIMENSION_ACTIVITY] != ACTIVITY_BLOCKED)
        return;
    struct ranked_object *entry =
        entry_of(ranker, object,
                 is_spin_lock ? WAIT_FOR_HOLDER : occupancy_of(ranker->profile)->roles[object]);
    entry->idle_core_ns += sums[IDLE];
    entry->wait_ns += sums[WAIT];
    entry->spin_ns += sums[CPU];
    entry->wait_count += sums[COUNT];
    entry->critical_ns += ids[DIMENSION_ACTIVITY] == ACTIVITY_BLOCKED ? sums[CRITICAL] : 0;
    vote(ranker, &ranker->blockers, entry, ids[DIMENSION_BLOCKER], sums[WAIT] + sums[CPU]);
    vote(ranker, &ranker->waiters, entry, ids[DIMENSION_STACK], sums[WAIT] + sums[CPU]);
}

static int compare_objects(const void *left, const void *right) {
    const struct ranked_object *a = left, *b = right;
    return COMPARE(b->role == WAIT_FOR_HOLDER, a->role == WAIT_FOR_HOLDER)
               ?: COMPARE(b->idle_core_ns, a->idle_core_ns)
               ?: COMPARE(b->critical_ns, a->critical_ns)
               ?: COMPARE(b->wait_ns + b->spin_ns, a->wait_ns + a->spin_ns)
               ?: COMPARE(a->label, b->label);
}

void ranking_init(struct ranking *ranking, const struct profile *profile,
                  const struct query *query) {
    *ranking = (struct ranking){0};
    const struct query amounts = {
        .metrics = {[IDLE] = metric_of(profile, METRIC_IDLE_CORE_TIME),
                    [WAIT] = metric_of(profile, METRIC_WAIT_TIME),
                    [CPU] = metric_of(profile, METRIC_CPU_TIME),
                    [COUNT] = metric_of(profile, METRIC_WAIT_COUNT),
                    [CRITICAL] = metric_of(profile, METRIC_CRITICAL_TIME)},
        .metric_count = CRITICAL + 1,
        .call_stack_mode = query->call_stack_mode,
        .shows_inlines = query->shows_inlines};
    AUTO(fold) struct fold fold;
    fold_init_among(&fold, profile, &amounts,
                    DIMENSION_BIT(DIMENSION_ACTIVITY) | DIMENSION_BIT(DIMENSION_SYNC_OBJECT) |
                        DIMENSION_BIT(DIMENSION_BLOCKER),
                    ACTIVITIES_OF_TIME & ~ACTIVITY_BIT(ACTIVITY_EFFECTIVE));
    struct ranker ranker = {ranking, profile};
    paths_init(&ranker.paths, profile, &amounts);
    for (size_t i = 0; i < fold.slices.count; i++)
        add_slice(&ranker, fold_ids(&fold, i), sums_of(&fold.sums, i));

    AUTO(free) uint32_t *blockers = elect(ranking, &ranker.blockers);
    AUTO(free) uint32_t *waiters = elect(ranking, &ranker.waiters);
    for (size_t i = 0; i < ranking->objects.count; i++) {
        ranking->objects.items[i].blocker = blockers[i];
        ranking->objects.items[i].waiter = waiters[i];
    }
    vector_sort(&ranking->objects, compare_objects);
    paths_deinit(&ranker.paths);
    map_deinit(&ranker.entries);
    map_deinit(&ranker.blockers);
    map_deinit(&ranker.waiters);
}

void ranking_deinit(struct ranking *ranking) { vector_deinit(&ranking->objects); }
