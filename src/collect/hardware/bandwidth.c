#include "collect/hardware/bandwidth.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/annotate.h"
#include "collect/hardware/streaming.h"
#include "collect/perf/events.h"
#include "collect/procfs.h"
#include "pmu/memory_events.h"
#include "trace/property.h"

#include <errno.h>

#define INTERVAL_NS (25 * NS_PER_MS)
enum { PEAK_TRIALS = 6 };

struct reading {
    uint64_t count, enabled_ns, running_ns;
};

struct counter {
    int fd;
    struct traffic_counter kind;
    struct reading last;
    double rate; /* in bytes a second, when it last ran */
};

struct bandwidth_source {
    struct source source;
    struct session *session;
    VECTOR(struct counter) counters;
    uint32_t topics[TRAFFIC_COUNT]; /* 0 until the counters have shown that they count */
    uint64_t read_ns;
    bool tells_reads, is_shared;
};

/* Where the events outnumber the counters they take turns, and each is scaled to its own. */
static void read_rates(struct bandwidth_source *bandwidth, double rates[TRAFFIC_COUNT]) {
    memset(rates, 0, TRAFFIC_COUNT * sizeof *rates);
    bandwidth->read_ns = clock_now_ns();
    vector_each (counter, &bandwidth->counters) {
        struct reading now, last = counter->last;
        if (read(counter->fd, &now, sizeof now) == sizeof now && now.running_ns > last.running_ns) {
            counter->rate = (double)(now.count - last.count) * counter->kind.bytes_per_count *
                            NS_PER_S / (double)(now.running_ns - last.running_ns);
            counter->last = now;
            bandwidth->is_shared |= now.running_ns < now.enabled_ns - now.enabled_ns / 100;
        }
        rates[counter->kind.traffic] += counter->rate;
    }
    rates[TRAFFIC_BOTH] += rates[TRAFFIC_READS] + rates[TRAFFIC_WRITES];
}

/* A reading stands at the start of the stretch that it is the mean of. */
static void record_stretch(struct bandwidth_source *bandwidth) {
    static const char *const names[] = {GAUGE_DRAM, GAUGE_DRAM_READS, GAUGE_DRAM_WRITES};
    struct recorder *recorder = &bandwidth->session->recorder;
    uint64_t begin_ns = bandwidth->read_ns;
    double rates[TRAFFIC_COUNT];
    read_rates(bandwidth, rates);
    if ((!bandwidth->topics[0] && rates[TRAFFIC_BOTH] == 0) ||
        pauses_touch(&recorder->pauses, begin_ns, bandwidth->read_ns))
        return;
    for (size_t i = 0; i < (bandwidth->tells_reads ? TRAFFIC_COUNT : 1); i++) {
        uint32_t *topic = &bandwidth->topics[i];
        *topic =
            *topic ?: annotate_gauge(recorder, GAUGE_DRAM_DOMAIN, names[i], READING_BYTES_PER_S);
        annotate_reading(recorder, *topic, (struct owner){0}, begin_ns, rates[i]);
    }
}

static void drain(struct source *source) {
    struct bandwidth_source *bandwidth = (struct bandwidth_source *)source;
    if (clock_now_ns() - bandwidth->read_ns >= INTERVAL_NS)
        record_stretch(bandwidth);
}

static void do_nothing(struct source *source) { (void)source; }

static void stop(struct source *source) {
    struct bandwidth_source *bandwidth = (struct bandwidth_source *)source;
    struct recorder *recorder = &bandwidth->session->recorder;
    if (!bandwidth->topics[0] || clock_now_ns() - bandwidth->read_ns >= INTERVAL_NS / 4)
        record_stretch(bandwidth);
    if (!bandwidth->topics[0])
        recorder_add_property(recorder, PROPERTY_NO_BANDWIDTH,
                              "the counters of the memory controllers counted nothing");
    else if (bandwidth->is_shared)
        recorder_add_property(recorder, PROPERTY_SCALED_BANDWIDTH, "1");
}

