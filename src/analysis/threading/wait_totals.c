#include "analysis/threading/wait_totals.h"

#include "trace/property.h"

enum { NOTABLE_PERCENT = 10 };

static struct value total_of(const struct profile *profile, enum metric_id id) {
    struct metric metric = metric_of(profile, id);
    return metric_value(metric, metric_total(profile, metric));
}

/* How much of the wait time is known less well than the rest. */
static void add_doubts(const struct findings *findings, uint64_t wait_ns, struct summary *summary) {
    const struct profile *profile = findings->profile;
    struct metric wait = metric_of(profile, METRIC_WAIT_TIME);
    uint64_t sampled_ns = total_of(profile, METRIC_SAMPLED_WAIT_TIME).integer, unnamed_ns = 0;
    for (size_t i = 0; i < profile->samples.count; i++)
        if (!sample_id(&profile->samples, i, DIMENSION_SYNC_OBJECT))
            unnamed_ns += metric_amount(profile, &wait, i);
    if (sampled_ns > wait_ns / 1000)
        summary_add_metric(summary, 2, "Sampled Waits", value_percent(sampled_ns, wait_ns));
    if (unnamed_ns > wait_ns / 1000)
        summary_add_metric(summary, 2, "Unnamed Waits", value_percent(unnamed_ns, wait_ns));
    if (findings->next_command && !profile_saw_waits_by(profile, "wakes") &&
        sampled_ns + unnamed_ns > wait_ns / 100 * NOTABLE_PERCENT)
        summary_advise(summary, 3, "as root, with perf events, they get exact stacks and blockers",
                       "these waits passed no hook, so nothing says what ended them");
}

void summary_add_wait_totals(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    if (!profile_property(profile, PROPERTY_WAITS))
        return;
    struct value wait = total_of(profile, METRIC_WAIT_TIME);
    struct value poor = total_of(profile, METRIC_WAIT_TIME_POOR);
    poor.integer += total_of(profile, METRIC_WAIT_TIME_IDLE).integer;
    summary_add_metric(summary, 1, "Wait Time", wait);
    summary_add_metric(summary, 2, "Wait Time with poor CPU Utilization", poor);
    summary_add_metric(summary, 2, "Wait Count", total_of(profile, METRIC_WAIT_COUNT));
    add_doubts(findings, wait.integer, summary);

    struct value preemption = total_of(profile, METRIC_PREEMPTION_TIME);
    summary_add_metric(summary, 1, "Preemption Wait Time", preemption)->remark =
        preemption.unit == UNIT_NONE ? "(only perf events see context switches)" : NULL;
    const struct usage *usage = findings_usage(findings);
    if (preemption.unit != UNIT_NONE && usage->time_ns > 0)
        summary_add_metric(summary, 2, "Thread Oversubscription",
                           value_of_ns(llround(usage->over_ns)));
    struct value other = total_of(profile, METRIC_OFF_CPU_TIME);
    if (other.integer > 0)
        summary_add_metric(summary, 1, "Other Off-CPU Time", other);
}
