/* Tells the accesses that wait for memory from those that hit a near cache. Both collect samples,
 * so it takes more: how much data a line of code ranges over, and in which order. */
#include "analysis/memory/costs.h"
#include "analysis/snapshot/survey.h"
#include "base/memory.h"

/* Prefetching hides the wait of a sweep, until nearly all of its loop's time is at accesses. */
static const double hidden_share = 0.5, exposed_share = 0.9;
enum { LEAST_SAMPLES = 16 };

struct site_time {
    double time_ns;
    uint64_t sample_count, mapping_bytes;
    uint64_t lowest, highest; /* of its addresses in its loop's `process`; 0 if it has none */
};

struct loop_time {
    double time_ns, accesses_ns;
    uint32_t process; /* the first that was seen in it, as each has addresses of its own */
    uint64_t swept_bytes;
};

/* What the instructions of a line do to one object. Unrolling makes several of one. */
struct line_time {
    uint64_t working_set, sample_count;
    double far_ns;
};

struct gauger {
    const struct profile *profile;
    struct caches caches;
    struct site_time *sites;
    struct loop_time *loops;
};

static uint32_t loop_at(const struct profile *profile, uint32_t location) {
    return profile->locations.items[location].loop;
}

static void add_samples(struct gauger *gauger, const bool *counts, struct survey_work *work) {
    const struct profile *profile = gauger->profile;
    const struct profile_samples *samples = &profile->samples;
    for (size_t i = 0; i < samples->count; i++) {
        uint32_t stack = sample_id(samples, i, DIMENSION_STACK),
                 id = sample_id(samples, i, DIMENSION_ACCESS);
        if (sample_id(samples, i, DIMENSION_ACTIVITY) != ACTIVITY_EFFECTIVE || !counts[stack])
            continue;
        double time_ns = (double)sample_weight_ns(samples, i);
        struct loop_time *loop =
            &gauger->loops[loop_at(profile, profile->stacks.items[stack].location)];
        loop->time_ns += time_ns;
        if (!id)
            continue;
        const struct profile_access *access = &profile->memory.accesses.items[id];
        loop->accesses_ns += time_ns;
        if (access->shared &&
            !profile->memory.sharing.found.items[access->shared].is_rarely_written) {
            work->shared_ns += time_ns;
            continue;
        }
        struct site_time *site = &gauger->sites[access->site];
        site->time_ns += time_ns;
        site->sample_count++;
        site->mapping_bytes = MAX(site->mapping_bytes, access->record.size);
        uint32_t process = profile->threads.items[sample_id(samples, i, DIMENSION_THREAD)].process;
        loop->process = loop->process ?: process;
        if (loop->process == process && !(access->record.flags & ACCESS_LACKS_LINE)) {
            site->lowest = MIN(site->lowest ?: UINT64_MAX, access->record.address);
            site->highest = MAX(site->highest, access->record.address);
        }
    }
}

static bool is_sweep(const struct profile_access_site *site) {
    return site->pattern == PATTERN_SEQUENTIAL && !site->is_chained;
}

struct sweep {
    uint32_t loop;
    uint64_t lowest, highest, bytes;
};

static int compare_sweeps(const void *left, const void *right) {
    const struct sweep *a = left, *b = right;
    return COMPARE(a->loop, b->loop) ?: COMPARE(a->lowest, b->lowest);
}

/* The arrays of one loop push each other out of the cache. Sweeps that overlap are of one array. */
static void add_up_sweeps(struct gauger *gauger) {
    const struct profile *profile = gauger->profile;
    AUTO(vector) VECTOR(struct sweep) sweeps = {0};
    for (uint32_t id = 1; id < profile->memory.sites.count; id++) {
        const struct profile_access_site *site = &profile->memory.sites.items[id];
        struct sweep sweep = {loop_at(profile, site->location), gauger->sites[id].lowest,
                              gauger->sites[id].highest, site->working_set};
        if (is_sweep(site) && sweep.loop && sweep.highest)
            vector_push(&sweeps, sweep);
    }
    vector_sort(&sweeps, compare_sweeps);
    struct sweep array = {0};
    vector_each (sweep, &sweeps) {
        if (sweep->loop != array.loop || sweep->lowest > array.highest)
            array = (struct sweep){sweep->loop};
        gauger->loops[sweep->loop].swept_bytes += MAX(sweep->bytes, array.bytes) - array.bytes;
        array.bytes = MAX(array.bytes, sweep->bytes);
        array.highest = MAX(array.highest, sweep->highest);
    }
}

