#include "analysis/hardware/ranks.h"
#include "metric/hardware.h"
#include "trace/property.h"

enum { TOP_COUNT = 5 };

static uint64_t add_total(const struct profile *profile, enum metric_id id,
                          struct summary *summary) {
    struct metric metric;
    if (metrics_with_id(profile, id, &metric) == 0)
        return 0;
    uint64_t total = metric_total(profile, metric);
    summary_add_metric(summary, 1, metric_own_title(metric), metric_value(metric, total));
    return total;
}

static const char *caveat_of(const char *mechanism) {
    if (strcmp(mechanism, "PEBS") == 0)
        return "the counts are estimates, and PEBS times only some of the loads: compare rows, and "
               "not loads with stores";
    if (strcmp(mechanism, "IBS") == 0)
        return "the counts are estimates, and IBS gives a latency of 0 to a load that hits L1";
    return "the counts are samples times their periods, and have only the accesses that the "
           "recorded events select, such as loads above some latency";
}

struct error *section_precise(struct findings *findings, struct summary *summary) {
    static const char title[] = "Sampled Loads and Stores";
    const struct profile *profile = findings->profile;
    const char *mechanism = profile_property(profile, PROPERTY_PRECISE);
    if (!mechanism) {
        if (profile_property(profile, PROPERTY_NO_PRECISE))
            summary_add_absence(summary, 0, "Latency and Cache Levels",
                                profile_property(profile, PROPERTY_NO_PRECISE));
        return NULL;
    }
    summary_add_metric(summary, 0, title, value_text(mechanism));
    summary_advise(summary, 1, "", "%s", caveat_of(mechanism));
    uint64_t loads = add_total(profile, METRIC_LOADS, summary);
    add_total(profile, METRIC_STORES, summary);
    add_total(profile, METRIC_LLC_MISSES, summary);
    if (profile->memory.hardware.has_latencies && loads > 0)
        summary_add_metric(
            summary, 1, AVERAGE_LATENCY_TITLE,
            average_latency_of(metric_total(profile, metric_of(profile, METRIC_LATENCY)), loads));
    struct ranks levels = {"Memory Levels",
                           {&groupings[GROUPING_MEMORY_LEVEL]},
                           {METRIC_LATENCY, METRIC_LOADS, METRIC_STORES}};
    struct ranks objects = {"Top Objects by Sampled Accesses",
                            {&groupings[GROUPING_MEMORY_OBJECT]},
                            {METRIC_LATENCY, METRIC_LOADS, METRIC_STORES, METRIC_LLC_MISSES}};
    TRY(ranks_add(findings, &levels, LEVEL_COUNT, summary));
    return ranks_add(findings, &objects, TOP_COUNT, summary);
}
