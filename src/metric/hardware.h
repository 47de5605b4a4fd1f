/* The metrics of page faults, of the loads and stores that the processor
 * sampled, and of NUMA placement. */
#pragma once

#include "metric/metric.h"

#define AVERAGE_LATENCY_TITLE "Average Latency (cycles)"

/* An average does not add up, so it is no metric. A table that has the two that it is made of
 * shows it beside them. */
struct average_latency {
    bool is_shown;
    size_t latency, loads; /* their places among the metrics */
};

struct average_latency average_latency_among(const struct metric *metrics, size_t count);

static inline struct value average_latency_of(uint64_t latency, uint64_t loads) {
    return value_real(loads > 0 ? UNIT_RATIO : UNIT_NONE, (double)latency / (double)MAX(loads, 1));
}

/* For the table in metric.c. */
typedef uint64_t amount_function(const struct profile *profile, size_t sample);
amount_function hardware_loads, hardware_stores, hardware_llc_misses, hardware_latency;
amount_function hardware_local_time, hardware_remote_time;

typedef bool presence_function(const struct profile *profile);
presence_function hardware_has_loads, hardware_has_stores, hardware_has_levels,
    hardware_has_latencies, hardware_has_nodes, hardware_has_fault_sites;
