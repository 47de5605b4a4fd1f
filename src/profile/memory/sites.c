/* How each instruction walks each object. Samples are a million accesses apart, so the steps come
 * from the loop's code, and the addresses say what the code cannot: whether they move at all,
 * whether they sweep slowly, and how much memory they cover. */
#include "base/memory.h"
#include "profile/load/load.h"
#include "profile/memory/working_set.h"
#include "profile/places.h"

enum { LEAST_MOVES = 8, LEAST_SWEEP_MOVES = 24 };

static const char *const pattern_names[PATTERN_COUNT] = {
    [PATTERN_UNKNOWN] = "",
    [PATTERN_ONE_PLACE] = "One Place",
    [PATTERN_SEQUENTIAL] = "Sequential",
    [PATTERN_STRIDED] = "Strided",
    [PATTERN_RANDOM] = "Random",
};

struct sighting {
    uint32_t site;
    const struct profile_access *access;
};

/* Of the addresses that each thread showed, one after the other. */
struct moves {
    size_t count, ups, downs;
    uint64_t divisor; /* of all distances */
};

static struct moves count_moves(const struct sighting *sightings, size_t count) {
    struct moves moves = {0};
    for (size_t i = 1; i < count; i++) {
        const struct record_access *from = &sightings[i - 1].access->record;
        const struct record_access *to = &sightings[i].access->record;
        if (from->thread != to->thread)
            continue;
        moves.count++;
        moves.ups += to->address > from->address;
        moves.downs += to->address < from->address;
        moves.divisor = common_divisor(moves.divisor, MAX(from->address, to->address) -
                                                          MIN(from->address, to->address));
    }
    return moves;
}

static bool is_nearly_all(size_t part, size_t whole) { return part * 100 >= whole * 85; }

/* The step that the collector read from a register, if the samples agree on it; else 0. */
static uint64_t seen_step(const struct sighting *sightings, size_t count) {
    uint64_t step = count > 0 ? sightings[count / 2].access->record.step : 0;
    size_t alike = 0;
    for (size_t i = 0; i < count; i++)
        alike += sightings[i].access->record.step == step;
    return is_nearly_all(alike, count) ? step : 0;
}

static size_t count_exact(const struct sighting *sightings, size_t count) {
    size_t exact = 0;
    for (size_t i = 0; i < count; i++)
        exact += !(sightings[i].access->record.flags & ACCESS_IS_ESTIMATE);
    return exact;
}

static void judge_pattern(struct profile_access_site *site, const struct record_touch *touch,
                          const struct sighting *sightings, size_t count) {
    enum touch_course course = touch ? touch->course : COURSE_UNKNOWN;
    struct moves moves = count_moves(sightings, count);
    size_t moved = moves.ups + moves.downs;
    bool has_scattered = course >= COURSE_SCRAMBLED && course <= COURSE_CHAINED;
    if (course == COURSE_SEQUENTIAL) {
        site->pattern = PATTERN_SEQUENTIAL;
    } else if (course == COURSE_STRIDED || course == COURSE_STEPPED) {
        uint64_t stride = course == COURSE_STEPPED ? seen_step(sightings, count) : touch->stride;
        bool is_dense = stride > 0 && count > 0 && stride <= sightings->access->record.width;
        site->pattern = is_dense ? PATTERN_SEQUENTIAL : PATTERN_STRIDED;
        site->stride = is_dense ? 0 : stride;
    } else if (moves.count >= LEAST_MOVES && is_nearly_all(moves.count - moved, moves.count)) {
        site->pattern = has_scattered && moved > 0 ? PATTERN_UNKNOWN : PATTERN_ONE_PLACE;
    } else if (moved >= LEAST_SWEEP_MOVES && is_nearly_all(MAX(moves.ups, moves.downs), moved)) {
        site->pattern = moves.divisor > CACHE_LINE_SIZE ? PATTERN_STRIDED : PATTERN_SEQUENTIAL;
        site->stride = moves.divisor > CACHE_LINE_SIZE ? moves.divisor : 0;
    } else if (has_scattered &&
               (moved >= LEAST_MOVES || count_exact(sightings, count) <= count / 2)) {
        site->pattern = PATTERN_RANDOM;
    }
    site->is_chained = course == COURSE_CHAINED;
}