static void bandwidth_source_free(struct bandwidth_source *bandwidth) {
    vector_each (counter, &bandwidth->counters)
        close(counter->fd);
    vector_deinit(&bandwidth->counters);
    free(bandwidth);
}
DEFINE_AUTO_FREE(bandwidth_source)

static void free_source(struct source *source) {
    bandwidth_source_free((struct bandwidth_source *)source);
}

static struct error *open_counters(struct bandwidth_source *bandwidth) {
    AUTO(free) char *info = file_read_text("/proc/cpuinfo");
    struct cpu_model model = {procfs_number(info, "cpu family"), procfs_number(info, "model")};
    AUTO(vector) traffic_counters kinds = {0};
    TRY(traffic_counters_find(PMU_FOLDER, model, &kinds));
    vector_each (kind, &kinds) {
        struct perf_event_attr attr = pmu_event_attr(&kind->event);
        attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        int fd = perf_open_event(&attr, -1, (int)kind->cpu);
        if (fd < 0 && (errno == EACCES || errno == EPERM))
            return error_new(ERROR_FAILED, "the counters of the memory controllers need privilege, "
                                           "as under sudo or with kernel.perf_event_paranoid 0");
        if (fd < 0)
            return error_from_errno("the kernel refused the counters of the memory controllers");
        vector_push(&bandwidth->counters, (struct counter){fd, *kind});
        bandwidth->tells_reads = kind->traffic != TRAFFIC_BOTH;
    }
    return NULL;
}

/* By the same counters, so that it has the lines that a store fetches and a prefetcher wastes. */
static struct error *measure_peak(struct bandwidth_source *bandwidth, double *peak) {
    AUTO(streaming) struct streaming *streaming = NULL;
    struct error *error = streaming_start(&streaming);
    if (error)
        return error_wrap(error, "the test was not run");
    double rates[TRAFFIC_COUNT];
    read_rates(bandwidth, rates);
    for (int trial = 0; trial < PEAK_TRIALS; trial++) {
        nanosleep(&(struct timespec){0, INTERVAL_NS}, NULL);
        read_rates(bandwidth, rates);
        *peak = MAX(*peak, rates[TRAFFIC_BOTH]);
    }
    return NULL;
}

static void record_peak(struct bandwidth_source *bandwidth, const struct sampling_options *options,
                        const struct target *target) {
    struct recorder *recorder = &bandwidth->session->recorder;
    double peak = 0;
    AUTO(error) struct error *absence =
        !options->measures_peak_bandwidth
            ? error_new(ERROR_FAILED, "the knob dram-bandwidth-limits is off")
        : bandwidth->session->tasks.has_own_rank
            ? error_new(ERROR_FAILED, "the ranks would disturb each other's tests")
        : target->kind != TARGET_LAUNCHED
            ? error_new(ERROR_FAILED, "the test would disturb what is running")
            : measure_peak(bandwidth, &peak);
    if (absence)
        recorder_add_property(recorder, PROPERTY_NO_PEAK_BANDWIDTH, "%s", absence->message);
    else
        recorder_add_property(recorder, PROPERTY_PEAK_BANDWIDTH, "%.0f", peak);
}

struct source *bandwidth_source_open(struct session *session,
                                     const struct sampling_options *options,
                                     const struct target *target) {
    AUTO(bandwidth_source) struct bandwidth_source *bandwidth = NEW(struct bandwidth_source);
    bandwidth->source =
        (struct source){.drain = drain, .settle = do_nothing, .stop = stop, .free = free_source};
    bandwidth->session = session;
    AUTO(error) struct error *absence = open_counters(bandwidth);
    if (absence) {
        recorder_add_property(&session->recorder, PROPERTY_NO_BANDWIDTH, "%s", absence->message);
        return NULL;
    }
    record_peak(bandwidth, options, target);
    double rates[TRAFFIC_COUNT];
    read_rates(bandwidth, rates);
    return &MOVE(bandwidth)->source;
}
