/* What the Vulkan layer and the OpenGL hooks tell the collector. None of it changes errno. */
#pragma once

#include "hook/hook.h"
#include "wire/frames.h"

static inline bool report_is_wanted(void) { return hook_is_active && channel_is_open(); }

/* Returns the new device's id. */
uint32_t report_device(enum frames_api api, const char *name, bool is_on_cpu);

void report_work(struct frames_work work);

/* Around a call that presents: `report_presenting`, the call, `report_presented`, and then
 * `report_frame` for each surface. */
struct frames_present report_presenting(enum frames_api api);
void report_presented(struct frames_present *present);
void report_frame(const struct frames_present *present);

/* After a call that waited for an image to draw in, or for the device. */
void report_image_wait(uint64_t since_ns);
void report_gpu_wait(uint64_t since_ns);
