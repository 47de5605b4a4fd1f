#include "analysis/hardware/ranks.h"
#include "trace/property.h"

/* From this share of the peak on, requests queue at the controllers. */
enum { HIGH_PERCENT = 70, NOTABLE_TIME_PERCENT = 20 };

struct traffic {
    double weighted_sum, maximum;
    uint64_t time_ns, high_ns;
};

static const struct profile_counter *find_gauge(const struct profile *profile, const char *name) {
    vector_each (counter, &profile->timed.counters) {
        const struct profile_topic *topic = &profile->timed.topics.items[counter->topic];
        if (topic->unit == READING_BYTES_PER_S &&
            strcmp(profile_string(profile, topic->domain), GAUGE_DRAM_DOMAIN) == 0 &&
            strcmp(profile_string(profile, topic->name), name) == 0)
            return counter;
    }
    return NULL;
}

/* A reading holds until the next. */
static struct traffic traffic_of(const struct findings *findings, const char *name, double high) {
    const struct profile *profile = findings->profile;
    const struct profile_counter *gauge = find_gauge(profile, name);
    struct traffic traffic = {0};
    for (size_t i = 0; gauge && i < gauge->readings.count; i++) {
        const struct profile_reading *reading = &gauge->readings.items[i];
        uint64_t end_ns = i + 1 < gauge->readings.count ? reading[1].time_ns : profile->elapsed_ns;
        uint64_t time_ns =
            filter_unpaused_ns(&findings->query->filter, profile, reading->time_ns, end_ns);
        if (time_ns == 0 || !(reading->value >= 0 && reading->value < 0x1p63))
            continue;
        traffic.weighted_sum += reading->value * (double)time_ns;
        traffic.maximum = MAX(traffic.maximum, reading->value);
        traffic.time_ns += time_ns;
        traffic.high_ns += reading->value >= high ? time_ns : 0;
    }
    return traffic;
}

static struct value mean_of(struct traffic traffic) {
    return value_integer(UNIT_BYTES_PER_S,
                         (uint64_t)(traffic.weighted_sum / (double)traffic.time_ns));
}

double dram_mean_rate(const struct findings *findings) {
    struct traffic traffic = traffic_of(findings, GAUGE_DRAM, 0);
    return traffic.weighted_sum / (double)MAX(traffic.time_ns, 1);
}

static void add_part(const struct findings *findings, const char *title, const char *name,
                     struct summary *summary) {
    struct traffic traffic = traffic_of(findings, name, 0);
    if (traffic.time_ns > 0)
        summary_add_metric(summary, 1, title, mean_of(traffic));
}

static void add_peak(uint64_t peak, struct traffic traffic, struct summary *summary) {
    summary_add_metric(summary, 1, "Peak Bandwidth", value_integer(UNIT_BYTES_PER_S, peak));
    struct value share = value_percent(traffic.high_ns, traffic.time_ns);
    summary_add_metric(summary, 1, "DRAM Bandwidth Bound", share);
    if (share.real >= NOTABLE_TIME_PERCENT)
        summary_advise(
            summary, 2,
            "move less data: use smaller types, fuse loops over the same arrays, or work "
            "in blocks that fit the cache",
            "memory is near its limit for much of the run, and more threads will not help there");
}

struct error *section_bandwidth(struct findings *findings, struct summary *summary) {
    static const char title[] = "DRAM Bandwidth";
    const struct profile *profile = findings->profile;
    uint64_t peak = profile_property_number(profile, PROPERTY_PEAK_BANDWIDTH);
    struct traffic traffic = traffic_of(findings, GAUGE_DRAM, (double)peak * HIGH_PERCENT / 100);
    if (profile_property(profile, PROPERTY_NO_BANDWIDTH))
        summary_add_absence(summary, 0, title, profile_property(profile, PROPERTY_NO_BANDWIDTH));
    if (traffic.time_ns == 0)
        return NULL;
    summary_add_metric(summary, 0, title, mean_of(traffic));
    summary_advise(summary, 1, "",
                   "this is the mean for the whole machine, with any other programs%s",
                   profile_property(profile, PROPERTY_SCALED_BANDWIDTH)
                       ? ", and an estimate, as the counters took turns"
                       : "");
    add_part(findings, "Read Bandwidth", GAUGE_DRAM_READS, summary);
    add_part(findings, "Write Bandwidth", GAUGE_DRAM_WRITES, summary);
    summary_add_metric(summary, 1, "Observed Maximum",
                       value_integer(UNIT_BYTES_PER_S, (uint64_t)traffic.maximum));
    if (peak > 0)
        add_peak(peak, traffic, summary);
    else
        summary_add_absence(summary, 1, "Peak Bandwidth",
                            profile_property(profile, PROPERTY_NO_PEAK_BANDWIDTH));
    return NULL;
}
