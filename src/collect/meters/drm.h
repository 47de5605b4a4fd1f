/* How busy the target's processes keep each engine of a GPU, and their memory there, as gauges. */
#pragma once

#include "collect/source.h"

struct source *drm_source_new(struct session *session);

/* Whether a GPU of this machine tells that. The caller frees `detail`, which names the drivers. */
struct error *drm_probe(char **detail) MUST_USE;
