#include "query/stack/chains.h"

#include "base/memory.h"

struct ranker {
    const struct profile *profile;
    const struct paths *paths;
    struct map lines, sites; /* a file and a line, and a function and that, to a number */
    struct map links;        /* a caller's link and a site, to a link */
    uint32_t *site_of_frame, *link_of_path;
    id_vector pending;
};

static void ranker_deinit(struct ranker *ranker) {
    map_deinit(&ranker->lines);
    map_deinit(&ranker->sites);
    map_deinit(&ranker->links);
    free(ranker->site_of_frame);
    free(ranker->link_of_path);
    vector_deinit(&ranker->pending);
}
DEFINE_AUTO_DEINIT(ranker)

/* Numbers pairs from 1, in order of arrival. */
static uint32_t number_pair(struct map *numbers, uint32_t high, uint32_t low) {
    uint32_t number = map_get(numbers, map_pair(high, low));
    if (!number)
        map_put(numbers, map_pair(high, low), number = numbers->count + 1);
    return number;
}

static uint32_t site_of(struct ranker *ranker, uint32_t id) {
    const struct frame *frame = &ranker->paths->frames.items[id];
    if (!ranker->site_of_frame[id])
        ranker->site_of_frame[id] = number_pair(
            &ranker->sites, frame->function, number_pair(&ranker->lines, frame->file, frame->line));
    return ranker->site_of_frame[id];
}

/* The same number for all paths through the same lines. */
static uint32_t link_of(struct ranker *ranker, uint32_t path) {
    const struct path *paths = ranker->paths->paths.items;
    for (; path && !ranker->link_of_path[path]; path = paths[path].parent)
        vector_push(&ranker->pending, path);
    uint32_t link = ranker->link_of_path[path];
    while (ranker->pending.count > 0) {
        path = ranker->pending.items[--ranker->pending.count];
        link = number_pair(&ranker->links, link, site_of(ranker, paths[path].frame));
        ranker->link_of_path[path] = link;
    }
    return link;
}

/* The innermost frame is a call too if it waits or operates, or the mode hides what it called. */
static bool ends_in_call(const struct ranker *ranker, uint32_t stack, enum chain_role role) {
    const struct profile *profile = ranker->profile;
    const struct profile_stack *entry = &profile->stacks.items[stack];
    uint32_t location =
        ranker->paths->frames.items[paths_innermost_frame(ranker->paths, stack)].location;
    return profile->modules.items[profile->locations.items[location].module].role == ROLE_USER &&
           (role != CHAIN_OWN || entry->is_blocked || entry->operates ||
            location != entry->location);
}

/* The samples on one line of a chain's innermost function. */
struct ending {
    uint32_t chain, path;
    uint64_t amount;
};

static int compare_chains(const void *left, const void *right) {
    const struct chain *a = left, *b = right;
    return COMPARE(b->amount, a->amount) ?: COMPARE(a->path, b->path);
}

/* `amounts` are by stack. */
static void rank_stacks(const struct profile *profile, const struct paths *paths,
                        const uint64_t *amounts, enum chain_role role, chain_vector *out) {
    AUTO(ranker) struct ranker ranker = {profile, paths,
                                         .site_of_frame = NEW_ARRAY(uint32_t, paths->frames.count),
                                         .link_of_path = NEW_ARRAY(uint32_t, paths->paths.count)};
    AUTO(map) struct map chains = {0};
    AUTO(vector) VECTOR(struct ending) endings = {0}; /* by link */
    for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
        if (amounts[stack] == 0)
            continue;
        uint32_t path = paths->of_stack[stack], link = link_of(&ranker, path);
        if (link >= endings.count)
            vector_resize(&endings, (size_t)link + 1);
        struct ending *ending = &endings.items[link];
        ending->amount += amounts[stack];
        if (ending->chain)
            continue;
        struct path last = paths->paths.items[path];
        ending->path = path;
        ending->chain = !path || ends_in_call(&ranker, stack, role)
                            ? number_pair(&chains, link, UINT32_MAX)
                            : number_pair(&chains, link_of(&ranker, last.parent),
                                          paths->frames.items[last.frame].function);
    }

    vector_resize(out, chains.count);
    AUTO(free) uint64_t *heaviest = NEW_ARRAY(uint64_t, chains.count + 1);
    vector_each (ending, &endings) {
        if (!ending->chain)
            continue;
        out->items[ending->chain - 1].amount += ending->amount;
        if (ending->amount > heaviest[ending->chain]) {
            heaviest[ending->chain] = ending->amount;
            out->items[ending->chain - 1].path = ending->path;
        }
    }
    vector_sort(out, compare_chains);
}

