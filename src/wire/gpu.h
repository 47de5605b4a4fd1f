/* The messages of the libraries that follow work on GPUs, whatever their API. A message names a
 * callee or a queue by the slot that the same thread last described it in.
 *
 * A command is launched by one thread and reported by any, later. So the launch leaves an origin:
 * a number, unique in the process, that stands for its thread and its stack. */
#pragma once

#include "trace/record.h"
#include "wire/hook.h"

#define OPENCL_VARIABLE "ATTUNE_OPENCL"
#define OPENCL_LIBRARY "libattune-opencl.so"

enum gpu_message {
    GPU_CALLEE = HOOK_MESSAGE_END, /* struct gpu_callee, and its name */
    GPU_QUEUE,                     /* struct gpu_queue_message, and the name of its device */
    GPU_ORIGIN,                    /* struct gpu_origin */
    GPU_CALL_BEGIN,                /* struct gpu_call_message, in case it never ends */
    GPU_CALL,                      /* struct gpu_call_message */
    GPU_COMMAND,                   /* struct gpu_command_message */
    GPU_MESSAGE_END,
};

enum {
    GPU_CALLEE_SLOTS = 512,
    GPU_QUEUE_SLOTS = 64,
    GPU_ORIGINS_KEPT = 1 << 20, /* a command with an older one has no thread and no stack */
    GPU_NAME_LIMIT = 4096,      /* in bytes; longer names are cut */
};

struct gpu_callee {
    uint32_t slot;
    uint32_t kind; /* enum callee_kind */
};

struct gpu_queue_message {
    uint32_t slot, number;
    uint32_t flags; /* enum gpu_queue_flag */
    uint32_t has_host_clock;
};

struct gpu_origin {
    uint64_t clock_ns;
    uint32_t number; /* from 1 */
    uint32_t stack;
};

struct gpu_call_message {
    uint64_t begin_ns, end_ns;
    uint32_t stack, callee;
};

struct gpu_times {
    /* On the host's clock: around the call that launched it, and when it was seen to be over. The
     * device's clock is converted with these, so it needs them all. */
    uint64_t launch_ns, return_ns, seen_ns;
    /* On the device's. The first is a moment within that call, or 0. */
    uint64_t queued_ns, begin_ns, end_ns;
};

struct gpu_command_message {
    struct gpu_times times;
    uint64_t bytes;
    uint32_t origin;
    uint16_t callee, queue;
};

/* A process's `channel_counters`. */
struct gpu_counters {
    _Atomic uint64_t pending_count; /* of commands that were launched and are not reported yet */
    _Atomic uint64_t untimed_count; /* of those that failed, or that the driver had no times for */
};
