/* A layer of the OpenCL loader. It turns profiling on in each queue and gives each command an
 * event, and hides both from the program. It never waits for a device. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include "gpu/report.h"
#include "locks/user.h"

#include <CL/cl_icd.h>

/* The layer below, or the drivers. */
extern const cl_icd_dispatch *below;

/* Each file enters its own hooks. */
void queues_hook(cl_icd_dispatch *hooks);
void commands_hook(cl_icd_dispatch *hooks);
void pending_hook(cl_icd_dispatch *hooks);

/* Guards all of the layer's tables. No driver is called while it is held. */
void layer_lock(void);
void layer_unlock(void);

/* A driver takes dozens of locks for each command, and their hooks would double its cost. So those
 * rest to the end of this scope, if the condition holds. */
#define SPARE_DRIVERS_LOCKS(condition)                                                             \
    __attribute__((cleanup(layer_resume_locks))) bool is_spared_ =                                 \
        (condition) && layer_suspend_locks((uintptr_t)__builtin_frame_address(0))

static inline bool layer_suspend_locks(uintptr_t frame) {
    return &attune_user_sync && attune_user_sync.suspend(frame);
}

static inline void layer_resume_locks(const bool *were_suspended) {
    if (*were_suspended)
        attune_user_sync.resume();
}

/* Calls the function below, and reports that. */
#define TIMED(kind, function, ...)                                                                 \
    ({                                                                                             \
        struct gpu_call call_ = gpu_call_begin(#function, kind, HOOK_CALLER);                      \
        __auto_type result_ = below->function(__VA_ARGS__);                                        \
        gpu_call_end(&call_);                                                                      \
        result_;                                                                                   \
    })
