/* How a library of hooks reports calls to the API of a GPU, and the commands that they launch.
 * collect/gpu/source.h is the other end. The library's state for a thread begins with a
 * `struct gpu_thread`. A hook goes:
 *
 *     struct gpu_call call = gpu_call_begin("launchKernel", CALLEE_LAUNCH, HOOK_CALLER);
 *     ...the real call...
 *     struct gpu_launch launch = gpu_call_end(&call);
 *
 * and once the device is done, in any thread, `gpu_report_command` is given that launch. All of
 * these enter the thread themselves. None changes errno, allocates or waits. */
#pragma once

#include "hook/hook.h"
#include "wire/gpu.h"

/* Private. */
struct gpu_thread {
    uint64_t channel_id;
    bool has_called;
    uint64_t callees[GPU_CALLEE_SLOTS], queues[GPU_QUEUE_SLOTS]; /* the hashes of what they hold */
    uint32_t origins[HOOK_STACK_SLOTS + 1];
};

struct gpu_call {
    const char *name; /* NULL if it is not reported */
    enum callee_kind kind;
    struct hook_caller caller;
    uint32_t origin, stack, walk_count;
    uint64_t begin_ns;
};

/* All 0 if the call was not reported. It may stand for any number of commands. */
struct gpu_launch {
    uint64_t begin_ns, end_ns;
    uint32_t origin;
};

struct gpu_queue {
    const char *device;  /* a name that tells it from the machine's other devices */
    uint32_t number;     /* that tells it from the process's other queues there */
    uint32_t flags;      /* enum gpu_queue_flag */
    bool has_host_clock; /* the times of its commands are of CLOCK_MONOTONIC already */
};

struct gpu_command {
    const char *name; /* of a kernel; a transfer goes by its direction, after this if it is set */
    enum callee_kind kind;
    uint64_t bytes;
    struct gpu_launch launch;
    uint64_t queued_ns, begin_ns, end_ns; /* as in `struct gpu_times` */
};

/* `name` must last until the end, which comes from the same frame. */
struct gpu_call gpu_call_begin(const char *name, enum callee_kind kind, struct hook_caller caller);
struct gpu_launch gpu_call_end(const struct gpu_call *call);

bool gpu_thread_has_called(void);

void gpu_report_command(const struct gpu_queue *queue, const struct gpu_command *command);

/* The user is told of commands that were still pending when their process ended, and of those that
 * got no times. A library that cannot count them leaves these alone. */
void gpu_count_pending(int change);
void gpu_count_untimed(void);
