#include "analysis/hardware/faults.h"

#include "analysis/hardware/ranks.h"
#include "base/clock.h"
#include "metric/hardware.h"
#include "trace/property.h"

enum { TOP_COUNT = 5 };
enum { FEWEST_LISTED = 1000 }; /* starting any program takes some hundreds */
/* At a microsecond or so each, they then take a twentieth of the CPU time. */
enum { MANY_PER_CPU_S = 50000, FEWEST_JUDGED = 20000 };
enum { NOTABLE_UNSEEN_PERCENT = 20, FEWEST_UNSEEN = 1000 };

static uint64_t count_unseen(const struct profile *profile) {
    const struct profile_samples *samples = &profile->samples;
    uint64_t count = 0;
    for (size_t i = 0; i < samples->count; i++)
        if (sample_id(samples, i, DIMENSION_ACTIVITY) == ACTIVITY_FAULT &&
            !sample_id(samples, i, DIMENSION_ACCESS))
            count += sample_event_count(samples, i);
    return count;
}

static uint64_t count_all(const struct profile *profile) {
    return metric_total(profile, (struct metric){METRIC_PAGE_FAULTS, UNIT_NUMBER});
}

bool faults_are_many(const struct findings *findings) {
    uint64_t total = count_all(findings->profile);
    return total >= FEWEST_JUDGED &&
           (double)total * NS_PER_S > MANY_PER_CPU_S * (double)findings->trust.cpu_time_ns;
}

struct error *section_faults(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    if (!profile_property(profile, PROPERTY_FAULTS))
        return NULL;
    bool has_sites = hardware_has_fault_sites(profile);
    if (!has_sites && findings->query->filter.condition_count > 0) {
        summary_add_absence(summary, 0, "Page Faults",
                            "only their total is known, which no filter can divide");
        return NULL;
    }
    uint64_t total = count_all(profile);
    summary_add_metric(summary, 0, "Page Faults", value_integer(UNIT_NUMBER, total));
    if (!has_sites)
        summary_advise(summary, 1, "",
                       "this total is the kernel's count; their code and data need perf events");
    if (faults_are_many(findings))
        summary_advise(summary, 1, FAULTS_REMEDY,
                       "the program keeps touching new pages, and each costs a microsecond or so "
                       "in the kernel");
    if (!has_sites || total < FEWEST_LISTED)
        return NULL;
    uint64_t unseen = count_unseen(profile);
    if (unseen >= FEWEST_UNSEEN && unseen * 100 >= total * NOTABLE_UNSEEN_PERCENT)
        summary_advise(summary, 1, "",
                       "%.0f%% of them have no known code or data: they were taken inside system "
                       "calls or by short-lived processes, or their samples were lost",
                       value_percent(unseen, total).real);
    struct ranks ranks = {"Top First Touches",
                          {&groupings[GROUPING_FUNCTION], &groupings[GROUPING_MEMORY_OBJECT]},
                          {METRIC_PAGE_FAULTS}};
    return ranks_add(findings, &ranks, TOP_COUNT, summary);
}
