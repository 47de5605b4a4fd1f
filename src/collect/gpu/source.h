/* Records what a library that is made with agent/gpu/ reports: calls, kernels and transfers as
 * operations, and the devices' time as intervals too. It comes after the source that samples. */
#pragma once

#include "collect/agent/hooked.h"

struct gpu_library {
    const char *api;        /* as in "OpenCL" */
    const char *queue_word; /* what that calls a queue, as in "Stream" */
    struct hooked_library hooks;
    /* Optional, and so is each of its functions. It gets the messages from GPU_MESSAGE_END on, and
     * the `state` of threads and processes is its own. */
    struct hooked_listener others;
};

/* Preloads the library. `others` is freed with the source, but not if this fails. */
struct error *gpu_source_open(struct session *session, struct target *target,
                              struct gpu_library library, struct source **out) MUST_USE;
