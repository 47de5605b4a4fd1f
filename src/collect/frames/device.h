/* The latest work of one VkDevice or GL context, from which its frames get their GPU time. */
#pragma once

#include "base/map.h"
#include "collect/gpu/clock.h"
#include "wire/frames.h"

enum { DEVICE_WORK_LIMIT = 4096 };

/* Starts zeroed. */
struct frame_device {
    struct frames_device description;
    struct map queues; /* their ids in the trace, by their number from 1 */

    /* Private. */
    struct gpu_clock clock;
    struct device_work {
        uint64_t number, begin_ns, end_ns;
    } * works; /* by number, modulo the limit */
};

void device_deinit(struct frame_device *device);

/* Keeps the work, and returns when it began on our clock; 0 if its times cannot be true. */
uint64_t device_add_work(struct frame_device *device, const struct frames_work *work);

/* The time in which any work numbered above `after` and up to `last` ran. False unless all of it is
 * known. */
bool device_busy_ns(const struct frame_device *device, uint64_t after, uint64_t last,
                    uint64_t *out);
