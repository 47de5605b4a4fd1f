/* Records a frame for each of Vulkan's presents and OpenGL's swaps, with its time on the GPU. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* For a launched target. */
struct error *frames_source_open(struct session *session, struct target *target,
                                 struct source **out) MUST_USE;
