#include "collect/power/frequency.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/annotate.h"
#include "collect/perf/events.h"

#include <errno.h>

struct reading {
    uint64_t count, enabled_ns;
};

static bool encode(const struct pmu *pmu, const char *name, struct pmu_event *out) {
    AUTO(error) struct error *error = pmu_encode(pmu, name, out);
    return !error;
}

void clock_counters_find(struct clock_counters *out) {
    *out = (struct clock_counters){0};
    AUTO(pmus) struct pmus pmus = {0};
    pmus_find(PMU_FOLDER, "msr", &pmus);
    vector_each (pmu, &pmus.units)
        out->exist = encode(pmu, "aperf", &out->actual) && encode(pmu, "mperf", &out->nominal) &&
                     encode(pmu, "tsc", &out->stamp);
}

static int open_counter(struct clock_counters *counters, const struct pmu_event *event,
                        uint32_t cpu) {
    struct perf_event_attr attr = pmu_event_attr(event);
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    int fd = perf_open_event(&attr, -1, (int)cpu);
    counters->are_closed |= fd < 0 && (errno == EACCES || errno == EPERM);
    return fd;
}

/* All 0 if that fails. */
static struct reading read_counter(int fd) {
    struct reading reading;
    return read(fd, &reading, sizeof reading) == sizeof reading ? reading : (struct reading){0};
}

/* 0 where it is missing, or says "<unknown>". */
static double read_cpufreq_hz(uint32_t cpu) {
    AUTO(free) char *text =
        file_read_text("/sys/devices/system/cpu/cpu%u/cpufreq/scaling_cur_freq", cpu);
    return text ? 1000 * (double)strtoull(text, NULL, 10) : 0;
}

void frequency_deinit(struct frequency *frequency) {
    auto_fd(&frequency->actual_fd);
    auto_fd(&frequency->nominal_fd);
    auto_fd(&frequency->stamp_fd);
}

struct error *frequency_open(struct clock_counters *counters, uint32_t cpu, struct frequency *out) {
    *out = (struct frequency){cpu, 0, -1, -1, -1, .read_ns = clock_now_ns()};
    if (counters->exist && !counters->are_closed) {
        out->actual_fd = open_counter(counters, &counters->actual, cpu);
        out->nominal_fd = open_counter(counters, &counters->nominal, cpu);
        out->stamp_fd = open_counter(counters, &counters->stamp, cpu);
        if (out->actual_fd >= 0 && out->nominal_fd >= 0 && out->stamp_fd >= 0)
            return NULL;
        frequency_deinit(out);
    }
    /* Reading the rate itself can take some kernels 10 ms. */
    AUTO(free) char *driver =
        file_read_text("/sys/devices/system/cpu/cpu%u/cpufreq/scaling_driver", cpu);
    if (driver)
        return NULL;
    if (counters->are_closed)
        return error_hint(
            error_new(ERROR_FAILED, "there is no cpufreq driver, and APERF and MPERF "
                                    "need privilege"),
            "run Attune under sudo, or run `sudo sysctl kernel.perf_event_paranoid=0`");
    return error_hint(
        error_new(ERROR_FAILED, "there is no cpufreq driver, and no APERF and MPERF"),
        "in a VM, measure on the host; elsewhere, enable frequency scaling in the firmware");
}

const char *frequency_origin(const struct frequency *frequency) {
    return frequency->actual_fd >= 0 ? "APERF and MPERF" : "cpufreq";
}

/* Both stand still while the CPU sleeps. MPERF counts at the rate of the time-stamp counter. */
static double read_counted_hz(struct frequency *frequency, struct clock_counters *counters) {
    if (counters->nominal_hz == 0) {
        struct reading stamp = read_counter(frequency->stamp_fd);
        counters->nominal_hz = (double)stamp.count * NS_PER_S / (double)MAX(stamp.enabled_ns, 1);
    }
    uint64_t actual = read_counter(frequency->actual_fd).count;
    uint64_t nominal = read_counter(frequency->nominal_fd).count;
    if (actual <= frequency->actual || nominal <= frequency->nominal)
        return 0;
    double ratio = (double)(actual - frequency->actual) / (double)(nominal - frequency->nominal);
    frequency->actual = actual;
    frequency->nominal = nominal;
    return counters->nominal_hz * ratio;
}

bool frequency_record(struct frequency *frequency, struct clock_counters *counters,
                      struct recorder *recorder) {
    double hz = frequency->actual_fd >= 0 ? read_counted_hz(frequency, counters)
                                          : read_cpufreq_hz(frequency->cpu);
    if (hz == 0)
        return false;
    annotate_reading(recorder, frequency->topic, (struct owner){0}, frequency->read_ns, hz);
    frequency->read_ns = clock_now_ns();
    return true;
}
