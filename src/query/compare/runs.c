#include "query/compare/runs.h"

void runs_deinit(struct runs *runs) {
    vector_each (run, &runs->list)
        profile_free(run->profile);
    vector_deinit(&runs->list);
}

uint64_t run_total(const struct run *run, struct metric metric) {
    struct metric own = metric_in(run->profile, metric);
    uint64_t total = 0;
    for (size_t sample = 0; sample < run->profile->samples.count; sample++)
        total += metric_amount(run->profile, &own, sample);
    return total;
}

struct metric metric_of_samples(const struct profile *profile, struct metric metric) {
    metric.id = metric.event_name ? METRIC_EVENT_SAMPLES : METRIC_SAMPLE_COUNT;
    return metric_in(profile, metric);
}
