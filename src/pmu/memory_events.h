/* Which events of a machine sample its loads and stores, and which count the traffic of its DRAM.
 * `folder` is PMU_FOLDER, or a copy of it. An error says why the machine has none. */
#pragma once

#include "pmu/pmu.h"

struct access_event {
    struct pmu_event event;
    cpu_list cpus;     /* empty for all */
    uint8_t precision; /* the `precise_ip` to try first */
    bool leads_next;   /* it only counts, but the next event works only in its group */
};

struct access_events {
    const char *mechanism; /* "PEBS" or "IBS" */
    bool needs_privilege;  /* it cannot leave out the kernel */
    VECTOR(struct access_event) events;
};

/* Fills a zeroed list, which needs releasing after an error too. */
struct error *access_events_find(const char *folder, struct access_events *out) MUST_USE;
void access_events_deinit(struct access_events *events);
DEFINE_AUTO_DEINIT(access_events)

/* As /proc/cpuinfo numbers them. */
struct cpu_model {
    unsigned family, model;
};

enum traffic {
    TRAFFIC_BOTH,
    TRAFFIC_READS,
    TRAFFIC_WRITES,
    TRAFFIC_COUNT,
};

struct traffic_counter {
    struct pmu_event event;
    uint32_t cpu; /* to open it on */
    enum traffic traffic;
    double bytes_per_count;
};

/* Together they count each transfer once. */
typedef VECTOR(struct traffic_counter) traffic_counters;

struct error *traffic_counters_find(const char *folder, struct cpu_model model,
                                    traffic_counters *out) MUST_USE;