static bool is_named(const struct profile *profile, const struct paths *paths, uint32_t path,
                     uint32_t name) {
    uint32_t function = paths->frames.items[paths->paths.items[path].frame].function;
    return path && profile->functions.items[function].full_name == name;
}

/* By path, whether it takes the route. The caller frees the array. */
static bool *find_takers(const struct profile *profile, const struct paths *paths,
                         const struct route *route) {
    const uint32_t *names = route->names.items;
    size_t count = route->names.count;
    bool *takes = NEW_ARRAY(bool, paths->paths.count);
    AUTO(free) uint32_t *steps = NEW_ARRAY(uint32_t, paths->paths.count); /* beyond all if astray */
    for (uint32_t path = 1; path < paths->paths.count; path++) {
        if (route->is_from_root) {
            uint32_t before = steps[paths->paths.items[path].parent];
            steps[path] = before >= count                                 ? before
                          : is_named(profile, paths, path, names[before]) ? before + 1
                                                                          : UINT32_MAX;
        } else {
            uint32_t at = path;
            for (size_t i = 0; i < route->skipped_count; i++)
                at = paths->paths.items[at].parent;
            for (; steps[path] < count && is_named(profile, paths, at, names[steps[path]]);
                 steps[path]++)
                at = paths->paths.items[at].parent;
        }
        takes[path] = steps[path] == count;
    }
    return takes;
}

static uint32_t maker_of(const struct profile *profile, size_t sample) {
    const uint32_t *ids = sample_ids(&profile->samples, sample);
    const struct profile_memory *memory = &profile->memory;
    uint32_t access = ids[DIMENSION_ACCESS];
    return access ? memory->accesses.items[access].made_at
                  : profile->sync_objects.items[ids[DIMENSION_SYNC_OBJECT]].stack;
}

static id_vector find_samples(const struct profile *profile, const struct paths *paths,
                              const struct query *query, const struct route *route) {
    AUTO(free) bool *kept_stacks = filter_judge_stacks(profile, query);
    AUTO(free) bool *takes = route->names.count > 0 ? find_takers(profile, paths, route) : NULL;
    for (size_t stack = 0; takes && stack < profile->stacks.count; stack++)
        kept_stacks[stack] &= takes[paths->of_stack[stack]];
    if (filter_is_of_code(&query->filter))
        return profile_samples_with(&profile->samples, DIMENSION_STACK, kept_stacks);
    AUTO(free) bool *passes = filter_judge_samples(profile, query, kept_stacks);
    return filter_list(&profile->samples, passes);
}

void chains_rank(const struct profile *profile, const struct paths *paths,
                 const struct query *query, const struct route *route,
                 chain_vector out[CHAIN_ROLE_COUNT]) {
    const struct profile_samples *samples = &profile->samples;
    const struct metric *metric = query->metrics;
    unsigned activities = metric->unit == UNIT_NONE ? 0 : metric_activities(*metric);
    bool has_objects = !(activities & ~ACTIVITIES_WAITING) || metric->id == METRIC_IDLE_CORE_TIME ||
                       (metric_leads(*metric) && profile->memory.accesses.count > 1);
    size_t stack_count = profile->stacks.count;
    AUTO(vector) id_vector found = find_samples(profile, paths, query, route);
    AUTO(free) uint64_t *amounts = NEW_ARRAY(uint64_t, CHAIN_ROLE_COUNT * stack_count);
    vector_each (sample, &found) {
        size_t i = *sample;
        if (!sample_is_among(samples, i, activities))
            continue;
        uint32_t stack = sample_id(samples, i, DIMENSION_STACK);
        uint64_t amount = metric_amount(profile, metric, i);
        amounts[stack] += amount;
        if (!has_objects)
            continue;
        amounts[CHAIN_BLOCKER * stack_count + sample_id(samples, i, DIMENSION_BLOCKER)] += amount;
        amounts[CHAIN_MAKER * stack_count + maker_of(profile, i)] += amount;
    }
    for (enum chain_role role = 0; role < (has_objects ? CHAIN_ROLE_COUNT : 1); role++) {
        rank_stacks(profile, paths, amounts + role * stack_count, role, &out[role]);
        if (out[role].count == 1 && !out[role].items->path)
            out[role].count = 0;
    }
}
