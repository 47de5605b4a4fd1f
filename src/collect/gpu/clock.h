/* Puts the times of a device on the host's clock. Each command bounds the offset between the two:
 * it was queued within the call that launched it, and over before it was seen to be. The estimate
 * moves only as far as those bounds push it, and follows the drift that they have shown. */
#pragma once

#include "wire/gpu.h"

/* Starts zeroed. */
struct gpu_clock {
    bool is_set, has_anchor;
    struct gpu_clock_point {
        uint64_t device_ns;
        uint64_t offset_ns; /* the host's clock less the device's; it wraps */
    } latest, anchor;       /* the anchor is the first that was known closely */
    double drift;           /* of the offset, for each nanosecond */
};

/* When the command began, on the host's clock. */
uint64_t gpu_clock_convert(struct gpu_clock *clock, const struct gpu_times *times);
