#include "metric/occupancy/occupancy.h"

#include "base/memory.h"
#include "metric/occupancy/census.h"
#include "profile/moments.h"
#include "trace/property.h"

/* More threads than Linux can have; only a damaged result reaches it. */
enum { THREAD_LIMIT = 1 << 22 };

double occupancy_cores(const struct profile *profile) {
    uint64_t cpus = profile_property_number(profile, PROPERTY_ALLOWED_CPUS)
                        ?: profile_property_number(profile, PROPERTY_LOGICAL_CPUS);
    double quota = (double)profile_property_number(profile, PROPERTY_CPU_LIMIT) / 1000;
    cpus = MIN(cpus, RECORD_NO_CPU);
    return quota > 0 ? MIN(quota, (double)cpus) : (double)cpus;
}

/* Sums of fractions leave a trace of rounding, which must not make a whole number a mixture. */
static double tidy(double threads, double most) {
    threads = fabs(threads - round(threads)) < 1e-6 ? round(threads) : threads;
    return MAX(MIN(threads, most), 0);
}

static double gain(double wasted, double working) {
    return wasted > 0 ? wasted / (wasted + working) : 0;
}

struct judge {
    double cores, cpus;
    double team; /* the threads that were alive when the last one started */
    double alive;
};

/* Returns the share of an idle core that each thread that is blocked on a lock has. */
static double describe(struct judge *judge, const struct slot_counts *counts, struct phase *phase) {
    double of[COUNT_KINDS];
    for (enum count count = 0; count < COUNT_KINDS; count++)
        of[count] = tidy(counts->of[count], THREAD_LIMIT);
    judge->team = of[COUNT_ALIVE] > judge->alive ? of[COUNT_ALIVE] : judge->team;
    judge->alive = of[COUNT_ALIVE];
    phase->is_paused = of[COUNT_PAUSED] > 0.5;
    if (phase->is_paused)
        return 0;

    double cores = judge->cores, running = MIN(of[COUNT_RUNNING], judge->cpus);
    double queued = of[COUNT_PREEMPTED] + of[COUNT_UNEXPLAINED];
    double lock_spinning = MIN(of[COUNT_LOCK_SPINNING], running);
    double other_spinning = MIN(of[COUNT_OTHER_SPINNING], running - lock_spinning);
    double overhead = MIN(of[COUNT_OVERHEAD], running - lock_spinning - other_spinning);
    double effective = running - lock_spinning - other_spinning - overhead;
    double working = effective + MAX(queued - of[COUNT_HELD_UP], 0) + of[COUNT_CALLED];
    phase->effective = (float)effective;
    phase->runnable = (float)(running + of[COUNT_PREEMPTED] + of[COUNT_WAKING]);
    phase->working = (float)working;

    double spare = MAX(cores - working - overhead - lock_spinning, 0);
    double contended = MIN(of[COUNT_CONTENDING], spare);
    double finished = MIN(of[COUNT_JOINING], 1) * (judge->team - judge->alive);
    double uneven = MIN(working, 1) * MIN(of[COUNT_AT_BARRIER] + finished, spare - contended);
    double unexplained = MAX(1 - of[COUNT_CONTENDING] - lock_spinning - uneven, 0);
    double active = working + overhead;
    phase->gains[LIMIT_CONTENTION] = (float)gain(contended + lock_spinning, MIN(working, cores));
    phase->gains[LIMIT_IMBALANCE] = (float)gain(uneven, working);
    phase->gains[LIMIT_SERIAL] =
        (float)(MIN(MAX(1 - fabs(active - 1), 0), unexplained) * MAX(1 - 1 / cores, 0));
    phase->gains[LIMIT_STALL] = (float)MIN(MAX(1 - active, 0), unexplained);
    phase->gains[LIMIT_OVERHEAD] = (float)(overhead / MAX(running, 1));
    phase->gains[LIMIT_CROWDING] = (float)gain(MIN(queued, cores - running), running);
    return contended > 0 ? contended / of[COUNT_CONTENDING] : 0;
}

static struct occupancy *occupancy_new(const struct profile *profile) {
    size_t object_count = profile->sync_objects.count;
    AUTO(free) uint8_t *roles = NEW_ARRAY(uint8_t, object_count);
    for (size_t i = 0; i < object_count; i++)
        roles[i] = wait_role_of(profile, i);
    AUTO(census) struct census census;
    census_init(&census, profile, roles);
    uint64_t cpus = profile_property_number(profile, PROPERTY_LOGICAL_CPUS);
    struct judge judge = {occupancy_cores(profile), cpus > 0 ? (double)cpus : THREAD_LIMIT};
    size_t count = judge.cores > 0 ? census.edges_ns.count - 1 : 0;

