#include "analysis/summary/hindrance.h"
#include "analysis/summary/section.h"
#include "analysis/threading/wait_totals.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "trace/property.h"

static void add_sum(const struct trust *trust, struct summary *summary, unsigned level,
                    enum metric_id id, uint64_t sum) {
    struct metric metric = metric_of(trust->profile, id);
    summary_add_metric(summary, level, metric_own_title(metric), metric_value(metric, sum));
}

/* So that nobody takes a filtered summary for that of the whole run. */
struct error *section_filter(struct findings *findings, struct summary *summary) {
    const struct filter *filter = &findings->query->filter;
    AUTO(buffer) struct buffer text = {0};
    for (size_t i = 0; i < filter->condition_count; i++)
        buffer_printf(&text, ", %s", filter->conditions[i].text);
    for (const struct time_range *range = filter->ranges;
         range < filter->ranges + filter->range_count; range++) {
        buffer_printf(&text, ", from %.9gs", (double)range->begin_ns / NS_PER_S);
        if (range->end_ns < UINT64_MAX)
            buffer_printf(&text, " to %.9gs", (double)range->end_ns / NS_PER_S);
    }
    if (text.size > 0)
        summary_add_metric(summary, 0, "Filter",
                           value_text(arena_string(&summary->arena, buffer_string(&text) + 2)));
    return NULL;
}

/* Under a filter or a ring buffer, only the threads that have samples left. */
static uint64_t count_threads(const struct profile *profile, const struct filter *filter) {
    AUTO(map) struct map tids = {0};
    bool is_part = filter_is_set(filter) || profile->begin_ns > 0;
    for (size_t i = 0; is_part && i < profile->samples.count; i++)
        map_put(&tids,
                profile->threads.items[sample_id(&profile->samples, i, DIMENSION_THREAD)].job_tid,
                true);
    uint64_t count = 0;
    vector_each (thread, &profile->threads)
        count += thread->is_new && (!is_part || map_get(&tids, thread->job_tid));
    return count;
}

/* Of a result that has counts and no samples. */
static void add_only_totals(const struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    uint64_t elapsed_ns = filter_elapsed_ns(&findings->query->filter, profile);
    summary_add_metric(summary, 0, "Elapsed Time",
                       value_integer(elapsed_ns > 0 ? UNIT_NANOSECONDS : UNIT_NONE, elapsed_ns))
        ->remark = elapsed_ns > 0 ? NULL : "(the file does not have it)";
    for (uint32_t id = 1; id < profile->events.count; id++) {
        struct metric count = metric_of_event(profile, METRIC_EVENT_COUNT, id);
        const char *name = profile_string(profile, profile->events.items[id].name);
        if (count.unit == UNIT_NONE || !text_starts_with(name, "task-clock"))
            continue;
        summary_add_metric(summary, 1, "Task Clock", value_of_ns(metric_total(profile, count)));
        break;
    }
    summary->purpose = PURPOSE_TRUST;
    trust_advise_on_run(&findings->trust, 1, summary);
}

struct error *section_totals(struct findings *findings, struct summary *summary) {
    const struct trust *trust = &findings->trust;
    const struct filter *filter = &findings->query->filter;
    const struct profile *profile = trust->profile;
    if (profile_property(profile, PROPERTY_ONLY_TOTALS)) {
        add_only_totals(findings, summary);
        return NULL;
    }
    summary_add_metric(summary, 0, "Elapsed Time", value_of_ns(filter_elapsed_ns(filter, profile)));
    summary->purpose = PURPOSE_TRUST;
    trust_advise_on_run(trust, 1, summary);
    summary->purpose = PURPOSE_TOTAL;
    add_sum(trust, summary, 1, METRIC_CPU_TIME, trust->cpu_time_ns);
    trust_advise_on_time(trust, 2, summary);
    summary_add_time_parts(&findings->trust, 2, summary);
    summary_add_wait_totals(findings, summary);

    uint64_t thread_count = count_threads(profile, filter);
    summary_add_metric(summary, 1, "Total Thread Count", value_integer(UNIT_NUMBER, thread_count));
    summary_add_idle_times(profile, filter, trust->cpu_time_ns, summary);
    summary->purpose = PURPOSE_TRUST;
    add_sum(trust, summary, 1, METRIC_SAMPLE_COUNT, trust->sample_count);
    if (trust->sample_count > 0 || (!filter_is_set(filter) && profile->events.count > 1))
        trust_advise_on_samples(trust, 2, summary);
    add_sum(trust, summary, 1, METRIC_LOST_SAMPLES, trust->lost_count);
    trust_advise_on_losses(trust, 2, summary);
    summary_add_metric(summary, 1, "Complete Stacks",
                       value_percent(trust->complete_count, trust->stack_count))
        ->unit = UNIT_PERCENT;
    trust_advise_on_stacks(trust, 2, summary);
    return NULL;
}
