#include "metric/hardware.h"

#include "trace/property.h"

struct average_latency average_latency_among(const struct metric *metrics, size_t count) {
    struct average_latency average = {false, count, count};
    for (size_t i = 0; i < count; i++) {
        average.latency = metrics[i].id == METRIC_LATENCY && metrics[i].unit ? i : average.latency;
        average.loads = metrics[i].id == METRIC_LOADS ? i : average.loads;
    }
    average.is_shown = average.latency < count && average.loads < count;
    return average;
}

static const struct record_access *access_of(const struct profile *profile, size_t sample) {
    return &profile->memory.accesses.items[sample_id(&profile->samples, sample, DIMENSION_ACCESS)]
                .record;
}

uint64_t hardware_loads(const struct profile *profile, size_t sample) {
    return access_of(profile, sample)->flags & ACCESS_READS
               ? sample_event_count(&profile->samples, sample)
               : 0;
}

uint64_t hardware_stores(const struct profile *profile, size_t sample) {
    return access_of(profile, sample)->flags & ACCESS_WRITES
               ? sample_event_count(&profile->samples, sample)
               : 0;
}

uint64_t hardware_llc_misses(const struct profile *profile, size_t sample) {
    enum memory_level level = access_of(profile, sample)->level;
    bool is_miss = (level >= LEVEL_REMOTE_CACHE && level <= LEVEL_OTHER) || level == LEVEL_PAST_L3;
    return is_miss ? hardware_loads(profile, sample) : 0;
}

uint64_t hardware_latency(const struct profile *profile, size_t sample) {
    return access_of(profile, sample)->latency_cycles * hardware_loads(profile, sample);
}

static uint64_t placed_time(const struct profile *profile, size_t sample, bool is_local) {
    uint32_t node = access_of(profile, sample)->node;
    uint32_t own = node ? profile->memory.hardware.cpu_nodes
                              .items[sample_id(&profile->samples, sample, DIMENSION_CPU)]
                        : 0;
    return own && (node == own) == is_local ? sample_weight_ns(&profile->samples, sample) : 0;
}

uint64_t hardware_local_time(const struct profile *profile, size_t sample) {
    return placed_time(profile, sample, true);
}

uint64_t hardware_remote_time(const struct profile *profile, size_t sample) {
    return placed_time(profile, sample, false);
}

bool hardware_has_loads(const struct profile *profile) {
    return profile->memory.hardware.has_loads;
}

bool hardware_has_stores(const struct profile *profile) {
    return profile->memory.hardware.has_stores;
}

bool hardware_has_levels(const struct profile *profile) {
    return profile->memory.hardware.has_levels;
}

bool hardware_has_latencies(const struct profile *profile) {
    return profile->memory.hardware.has_latencies;
}

bool hardware_has_nodes(const struct profile *profile) {
    return profile->memory.hardware.has_nodes;
}

bool hardware_has_fault_sites(const struct profile *profile) {
    return strcmp(profile_property(profile, PROPERTY_FAULTS) ?: "", FAULTS_SAMPLED) == 0;
}
