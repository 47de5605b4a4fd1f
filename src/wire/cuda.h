/* What the library for CUDA says besides the messages of wire/gpu.h. */
#pragma once

#include "wire/gpu.h"

#define CUDA_VARIABLE "ATTUNE_CUDA"
#define CUDA_LIBRARY "libattune-cuda.so"

enum { CUDA_TROUBLE = GPU_MESSAGE_END }; /* a 32-bit `enum cuda_trouble`, and a text of details */

enum cuda_trouble {
    CUDA_NO_CUPTI,
    CUDA_OTHER_VERSION,
    CUDA_CUPTI_IS_HELD,
    CUDA_CUPTI_REFUSES,
    CUDA_TROUBLE_COUNT,
};

/* A process's `channel_counters`. */
struct cuda_counters {
    struct gpu_counters gpu;
    _Atomic uint64_t dropped_count; /* of records that CUPTI had no room for */
    /* Calls that launch, and how many of them are known to have had their records handed over. */
    _Atomic uint64_t launch_count, flushed_count;
};
