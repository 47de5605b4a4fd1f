#include "analysis/summary/hindrance.h"

#include "base/clock.h"
#include "trace/property.h"

/* The kernel counts steal in hundredths of a second, so a few of them are noise. */
#define LEAST_NOTABLE_NS (100 * NS_PER_MS)
enum { NOTABLE_PERCENT = 5 };

static bool is_notable(uint64_t lost_ns, uint64_t cpu_time_ns) {
    return lost_ns >= LEAST_NOTABLE_NS && lost_ns >= cpu_time_ns / 100 * NOTABLE_PERCENT;
}

void summary_add_idle_times(const struct profile *profile, const struct filter *filter,
                            uint64_t cpu_time_ns, struct summary *summary) {
    summary_add_metric(summary, 1, "Paused Time", value_of_ns(filter_paused_ns(filter, profile)));
    if (filter->condition_count > 0) /* what follows belongs to no function or thread */
        return;
    uint64_t throttled_ns = 0, stolen_ns = 0;
    vector_each (hindrance, &profile->hindrances) {
        if (filter_overlap_ns(filter, hindrance->time_ns - 1, hindrance->time_ns) == 0)
            continue;
        throttled_ns += hindrance->throttled_ns;
        stolen_ns += hindrance->stolen_ns;
    }
    if (is_notable(throttled_ns, cpu_time_ns)) {
        summary_add_metric(summary, 1, "Throttled Time", value_of_ns(throttled_ns));
        summary_advise(summary, 2,
                       "raise the limit (`docker run --cpus`, `limits.cpu` in Kubernetes, "
                       "`CPUQuota` in systemd), or run no more busy threads than it allows",
                       "the target's cgroup used up its limit of %g CPUs, and its threads had to "
                       "wait this long, summed over CPUs",
                       (double)profile_property_number(profile, PROPERTY_CPU_LIMIT) / 1000);
    }
    if (is_notable(stolen_ns, cpu_time_ns)) {
        summary_add_metric(summary, 1, "Stolen Time", value_of_ns(stolen_ns));
        summary_advise(summary, 2,
                       "Elapsed Time suffers from it; for timings, use a VM with dedicated CPUs",
                       "an estimate of how long the hypervisor kept the target's CPUs from it");
    }
}
