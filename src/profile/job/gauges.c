/* The gauges of a whole machine, which each of a job's hosts has. Amounts are added up, and shares
 * and frequencies are averaged. */
#include "base/memory.h"
#include "profile/load/load.h"

struct step {
    uint64_t time_ns;
    double change;
    int hosts;
};

typedef VECTOR(struct step) step_list;

static int compare_steps(const void *left, const void *right) {
    return COMPARE(((const struct step *)left)->time_ns, ((const struct step *)right)->time_ns);
}

/* A host counts from its first reading to the end of its last part. */
static void add_steps(const struct profile_counter *gauge, uint64_t end_ns, step_list *steps) {
    double level = 0;
    vector_each (reading, &gauge->readings) {
        vector_push(steps, (struct step){reading->time_ns, reading->value - level,
                                         reading == gauge->readings.items});
        level = reading->value;
    }
    vector_push(steps,
                (struct step){MAX(end_ns, vector_last(&gauge->readings)->time_ns), -level, -1});
}

static void fill(struct profile_counter *gauge, step_list *steps, enum reading_unit unit) {
    bool is_mean = unit == READING_HERTZ || unit == READING_PERCENT || unit == READING_SHARE;
    vector_sort(steps, compare_steps);
    double level = 0;
    int hosts = 0;
    for (size_t i = 0; i + 1 < steps->count; i++) {
        const struct step *step = &steps->items[i];
        level += step->change;
        hosts += step->hosts;
        if (step[1].time_ns > step->time_ns)
            vector_push(&gauge->readings,
                        (struct profile_reading){step->time_ns,
                                                 MAX(level, 0) / (is_mean ? MAX(hosts, 1) : 1)});
    }
}

void loader_join_gauges(struct loader *loader) {
    struct profile *profile = loader->profile;
    struct profile_timed *timed = &profile->timed;
    if (profile->job.parts.count == 0 || profile->job.hosts.count < 2)
        return;
    AUTO(free) uint64_t *ends_ns = NEW_ARRAY(uint64_t, profile->job.hosts.count);
    vector_each (part, &profile->job.parts)
        ends_ns[part->host] = MAX(ends_ns[part->host], part->recording.end_ns);
    AUTO(free) step_list *steps = NEW_ARRAY(step_list, timed->topics.count);
    size_t kept = 0;
    for (size_t i = 0; i < timed->counters.count; i++) {
        struct profile_counter *counter = &timed->counters.items[i];
        uint32_t host = loader->job.gauges.items[i].host;
        if (!host) {
            timed->counters.items[kept++] = *counter;
            continue;
        }
        add_steps(counter, ends_ns[host - 1], &steps[counter->topic]);
        vector_deinit(&counter->readings);
    }
    timed->counters.count = kept;
    for (uint32_t topic = 0; topic < timed->topics.count; topic++) {
        struct profile_counter gauge = {.topic = topic};
        fill(&gauge, &steps[topic], timed->topics.items[topic].unit);
        if (gauge.readings.count > 0)
            vector_push(&timed->counters, gauge);
        vector_deinit(&steps[topic]);
    }
}

bool loader_admit_reading(struct loader *loader, uint32_t counter, uint32_t host,
                          uint64_t time_ns) {
    if (counter >= loader->job.gauges.count)
        vector_resize(&loader->job.gauges, counter + 1);
    struct loaded_gauge *gauge = &loader->job.gauges.items[counter];
    if (!host)
        return true;
    if (!gauge->host)
        *gauge = (struct loaded_gauge){host, .covered = {UINT64_MAX, 0}};
    if (gauge->part != loader->job.parts.count)
        gauge->earlier = gauge->covered;
    gauge->part = loader->job.parts.count;
    gauge->covered = (struct time_range){MIN(gauge->covered.begin_ns, time_ns),
                                         MAX(gauge->covered.end_ns, time_ns)};
    return time_ns < gauge->earlier.begin_ns || time_ns > gauge->earlier.end_ns;
}
