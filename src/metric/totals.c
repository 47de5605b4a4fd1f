/* Adds up one metric over all samples. */
#include "base/parallel.h"
#include "metric/metric.h"
#include "metric/occupancy/occupancy.h"

struct totaling {
    const struct profile *profile;
    struct metric metric;
    struct packed ids;
    const bool *passes; /* or NULL */
    _Atomic uint64_t *sums;
};

/* Samples mostly come in runs of one id, which are added up first. */
static void add_stretch(void *context, size_t first, size_t end) {
    const struct totaling totaling = *(const struct totaling *)context;
    uint64_t id = 0, sum = 0, amounts[BATCH_SIZE];
    for (struct batch batch = {first};
         batch.first + batch.count < end && batch_next(totaling.profile, &batch);) {
        if (!metric_amounts(totaling.profile, &totaling.metric, &batch, amounts))
            continue;
        for (size_t i = 0; i < batch.count; i++) {
            if (packed_get(&totaling.ids, batch.first + i) != id) {
                totaling.sums[id] += sum;
                id = packed_get(&totaling.ids, batch.first + i);
                sum = 0;
            }
            sum += totaling.passes ? amounts[i] * totaling.passes[batch.first + i] : amounts[i];
        }
    }
    totaling.sums[id] += sum;
}

static void add_up(struct totaling totaling) {
    if (totaling.metric.unit == UNIT_NONE || totaling.profile->samples.count == 0)
        return;
    if (metric_needs_occupancy(totaling.metric))
        occupancy_of(totaling.profile); /* before two threads ask for it */
    parallel_stretches(totaling.profile->samples.count, add_stretch, &totaling);
}

uint64_t metric_total(const struct profile *profile, struct metric metric) {
    _Atomic uint64_t total = 0;
    add_up((struct totaling){profile, metric, .sums = &total});
    return total;
}

void metric_add_by_id(const struct profile *profile, struct metric metric, enum dimension dimension,
                      const bool *passes, uint64_t *sums) {
    add_up((struct totaling){profile, metric, profile->samples.ids[dimension], passes,
                             (_Atomic uint64_t *)sums});
}
