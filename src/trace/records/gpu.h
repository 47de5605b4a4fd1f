/* The records of work on GPUs, besides its operations and intervals. trace/record.h has the rules
 * that they follow. */
#pragma once

#include <stdint.h>

enum gpu_queue_flag {
    GPU_QUEUE_IS_ON_CPU = 1 << 0, /* its device is threads of the process itself */
};

/* Where commands wait for a device: a command queue or a stream. */
struct record_gpu_queue {
    uint32_t id;
    const char *device; /* queues with the same one share a device */
    const char *name;
    uint32_t process;
    uint32_t flags; /* enum gpu_queue_flag */
};
