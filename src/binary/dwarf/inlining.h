/* Whether the compiler put copies of a function into its callers. */
#pragma once

#include "binary/demangle.h"

#include <stdint.h>

/* False too if the file has no DWARF. Of a large file, only the unit that holds the function's
 * link-time `address` is read. */
bool dwarf_shows_inlining(const char *path, struct function_names names, uint64_t address);