static int compare_numbers(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* In the process that has the most samples, as each has memory of its own. Blocks that are seen
 * again and again are all that there are, and bound it. */
static uint64_t measure_working_set(const struct profile *profile,
                                    const struct profile_access_site *site,
                                    const struct sighting *sightings, size_t count) {
    AUTO(map) struct map counts = {0};
    uint32_t busiest = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t process = profile->threads.items[sightings[i].access->record.thread].process;
        map_put(&counts, process, map_get(&counts, process) + 1);
        busiest = map_get(&counts, process) > map_get(&counts, busiest) ? process : busiest;
    }
    const struct profile_memory_object *object = &profile->memory.objects.items[site->object];
    AUTO(vector) VECTOR(uint64_t) addresses = {0};
    AUTO(map) struct map blocks = {0};
    uint64_t bound = 0;
    for (size_t i = 0; i < count; i++) {
        const struct profile_access *access = sightings[i].access;
        if (profile->threads.items[access->record.thread].process != busiest)
            continue;
        vector_push(&addresses, access->record.address);
        uint64_t start = access->record.address - access->datum.offset;
        if (!map_get(&blocks, start))
            bound += object->kind == MEMORY_STATIC ? object->size : access->record.size;
        map_put(&blocks, start, true);
    }
    vector_sort(&addresses, compare_numbers);
    uint64_t estimate = working_set_estimate(addresses.items, addresses.count);
    return bound > 0 && blocks.count <= addresses.count / 4 ? MIN(estimate, bound) : estimate;
}

static int compare_sightings(const void *left, const void *right) {
    const struct sighting *a = left, *b = right;
    return COMPARE(a->site, b->site)
               ?: COMPARE(a->access->record.thread, b->access->record.thread)
                      ?: COMPARE(a->access->record.time_ns, b->access->record.time_ns);
}

/* The user's own line says more than that of an operator[] or a memcpy that it called. */
static uint32_t label_of(struct profile *profile, uint32_t stack) {
    struct code_place place = code_place_of_user(profile, stack);
    if (place.function)
        return code_place_name(profile, place);
    uint32_t scope = profile->locations.items[profile->stacks.items[stack].location].scope;
    return profile->functions.items[profile->scopes.items[scope].function].name;
}

struct site_finder {
    struct profile *profile;
    struct interner keys;
    struct map labels; /* by stack */
};

static uint32_t site_of(struct site_finder *finder, uint32_t stack,
                        const struct profile_access *access) {
    struct profile *profile = finder->profile;
    if (!map_get(&finder->labels, stack))
        map_put(&finder->labels, stack, label_of(profile, stack));
    struct profile_access_site site = {access->record.location, access->datum.object,
                                       map_get(&finder->labels, stack)};
    const struct profile_location *location = &profile->locations.items[site.location];
    const uint64_t key[] = {location->module, location->address, site.object, site.label};
    bool is_new;
    uint32_t id = interner_add(&finder->keys, bytes_of(key, sizeof key), &is_new);
    if (is_new) {
        struct code_place place = code_place_of_user(profile, stack);
        site.file = place.file;
        site.line = place.line;
        vector_push(&profile->memory.sites, site);
    }
    return id;
}

/* Faults and watched writes are no fair sample of what an instruction touches. */
static bool is_evidence(const struct profile_samples *samples, size_t sample,
                        const struct profile_access *access) {
    return sample_is_among(samples, sample,
                           ACTIVITIES_ON_CPU | ACTIVITY_BIT(ACTIVITY_PRECISE_ACCESS)) &&
           !(access->record.flags & (ACCESS_LACKS_ADDRESS | ACCESS_LACKS_INDEX));
}

/* An estimate may rest on memory that was read later, and then all samples since the last reading
 * have the same one. They are one sighting. */
static size_t drop_echoes(struct sighting *sightings, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const struct record_access *own = &sightings[i].access->record;
        const struct sighting *last = kept > 0 ? &sightings[kept - 1] : NULL;
        if (!last || !(own->flags & ACCESS_IS_ESTIMATE) || last->site != sightings[i].site ||
            last->access->record.address != own->address)
            sightings[kept++] = sightings[i];
    }
    return kept;
}

void loader_find_sites(struct loader *loader) {
    struct profile *profile = loader->profile;
    const struct profile_samples *samples = &profile->samples;
    struct site_finder finder = {profile};
    AUTO(vector) VECTOR(struct sighting) sightings = {0};
    for (size_t i = 0; profile->memory.accesses.count > 1 && i < samples->count; i++) {
        uint32_t id = sample_id(samples, i, DIMENSION_ACCESS);
        struct profile_access *access = &profile->memory.accesses.items[id];
        if (!id || access->site)
            continue;
        access->site = site_of(&finder, sample_id(samples, i, DIMENSION_STACK), access);
        if (is_evidence(samples, i, access))
            vector_push(&sightings, (struct sighting){access->site, access});
    }
    interner_deinit(&finder.keys);
    map_deinit(&finder.labels);
    vector_sort(&sightings, compare_sightings);
    sightings.count = drop_echoes(sightings.items, sightings.count);
    vector_push(&sightings, (struct sighting){0});
    const struct sighting *first = sightings.items;
    for (uint32_t id = 1; id < profile->memory.sites.count; id++) {
        struct profile_access_site *site = &profile->memory.sites.items[id];
        size_t count = 0;
        while (first[count].site == id)
            count++;
        judge_pattern(site, loader_find_touch(loader, site->location), first, count);
        site->pattern_name = interner_add_string(&profile->strings, pattern_names[site->pattern]);
        site->working_set = measure_working_set(profile, site, first, count);
        first += count;
    }
}
