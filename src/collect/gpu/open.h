/* Opens a source for each API of GPUs. They come after the source that samples. */
#pragma once

#include "collect/collection.h"

/* It warns of what cannot be followed. */
void gpu_open_sources(struct collection *collection, bool allows_agent);

/* Those of the devices' gauges, which need nothing in the target. */
void gpu_open_meters(struct collection *collection);
