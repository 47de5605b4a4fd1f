/* Makes the library of frames a layer of Vulkan.
 *
 * It is an implicit layer, found through XDG_DATA_DIRS. So it needs none of the variables with
 * which users choose layers, lies above those that they choose, and is passed over where it cannot
 * load. */
#pragma once

#include "collect/target.h"

struct error *layer_install(struct target *target, struct bytes library) MUST_USE;
