/* The record of a frame that was presented. trace/record.h has the rules that it follows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a frame's `gpu_ns` is, or why it has none. */
enum frame_timing {
    FRAME_UNREAD = 0,        /* the timestamps never came */
    FRAME_BUSY = 1,          /* the time in which any of its batches ran */
    FRAME_SPAN = 2,          /* from its first command to its last, with any gaps */
    FRAME_NO_TIMESTAMPS = 3, /* the device or the context has none */
    FRAME_MEANINGLESS = 4,   /* they are not taken when the drawing is done */
    FRAME_DEVICE_GROUP = 5,
    FRAME_TIMING_COUNT,
};

/* From the return of one present to that of the next. A reader makes an interval of it. */
struct record_frame {
    uint64_t end_ns;
    uint64_t duration_ns;
    uint32_t topic;
    uint32_t process;
    uint32_t flags;  /* enum interval_flag */
    uint32_t thread; /* that made both presents, or 0; the next three times are its own */
    uint64_t cpu_ns; /* outside the present */
    uint64_t present_ns, gpu_wait_ns;
    uint32_t timing; /* enum frame_timing */
    uint64_t gpu_ns;
};

static inline bool frame_is_timed(const struct record_frame *frame) {
    return frame->timing == FRAME_BUSY || frame->timing == FRAME_SPAN;
}
