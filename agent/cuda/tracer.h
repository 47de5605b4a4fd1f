/* The inside of the library for CUDA. CUPTI calls back around the program's calls, which leave
 * their launches by correlation id, and later hands over buffers of what the devices did. One
 * thread of ours asks for those and reads them, so the program's threads never wait for CUPTI on
 * our behalf but at their exit, and then for a limited time. */
#pragma once

#include "cuda/toolkit.h"
#include "gpu/report.h"
#include "wire/cuda.h"

#include <cupti_activity.h>
#include <cupti_version.h>

#define TRACER_FUNCTIONS(EACH)                                                                     \
    EACH(cuptiGetVersion)                                                                          \
    EACH(cuptiGetResultString)                                                                     \
    EACH(cuptiSubscribe)                                                                           \
    EACH(cuptiUnsubscribe)                                                                         \
    EACH(cuptiGetCallbackName)                                                                     \
    EACH(cuptiEnableCallback)                                                                      \
    EACH(cuptiActivityRegisterTimestampCallback)                                                   \
    EACH(cuptiActivityRegisterCallbacks)                                                           \
    EACH(cuptiActivityEnable)                                                                      \
    EACH(cuptiActivityFlushAll)                                                                    \
    EACH(cuptiActivityGetNextRecord)                                                               \
    EACH(cuptiActivityGetNumDroppedRecords)

extern struct tracer {
    TRACER_FUNCTIONS(TOOLKIT_POINTER)
    void *driver;
    /* NULL unless this process is traced. A child that was forked since cannot use CUDA, and what
     * it has of CUPTI's buffers is its parent's. */
    struct cuda_counters *_Atomic counters;
} tracer;

CUptiResult calls_enable(CUpti_SubscriberHandle subscriber);
void CUPTIAPI calls_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void *data);
/* All 0 if it is not known. */
struct gpu_launch calls_launch_of(uint32_t correlation);

CUptiResult records_enable(void);
/* Reports what CUPTI has; for the last time, also what is unfinished. From one thread. */
void records_flush(bool is_last);
