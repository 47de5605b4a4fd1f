#include "query/compare/runs.h"

void runs_deinit(struct runs *runs) {
    vector_each (run, &runs->list)
        profile_free(run->profile);
    vector_deinit(&runs->list);
}

uint64_t run_total(const struct run *run, struct metric metric) {
    return metric_total(run->profile, metric_in(run->profile, metric));
}

struct metric metric_of_samples(const struct profile *profile, struct metric metric) {
    if (!metric.event_name)
        return metric_of(profile, METRIC_SAMPLE_COUNT);
    metric.id = METRIC_EVENT_SAMPLES;
    return metric_in(profile, metric);
}
