/* Names addresses of static data, from symbols and DWARF. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "binary/resolve.h"

/* Adds a variable for each of the addresses that has a name. They are in rising order, and differ.
 * `info` may be NULL. */
void variables_resolve(const struct data_use *uses, size_t count, const struct symbol_table *data,
                       struct debug_info *info, struct resolution *out);
