/* Times a queue's batches with a command buffer before each and one after it.
 *
 * On a GPU these only write timestamps, so batches overlap as before, and the host asks for the
 * results without waiting. A driver on the CPU answers that only once the whole device is idle,
 * which may be never. There the second one copies them to mapped memory. That makes a queue finish
 * each batch before the next, as such a driver does anyway.
 * The caller holds the device's lock. */
#pragma once

#include "frames/vulkan.h"

struct stamp_pair {
    VkCommandBuffer before, after;
    uint64_t number; /* of the work; 0 while the pair is free */
    uint64_t submitted_ns;
};

/* Takes a pair for the device's latest work. NULL if it cannot be timed. */
struct stamp_pair *stamps_take(struct vulkan_device *device, struct vulkan_queue *queue);

/* Reports the work that is done, and frees its pairs. */
void stamps_read(struct vulkan_device *device);

void stamps_free(struct vulkan_device *device, struct stamps *stamps);
