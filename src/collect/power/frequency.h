/* The clock rate of one CPU while it runs. */
#pragma once

#include "collect/recorder.h"
#include "pmu/pmu.h"

/* What the CPUs share. */
struct clock_counters {
    bool exist, are_closed;                  /* the latter to this user */
    struct pmu_event actual, nominal, stamp; /* APERF, MPERF and the time-stamp counter */
    double nominal_hz;                       /* 0 until it is known */
};

void clock_counters_find(struct clock_counters *out);

struct frequency {
    uint32_t cpu, topic;
    int actual_fd, nominal_fd, stamp_fd; /* -1 with cpufreq's file */
    uint64_t actual, nominal, read_ns;
};

/* Takes the first reading. An error has the step that lifts it as its hint. `out` needs releasing
 * even then. */
struct error *frequency_open(struct clock_counters *counters, uint32_t cpu, struct frequency *out)
    MUST_USE;
void frequency_deinit(struct frequency *frequency);
DEFINE_AUTO_DEINIT(frequency)

const char *frequency_origin(const struct frequency *frequency);

/* Records the rate since the last reading, if it can tell. This may wake the CPU. */
bool frequency_record(struct frequency *frequency, struct clock_counters *counters,
                      struct recorder *recorder);