    struct occupancy *occupancy =
        memory_alloc(1, sizeof *occupancy + (count + 1) * sizeof(struct phase) + object_count);
    *occupancy = (struct occupancy){judge.cores, census.is_estimate, .count = count};
    occupancy->roles = memcpy(&occupancy->phases[count + 1], roles, object_count);
    occupancy->phases[0].begin_ns = census.edges_ns.items[0];
    for (size_t i = 0; i < count; i++) {
        struct phase *phase = &occupancy->phases[i], *next = phase + 1;
        next->begin_ns = census.edges_ns.items[i + 1];
        double length_ns = (double)(next->begin_ns - phase->begin_ns);
        double idle_share = describe(&judge, &census.counts[i], phase);
        next->idle_core_ns = phase->idle_core_ns + idle_share * length_ns;
        struct mixture busy = mixture_of(phase->effective);
        memcpy(next->band_ns, phase->band_ns, sizeof next->band_ns);
        next->band_ns[band_of(busy.threads, judge.cores)] += (1 - busy.share_of_next) * length_ns;
        next->band_ns[band_of(busy.threads + 1, judge.cores)] += busy.share_of_next * length_ns;
    }
    return occupancy;
}

const struct occupancy *occupancy_of(const struct profile *profile) {
    if (!profile->derived->occupancy)
        profile->derived->occupancy = occupancy_new(profile);
    return profile->derived->occupancy;
}

/* Where phases are many they are all of one length, so the search starts next to its answer. */
const struct phase *occupancy_before(const struct occupancy *occupancy, uint64_t time_ns) {
    const struct phase *phases = occupancy->phases;
    double share = (double)(time_ns - MIN(time_ns, phases[0].begin_ns)) /
                   (double)(phases[occupancy->count].begin_ns - phases[0].begin_ns);
    size_t count = moments_before(phases, sizeof *phases, occupancy->count,
                                  amount_scale(occupancy->count, share), time_ns);
    return &phases[MAX(count, 1) - 1];
}

/* The running totals at a moment. */
static struct phase totals_at(const struct occupancy *occupancy, uint64_t time_ns) {
    const struct phase *phase = occupancy_before(occupancy, time_ns), *next = phase + 1;
    double share = (double)(MAX(time_ns, phase->begin_ns) - phase->begin_ns) /
                   (double)(next->begin_ns - phase->begin_ns);
    struct phase totals = *phase;
    totals.idle_core_ns += share * (next->idle_core_ns - phase->idle_core_ns);
    for (enum band band = 0; band < BAND_COUNT; band++)
        totals.band_ns[band] += share * (next->band_ns[band] - phase->band_ns[band]);
    return totals;
}

uint64_t occupancy_part(const struct profile *profile, size_t sample, uint64_t amount,
                        enum band band) {
    const struct occupancy *occupancy = occupancy_of(profile);
    const struct profile_samples *samples = &profile->samples;
    if (amount == 0 || occupancy->count == 0)
        return 0;
    if (!sample_is_wait(samples, sample)) { /* it stands for its own moment, at which it ran */
        float effective = occupancy_before(occupancy, sample_time_ns(samples, sample))->effective;
        return band_of(MAX(lroundf(effective), 1), occupancy->cores) == band ? amount : 0;
    }
    struct time_range span = sample_known_span(samples, sample);
    double extent_ns = (double)(span.end_ns - span.begin_ns);
    struct phase from = totals_at(occupancy, span.begin_ns), to = totals_at(occupancy, span.end_ns);
    double lower_ns = 0;
    for (enum band lower = 0; lower < band; lower++)
        lower_ns += to.band_ns[lower] - from.band_ns[lower];
    double upto_ns = lower_ns + (to.band_ns[band] - from.band_ns[band]);
    return amount_scale(amount, upto_ns / extent_ns) - amount_scale(amount, lower_ns / extent_ns);
}

uint64_t occupancy_idle_core_ns(const struct profile *profile, size_t sample) {
    const struct occupancy *occupancy = occupancy_of(profile);
    const struct profile_samples *samples = &profile->samples;
    enum activity activity = sample_id(samples, sample, DIMENSION_ACTIVITY);
    bool is_lock =
        occupancy->roles[sample_id(samples, sample, DIMENSION_SYNC_OBJECT)] == WAIT_FOR_HOLDER;
    if (!sample_is_wait(samples, sample))
        return is_lock || activity == ACTIVITY_SPIN_LOCK ? sample_weight_ns(samples, sample) : 0;
    if (!is_lock || activity != ACTIVITY_BLOCKED || occupancy->count == 0)
        return 0;
    struct time_range span = sample_known_span(samples, sample);
    double extent_ns = (double)(span.end_ns - span.begin_ns);
    double idle_ns = totals_at(occupancy, span.end_ns).idle_core_ns -
                     totals_at(occupancy, span.begin_ns).idle_core_ns;
    return amount_scale(sample_off_cpu_ns(samples, sample), idle_ns / extent_ns);
}
