#include "analysis/summary/section.h"

#include "base/memory.h"
#include "trace/property.h"

#include <inttypes.h>

/* Each core has a bit for each slot of the run. A sample claims the slots whose middle it covers,
 * so in a long run the slots are a fair sample of moments. */
enum { SLOT_COUNT = 1 << 15, WORD_BITS = 64 };

static uint64_t slot_at(const struct profile *profile, uint64_t time_ns) {
    return (uint64_t)(MIN((double)time_ns / profile->elapsed_ns, 1) * SLOT_COUNT + 0.5);
}

/* Sets the bits from `begin` up to `end`, and returns how many were clear. */
static uint64_t claim(uint64_t **words, uint64_t begin, uint64_t end) {
    if (!*words)
        *words = NEW_ARRAY(uint64_t, SLOT_COUNT / WORD_BITS);
    uint64_t claimed = 0;
    for (uint64_t slot = begin; slot < end; slot++) {
        uint64_t bit = UINT64_C(1) << slot % WORD_BITS;
        claimed += !((*words)[slot / WORD_BITS] & bit);
        (*words)[slot / WORD_BITS] |= bit;
    }
    return claimed;
}

double utilization_core_ratio(const struct profile *profile) {
    const struct profile_samples *samples = &profile->samples;
    size_t count = profile->cpus.count;
    AUTO(free) uint64_t **cpus = NEW_ARRAY(uint64_t *, count);
    AUTO(free) uint64_t **cores = NEW_ARRAY(uint64_t *, count);
    uint64_t cpu_slots = 0, core_slots = 0;
    for (size_t i = 0; i < samples->count && profile->elapsed_ns > 0; i++) {
        uint32_t cpu = sample_id(samples, i, DIMENSION_CPU), core = profile->cpus.items[cpu].core;
        if (!sample_id(samples, i, DIMENSION_EVENT) || core >= count)
            continue;
        uint64_t end_ns = sample_time_ns(samples, i);
        uint64_t begin = slot_at(profile, end_ns - MIN(sample_weight_ns(samples, i), end_ns));
        cpu_slots += claim(&cpus[cpu], begin, slot_at(profile, end_ns));
        core_slots += claim(&cores[core], begin, slot_at(profile, end_ns));
    }
    for (size_t i = 0; i < count; i++) {
        free(cpus[i]);
        free(cores[i]);
    }
    return cpu_slots > 0 ? (double)core_slots / cpu_slots : 1;
}

static void add_busy_cores(struct summary *summary, unsigned level, const char *name, double busy,
                           uint64_t count) {
    summary_add_metric(summary, level, name, value_percent(busy, count))->remark =
        arena_format(&summary->arena, "(%.3f out of %" PRIu64 ")", busy, count);
}

/* Ranks poll for as long as they wait, and so would always seem to fill their cores. */
static uint64_t busy_wait_ns(const struct trust *trust) {
    uint64_t time_ns = 0;
    for (size_t i = 0; i < trust->fold.slices.count; i++)
        if (fold_ids(&trust->fold, i)[DIMENSION_ACTIVITY] == ACTIVITY_SPIN_MPI)
            time_ns += sums_of(&trust->fold.sums, i)[TRUST_TIME];
    return MIN(time_ns, trust->cpu_time_ns);
}

struct error *section_utilization(struct findings *findings, struct summary *summary) {
    const struct trust *trust = &findings->trust;
    const struct filter *filter = &findings->query->filter;
    uint64_t elapsed_ns =
        filter_elapsed_ns(filter, trust->profile) - filter_paused_ns(filter, trust->profile);
    const struct profile *profile = trust->profile;
    uint64_t cpus = profile_property_number(profile, PROPERTY_LOGICAL_CPUS);
    uint64_t cores = profile_property_number(profile, PROPERTY_PHYSICAL_CORES);
    if (elapsed_ns == 0 || cpus == 0 || cores == 0 || trust->metric.id != METRIC_CPU_TIME)
        return NULL;
    double busy_cpus = MIN((double)(trust->cpu_time_ns - busy_wait_ns(trust)) / elapsed_ns, cpus);
    double busy_cores = busy_cpus * (cores < cpus ? utilization_core_ratio(profile) : 1);
    add_busy_cores(summary, 0, "Effective Physical Core Utilization", MIN(busy_cores, cores),
                   cores);
    add_busy_cores(summary, 1, "Effective Logical Core Utilization", busy_cpus, cpus);
    return NULL;
}