/* From 0 to 1: how far the time of the site's loop stands on its accesses. */
static double exposure(const struct gauger *gauger, const struct profile_access_site *site) {
    uint32_t loop = loop_at(gauger->profile, site->location);
    double share = loop ? gauger->loops[loop].accesses_ns / MAX(gauger->loops[loop].time_ns, 1) : 1;
    return MAX(MIN((share - hidden_share) / (exposed_share - hidden_share), 1), 0);
}

/* The share of a site's time that it waited for more than the nearer caches. */
static double far_share(const struct gauger *gauger, uint32_t id, const struct line_time *line) {
    const struct profile_access_site *site = &gauger->profile->memory.sites.items[id];
    const struct caches *caches = &gauger->caches;
    uint64_t near = caches->sizes[caches->count > 1], last = caches->sizes[caches->count - 1];
    if (site->pattern == PATTERN_ONE_PLACE)
        return 0;
    uint64_t swept = gauger->loops[loop_at(gauger->profile, site->location)].swept_bytes;
    if (is_sweep(site))
        return MAX(line->working_set, swept) > last ? exposure(gauger, site) : 0;
    if (line->working_set > 0)
        return line->working_set > near;
    /* Enough samples give no working set if their indexes were gone, as those of a gather are. */
    bool may_be_far = line->sample_count >= LEAST_SAMPLES && gauger->sites[id].mapping_bytes > last;
    return may_be_far && loop_at(gauger->profile, site->location) ? exposure(gauger, site) : 0;
}

static void judge_sites(const struct gauger *gauger, struct survey_work *work) {
    const struct profile *profile = gauger->profile;
    size_t count = profile->memory.sites.count;
    AUTO(free) struct line_time *lines = NEW_ARRAY(struct line_time, count);
    AUTO(free) uint32_t *line_of = NEW_ARRAY(uint32_t, count);
    AUTO(interner) struct interner keys = {0};
    for (uint32_t id = 1; id < count; id++) {
        const struct profile_access_site *site = &profile->memory.sites.items[id];
        const uint32_t key[] = {site->label, site->object, loop_at(profile, site->location)};
        bool is_new;
        line_of[id] = interner_add(&keys, bytes_of(key, sizeof key), &is_new);
        struct line_time *line = &lines[line_of[id]];
        line->working_set = MAX(line->working_set, site->working_set);
        line->sample_count += gauger->sites[id].sample_count;
    }
    double most_ns = 0;
    for (uint32_t id = 1; id < count; id++) {
        struct line_time *line = &lines[line_of[id]];
        double far_ns = gauger->sites[id].time_ns * far_share(gauger, id, line);
        work->far_ns += far_ns;
        line->far_ns += far_ns;
        if (far_ns == 0 && line->working_set == 0 &&
            profile->memory.sites.items[id].pattern != PATTERN_ONE_PLACE)
            work->unjudged_ns += gauger->sites[id].time_ns;
        if (line->far_ns > most_ns) {
            most_ns = line->far_ns;
            work->far_site = profile_string(profile, profile->memory.sites.items[id].label);
            work->far_bytes =
                MAX(line->working_set,
                    gauger->loops[loop_at(profile, profile->memory.sites.items[id].location)]
                        .swept_bytes);
        }
    }
}

void survey_accesses(const struct profile *profile, const bool *counts, struct survey_work *work) {
    AUTO(free) struct site_time *sites = NEW_ARRAY(struct site_time, profile->memory.sites.count);
    AUTO(free) struct loop_time *loops = NEW_ARRAY(struct loop_time, profile->loops.count);
    struct gauger gauger = {profile, caches_of(profile), sites, loops};
    add_samples(&gauger, counts, work);
    add_up_sweeps(&gauger);
    if (gauger.caches.count > 0)
        judge_sites(&gauger, work);
}
