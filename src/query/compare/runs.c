#include "query/compare/runs.h"

#include "trace/property.h"

#include <math.h>

void runs_deinit(struct runs *runs) {
    vector_each (run, &runs->list)
        profile_free(run->profile);
    vector_deinit(&runs->list);
}

uint64_t run_total(const struct run *run, struct metric metric) {
    return metric_total(run->profile, metric_in(run->profile, metric));
}

static bool is_of_heap(struct metric metric) {
    return metric.id >= METRIC_ALLOCATION_SIZE && metric.id <= METRIC_PEAK_SIZE;
}

struct metric metric_of_samples(const struct profile *profile, struct metric metric) {
    if (metric_is_of_operations(metric))
        return metric.id == METRIC_ALLOCATIONS ? metric_of(profile, METRIC_ALLOCATION_SIZE)
                                               : metric_in(profile, metric);
    if (!metric.event_name)
        return metric_of(profile, METRIC_SAMPLE_COUNT);
    metric.id = METRIC_EVENT_SAMPLES;
    return metric_in(profile, metric);
}

double operation_step(const struct profile *profile, struct metric metric,
                      struct estimate estimate) {
    double bytes = is_of_heap(metric) && profile_has_sampled_heaps(profile)
                       ? profile_property_number(profile, PROPERTY_HEAP)
                       : 0;
    return estimate.mean * MIN(bytes / MAX(estimate.samples, 1), 1);
}

/* What one sample adds to the mean. An amount that rests on no samples, such as time that is known
 * from the clock alone, is taken to be as coarse as the run's sampling. */
static double sample_step(const struct profile *profile, struct metric metric,
                          struct estimate estimate) {
    bool is_time = metric.unit == UNIT_NANOSECONDS;
    if (metric_is_of_operations(metric) && !is_time)
        return operation_step(profile, metric, estimate) / estimate.run_count;
    double interval = 1;
    vector_each (event, &profile->events)
        if (is_time && !(event->flags & EVENT_IS_COUNTER))
            interval = (double)event->interval_ns;
    bool has_samples = metric_is_sampled(metric) && estimate.samples > 0;
    double step = has_samples ? estimate.mean / estimate.samples : MIN(estimate.mean, interval);
    if (metric.id == METRIC_MEMORY_TIME) /* which only some of the samples add to */
        step = MAX(step, MIN(estimate.mean, interval));
    return step / estimate.run_count;
}

/* Samples are counted like Poisson events. One more is allowed, since they are whole. */
double sampling_margin(const struct profile *profile, struct metric metric, struct estimate a,
                       struct estimate b) {
    double a_step = sample_step(profile, metric, a), b_step = sample_step(profile, metric, b);
    return 2 * sqrt(a.mean * a_step + b.mean * b_step) + MAX(a_step, b_step);
}
