/* Writes the levels of GPUs, which are measured over stretches of time, as the readings of gauges.
 * A gauge's last reading marks where its measurements end. */
#pragma once

#include "collect/recorder.h"

/* Starts zeroed but for the recorder. */
struct series_set {
    struct recorder *recorder;
    struct map series; /* by topic and process */
};

struct series_level {
    uint32_t topic, process; /* the latter is 0 for a whole device */
    uint64_t begin_ns, end_ns;
    double value;
};

uint32_t series_topic(struct series_set *set, const char *device, const char *name,
                      enum reading_unit unit);
void series_add(struct series_set *set, struct series_level level);

/* A process that was not measured after that moment has let go of the device: its levels are 0. */
void series_expire(struct series_set *set, uint64_t clock_ns);

void series_finish(struct series_set *set);
void series_deinit(struct series_set *set);
