/* Finds the address of an access on a path that leads to a sample, from the best evidence that is
 * left: the registers and the stack's copy; else memory as it is now; else what the access loaded.
 */
#pragma once

#include "decode/stall/replay.h"
#include "decode/stall/stall.h"

/* Sets `address`, `kind` and `lacks_index`, for the step at `index`. */
void address_find(const struct path *path, size_t index, const struct moment *moment,
                  struct stall *out);

/* Whether the sample's registers show that it did not come along the path. */
bool path_is_refuted(const struct path *path, const struct moment *moment);
