/* The messages of the library that sees Vulkan's presents and OpenGL's swaps.
 *
 * A device is a VkDevice or a GL context. The pieces of work that it is given are numbered from 1,
 * whether or not they can be timed, so a frame knows which ones are its own. */
#pragma once

#include "trace/records/frames.h"
#include "wire/hook.h"

#define FRAMES_VARIABLE "ATTUNE_FRAMES"
#define FRAMES_LIBRARY "libattune-frames.so"

enum frames_message {
    FRAMES_DEVICE = HOOK_MESSAGE_END, /* struct frames_device */
    FRAMES_PRESENT,                   /* struct frames_present */
    FRAMES_WORK,                      /* struct frames_work */
};

enum frames_api { FRAMES_VULKAN, FRAMES_OPENGL, FRAMES_API_COUNT };

struct frames_device {
    uint32_t id;
    uint16_t api; /* enum frames_api */
    uint16_t is_on_cpu;
    char name[128];
};

/* Running totals of one thread. */
struct frames_totals {
    uint64_t cpu_ns; /* outside its presents */
    uint64_t present_ns, gpu_wait_ns;
};

struct frames_present {
    uint64_t surface;
    uint64_t called_ns, returned_ns;
    uint64_t work_count; /* of the device, so far */
    struct frames_totals totals;
    uint32_t device; /* or 0 */
    uint16_t api;    /* enum frames_api */
    uint16_t timing; /* enum frame_timing */
};

struct frames_work {
    uint64_t number;
    uint64_t device_begin_ns, duration_ns; /* by the device's clock */
    uint64_t earliest_ns, latest_ns;       /* by ours, it lay between these */
    uint32_t device, queue;
};
